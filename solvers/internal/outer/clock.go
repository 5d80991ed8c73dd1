package outer

import (
	"sync"
	"time"
)

// clock measures the solver's own time, and calls spent when a budget is
// spent, so that no method has to read it.
type clock struct {
	mutex   sync.Mutex
	since   time.Time // zero while paused
	elapsed time.Duration

	budget time.Duration
	spent  func()
	timer  *time.Timer
}

func startClock(budget, elapsed time.Duration, spent func()) *clock {
	c := &clock{budget: budget, elapsed: elapsed, spent: spent}
	c.resume()
	return c
}

func (c *clock) resume() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.since = time.Now()
	c.arm(c.elapsed)
}

// arm calls spent, or else makes sure that a timer will look again.
func (c *clock) arm(elapsed time.Duration) {
	switch {
	case c.budget == 0:
	case elapsed >= c.budget:
		c.spent()
	case c.timer == nil:
		c.timer = time.AfterFunc(c.budget-elapsed, c.look)
	}
}

func (c *clock) look() {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.timer = nil
	if !c.since.IsZero() {
		c.arm(c.elapsed + time.Since(c.since))
	}
}

func (c *clock) pause() time.Duration {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	c.elapsed += time.Since(c.since)
	c.since = time.Time{}
	return c.elapsed
}

func (c *clock) stop() time.Duration {
	elapsed := c.pause()
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if c.timer != nil {
		c.timer.Stop()
	}
	return elapsed
}
