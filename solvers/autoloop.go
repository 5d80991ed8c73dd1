package solvers

import (
	"math"
	"math/rand/v2"

	"github.com/csbo/csbo/internal/compiler/kernel"
)

// autoLoop is Auto's inner loop.
type autoLoop auto

func (a *autoLoop) plan(k int, _ *rand.Rand) plan { return plan{iteration: k, damping: 1} }
func (a *autoLoop) trial() plan                   { return plan{} }
func (a *autoLoop) longestLoop() int              { return a.Steps }

// run takes T steps with a constant λ. The estimate u is the mean of ∇_x L along
// steps T/2 … T, each on a fresh η. Its change from the mean along T/4 … T/2 is
// about its own bias, which falls as 1/T.
func (a *autoLoop) run(c *contexts, _ plan) error {
	if err := c.start(a.loop.Lambda); err != nil {
		return err
	}
	steps, size := a.loop.Steps, len(a.x)
	for _, window := range c.windows[:c.size] {
		clear(window)
	}
	if err := a.addMean(c, steps/4, steps/2, size, -1); err != nil {
		return err
	}
	if err := a.addMean(c, steps/2, steps, 0, 1); err != nil {
		return err
	}
	for _, window := range c.windows[:c.size] {
		kernel.Best().AddScaled(window[size:], window[size:], 1, window[:size])
	}
	return nil
}

// addMean steps on to end, and adds sign times the mean of ∇_x L to each window,
// from offset on. The gradients take about half as long as the steps.
func (a *autoLoop) addMean(c *contexts, from, end, offset int, sign float64) error {
	count := min(max(int(math.Round(float64(end-from)/(2*a.gradientCost))), 1), end-from)
	for i := 1; i <= count; i++ {
		if err := c.stepUntil(from + int(int64(end-from)*int64(i)/int64(count))); err != nil {
			return err
		}
		if err := c.gradient(1); err != nil {
			return err
		}
		for lane, window := range c.windows[:c.size] {
			mean := window[offset:][:len(a.x)]
			kernel.Best().AddScaled(mean, mean, sign/float64(count), c.Result(lane))
		}
	}
	return nil
}
