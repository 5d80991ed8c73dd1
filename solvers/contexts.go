package solvers

import (
	"errors"
	"math"

	"github.com/csbo/csbo/internal/engine"
)

// contexts is the inner loop as a method sees it: a few contexts, side by side
// on one worker. It draws their samples and counts the work.
type contexts struct {
	*engine.Chains
	// result is a lane's, once a method has run.
	result    func(lane int) []float64
	innerStep stepTable
	counts    Counts
	// implicit and windows are the extra memory of [Hessian] and of [Auto].
	implicit engine.Implicit
	windows  [][]float64
	// watch, if set, makes this a replay that looks for instability.
	watch *watch

	// first and size are the range of the minibatch that is loaded.
	first, size int
	steps       int
	_           [64]byte // keeps other workers' writes off these cache lines
}

// stepsPerCheck keeps a deep level from running on with NaNs.
const stepsPerCheck = 1024

var errNotFinite = errors.New("a chain is not finite")

// draw loads contexts first, first+1, …. Each has a stream of its own, so its
// samples do not depend on the worker or on its neighbours.
func (c *contexts) draw(seed uint64, iteration, first, size int) error {
	c.first, c.size = first, size
	for lane, drawer := range c.Drawers[:size] {
		drawer.Seek(seed, engine.ForContext, iteration, first+lane)
		if err := drawer.DrawContext(); err != nil {
			return err
		}
	}
	c.counts.Contexts += int64(size)
	return nil
}

func (c *contexts) drawSamples() error {
	c.counts.Samples += int64(c.size)
	return c.Draw()
}

// start begins y, and one z for each penalty.
func (c *contexts) start(penalties ...float64) error {
	c.steps = 0
	return c.Start(c.size, penalties...)
}

// stepUntil takes inner steps t, t+1, …, end−1. Every chain sees the same η_t.
func (c *contexts) stepUntil(end int) error {
	for c.steps < end {
		count := min(end-c.steps, stepsPerCheck-c.steps%stepsPerCheck)
		if c.watch != nil {
			count = 1
		}
		sizes, err := c.innerStep.sizes(c.steps, count)
		if err != nil {
			return err
		}
		if c.watch != nil {
			sizes = c.watch.scaled(sizes[0])
		}
		if err := c.Steps(sizes); err != nil {
			return err
		}
		c.steps += count
		c.counts.addSteps(int64(c.size*count), int64(c.Running()), c.Form())

		if c.watch != nil {
			err = c.watch.observe(c.Norm(0), c.steps)
		} else if c.steps%stepsPerCheck == 0 {
			err = c.checkFinite()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *contexts) checkFinite() error {
	for lane := range c.size {
		if !(c.Norm(lane) <= math.MaxFloat64) {
			return errNotFinite
		}
	}
	return nil
}

// gradient sets each context's result to Σ_j weights[j]·∇_x L(x, z_j, y_j, λ_j), on a fresh η.
func (c *contexts) gradient(weights ...float64) error {
	if err := c.drawSamples(); err != nil {
		return err
	}
	c.counts.addGradient(int64(c.size), int64(len(weights)), c.Form())
	return c.Gradient(weights...)
}
