// Package parallel shares work among cores, and sums the results of contexts
// in an order that does not depend on how many workers there are.
package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// Crew is a goroutine's helpers. A job may take less time than waking a thread
// does, so they spin for a while between jobs. One that stays idle exits, and is
// started again when needed; a crew therefore needs no closing.
type Crew struct {
	helpers []helper
	job     atomic.Pointer[job]
	// spins is false if the crew outnumbers the cores, when a spin would keep another from its work.
	spins bool
}

type helper struct {
	state atomic.Int32
	serve func()
	_     [112]byte // keeps each on cache lines of its own
}

// The states of a helper.
const (
	gone int32 = iota
	idle
	called
)

// NewCrew starts no goroutine until there is a job. Its size counts the caller too.
func NewCrew(size int) *Crew {
	c := &Crew{helpers: make([]helper, size-1), spins: size <= min(runtime.GOMAXPROCS(0), runtime.NumCPU())}
	for i := range c.helpers {
		c.helpers[i].serve = func() { c.serve(i) }
	}
	return c
}

// Size counts the caller and the helpers. A nil crew is the caller alone.
func (c *Crew) Size() int {
	if c == nil {
		return 1
	}
	return len(c.helpers) + 1
}

type job struct {
	tasks []task
	// finished becomes 1 when left reaches 0.
	left, finished atomic.Int32
	done           sync.WaitGroup
}

type task struct {
	run     func()
	waiting atomic.Bool
	_       [116]byte
}

// Prepare returns a call that runs each task once, and waits for all. Each member begins with its own
// share, whose memory is in its cache, and then takes what is left, so nobody waits for a helper that is late.
// A task must not use the crew.
func (c *Crew) Prepare(tasks ...func()) func() {
	if c.Size() == 1 || len(tasks) == 1 {
		return func() {
			for _, run := range tasks {
				run()
			}
		}
	}
	j := &job{tasks: make([]task, len(tasks))}
	for i, run := range tasks {
		j.tasks[i].run = run
	}
	helpers := c.helpers[:min(len(c.helpers), len(tasks)-1)]
	return func() {
		j.done.Add(1)
		j.finished.Store(0)
		j.left.Store(int32(len(j.tasks)))
		for i := range j.tasks {
			j.tasks[i].waiting.Store(true)
		}
		c.job.Store(j)
		for i := range helpers {
			if helpers[i].state.Swap(called) == gone {
				go helpers[i].serve()
			}
		}
		j.work(0, c.Size())
		c.spinWhile(&j.finished, 0)
		j.done.Wait()
	}
}

func (j *job) work(member, members int) {
	count := len(j.tasks)
	first := member * count / min(members, count)
	for i := range count {
		if t := &j.tasks[(first+i)%count]; t.waiting.Load() && t.waiting.Swap(false) {
			if t.run(); j.left.Add(-1) == 0 {
				j.finished.Store(1)
				j.done.Done()
			}
		}
	}
}

func (c *Crew) serve(i int) {
	for state := &c.helpers[i].state; ; {
		state.Store(idle)
		c.job.Load().work(i+1, c.Size())
		if c.spinWhile(state, idle); state.CompareAndSwap(idle, gone) {
			return
		}
	}
}

// spinWhile gives up after a few hundred microseconds. It yields now and then,
// in case other goroutines need the core.
func (c *Crew) spinWhile(state *atomic.Int32, value int32) {
	for round := 0; c.spins && round < 50; round++ {
		for range spinsPerYield {
			if state.Load() != value {
				return
			}
		}
		runtime.Gosched()
		yieldCore()
	}
}
