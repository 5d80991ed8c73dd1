package step

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/solvers/internal/outer"
)

const (
	// mostHalvings leaves a billionth of the steps, which then lead nowhere.
	mostHalvings = 30
	// mostRetries covers the last good x, the average, and then five points on the way to the start.
	mostRetries = 7
)

// OutOfDomain gives the error for a context of iteration k in which f is not finite, or cannot be found. F is then infinite
// at x. The error is an [outer.Divergence], for [Stochastic.Retreat] to answer, unless x is at its start.
func (r *Stochastic) OutOfDomain(k int, cause error) error {
	if !floats.Equal(r.X, r.origin) {
		return &outer.Divergence{Iteration: k, Setting: "OuterStep", Cause: cause.Error()}
	}
	r.abandonRetreat()
	return fmt.Errorf("%w: %w", outer.ErrNotFiniteHere, cause)
}

// Retreat moves x back, for the same iteration to be tried again with shorter steps. A rare context may show
// the domain's edge long after x has crossed it, so each retry goes farther. It reports false once that cannot help.
func (r *Stochastic) Retreat() bool {
	if r.halvings >= mostHalvings || r.retries >= mostRetries || r.ranAway() {
		r.abandonRetreat()
		return false
	}
	r.retries++
	if r.retries == 1 {
		r.Iterate.Retreat()
		r.halve()
		return true
	}
	copy(r.X, r.before)
	if r.retries == mostRetries {
		copy(r.X, r.origin)
	} else if r.retries > 2 { // by 1/256, 1/64, 1/16 and ¼ of the way
		floats.SubTo(r.scratch, r.origin, r.X)
		if err := r.Move(0, math.Ldexp(1, 2*(r.retries-mostRetries)), r.scratch); err != nil {
			return false
		}
	}
	return true
}

// abandonRetreat returns to the last good x, since going farther back has not helped.
func (r *Stochastic) abandonRetreat() {
	if r.retries > 0 {
		r.Iterate.Retreat()
		r.retries = 1
	}
}

// halve shortens all later steps.
func (r *Stochastic) halve() {
	r.halvings++
	if r.options.Optimiser != nil {
		r.options.Optimiser.Forget()
	}
	if r.sizes != nil {
		r.sizes.shrink()
	}
}

// Retreats is how often the steps have been halved.
func (r *Stochastic) Retreats() int { return r.halvings }

// Undo returns to the answer from before the last step, for a run that ends in an error.
func (r *Stochastic) Undo() {
	copy(r.X, r.before)
	copy(r.average, r.before)
	r.chooseAnswer()
}
