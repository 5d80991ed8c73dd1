package batch

import (
	"errors"
	"math"

	"github.com/csbo/csbo/internal/compiler/prim"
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
	// lowerHasDomain says that a matrix outside its domain may be g's, and so the fault of a long step. One of f's is that of x.
	lowerHasDomain bool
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
		err = c.Steps(step, sizes)
		if c.replay != nil && c.lowerHasDomain && errors.Is(err, prim.ErrDomain) {
			return c.replay.Observe(math.Inf(1), c.steps)
		} else if err != nil {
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

// Score runs a rule that only estimates F, on the η last drawn. The paper's methods never need f's value, so where it fails that is NaN.
func Score(l *program.Lanes, r *program.Rule, value *program.Scalar) {
	if err := l.Run(r); err != nil {
		for lane := range l.Used() {
			l.Numbers(value)[lane] = math.NaN()
		}
	}
}

// Conclude runs the rules for the estimates of F and of ∇F, on one fresh η.
func (c *Contexts) Conclude(estimate, score *program.Rule, value *program.Scalar) error {
	if err := c.Draw(); err != nil {
		return err
	}
	Score(c.Lanes, score, value) // It comes first, since a sparse result is that of the last rule.
	return c.Run(estimate)
}

// DrawAndRun applies a rule on a fresh η.
func (c *Contexts) DrawAndRun(r *program.Rule) error {
	if err := c.Draw(); err != nil {
		return err
	}
	return c.Run(r)
}
