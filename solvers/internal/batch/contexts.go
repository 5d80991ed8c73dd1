package batch

import (
	"math"

	"github.com/csbo/csbo/internal/draw"
	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/solvers/internal/outer"
)

// Contexts is the inner loop as a method sees it: a few contexts, side by side on one worker.
type Contexts struct {
	*program.Lanes
	Worker    int
	InnerStep StepTable

	// replay, if set, makes this a run that looks for instability.
	replay *Replay
	// first and end are the range of the minibatch that is loaded.
	first, end int
	steps      int
	_          [64]byte // keeps other workers' writes off these cache lines
}

// stepsPerCheck keeps a long loop from running on with NaNs.
const stepsPerCheck = 1024

// draw loads contexts first, first+1, …. Each has a stream of its own, so its
// samples do not depend on the worker or on its neighbours.
func (c *Contexts) draw(seed uint64, iteration, first, size int) error {
	c.first, c.end, c.steps = first, first+size, 0
	for lane, drawer := range c.Drawers[:size] {
		drawer.Seek(seed, draw.ForContext, iteration, first+lane)
		if err := drawer.DrawContext(); err != nil {
			return err
		}
	}
	c.Work.Contexts += int64(size)
	c.Begin(size)
	return nil
}

// Replaying reports whether this run only looks for an unstable inner step.
func (c *Contexts) Replaying() bool { return c.replay != nil }

// StepUntil takes inner steps t, t+1, …, end−1, each with its β_t and a fresh η_t.
func (c *Contexts) StepUntil(end int, step *program.Rule) error {
	for c.steps < end {
		count := min(end-c.steps, stepsPerCheck-c.steps%stepsPerCheck)
		if c.replay != nil {
			count = 1
		}
		sizes, err := c.InnerStep.Sizes(c.steps, count)
		if err != nil {
			return err
		}
		if c.replay != nil {
			sizes = c.replay.Scaled(sizes[0])
		}
		if err := c.Steps(step, sizes); err != nil {
			return err
		}
		if c.steps += count; c.replay != nil {
			err = c.replay.Observe(c.Norm(step, 0), c.steps)
		} else if c.steps%stepsPerCheck == 0 {
			err = c.checkFinite(step)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *Contexts) checkFinite(step *program.Rule) error {
	for lane := range c.Used() {
		if !(c.Norm(step, lane) <= math.MaxFloat64) {
			return outer.ErrNotFinite
		}
	}
	return nil
}

// DrawAndRun applies a rule on a fresh η.
func (c *Contexts) DrawAndRun(r *program.Rule) error {
	if err := c.Draw(); err != nil {
		return err
	}
	return c.Run(r)
}
