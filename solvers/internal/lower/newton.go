package lower

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/compiler/kernel"
	"github.com/csbo/csbo/internal/numeric"
)

// newton minimises a smooth g of a small, free y, whose every evaluation brings the whole Hessian. A quadratic takes one step.
// Its rules take less time than a switch between coroutines, so it never waits for one: each phase returns the next rule that it needs.
// It gives up where the Hessian is near to singular, or a step fails or dwarfs y, and descent then starts from the record as it was.
type newton struct {
	*Solver
	gauge    gauge
	cholesky numeric.Cholesky
	// The point and its diagonal are in iterate and curvature until the solve ends.
	iterate, curvature, step []float64

	phase phase
	steps int
	// ahead asks for the hypergradient too, which is then found.
	ahead bool
	found Hypergradient
}

// phase is what the method waits for, or how it ended.
type phase int

const (
	gaveUp phase = iota
	forStart
	forStartValue
	forFirstValue
	forStepValue
	minimised
	forUpper
	forGradient
	differentiated
)

const (
	// leastPivot is the share of an element's curvature below which a solve would lose over half of its digits.
	leastPivot = 1e-8
	// leastShare of a step's energy must be left in y. A smaller y would be lost in the step's rounding.
	leastShare = 1e-12
	// newtonSteps are enough from any start at which a quadratic is a fair model of g.
	newtonSteps = 16
)

func newNewton(s *Solver) *newton {
	n := s.Y.Size
	all := make([]float64, 3*n+numeric.CholeskySize(n))
	return &newton{Solver: s, gauge: gauge{hessian: s.hessian}, iterate: all[:n], curvature: all[n : 2*n], step: all[2*n : 3*n], cholesky: all[3*n:]}
}

// hasSolved is false for a nil method.
func (n *newton) hasSolved() bool { return n != nil && n.phase >= minimised }

func (n *newton) await(p phase, r rule) rule {
	n.phase = p
	return r
}

// begin returns the first rule.
func (n *newton) begin(record Record, goal Goal, differentiate bool) rule {
	n.open(record)
	n.goal, n.steps, n.firstNorm, n.outside = goal, 0, 0, nil
	if n.chooseProducts(goal) != nil {
		return n.await(gaveUp, idle)
	}
	// All the lanes that go ahead must end on one rule, since a second would overwrite their gradients.
	exact := n.exactFirst || goal.Exact
	n.ahead = differentiate && !n.direct && len(n.Requirements) == 0 && n.isExact() == exact && (exact || !goal.Check)
	// A tolerance needs the gradient at y's start, from which a quadratic is as near to y* as from anywhere.
	n.goal.Warm = goal.Warm && n.header[formAt] != unmeasured && (!n.quadraticG || goal.Reduction > 0)
	if n.goal.Warm && n.oneStep() {
		copy(n.at, n.y)
		return n.await(forFirstValue, lowerRule)
	}
	return n.await(forStart, startRule)
}

// oneStep reports whether the first step needs no test of its residuals.
func (n *newton) oneStep() bool { return n.quadraticG && n.goal.Reduction > 0 }

// advance takes the result of the rule that it waited for, and returns the next.
func (n *newton) advance() rule {
	switch n.phase {
	case forStart:
		copy(n.at, n.result)
		return n.await(forStartValue, lowerRule)
	case forStartValue:
		if n.firstNorm = floats.Norm(n.result, 2); n.goal.Warm && numeric.Finite(n.firstNorm) {
			copy(n.at, n.y)
			return n.await(forFirstValue, lowerRule)
		}
		fallthrough
	case forFirstValue:
		copy(n.origin, n.at)
		return n.takeStep()
	case forStepValue:
		// The terms of g may be far larger than their sum.
		trial := numeric.Trial{Rise: *n.resultValue - n.g, Noise: numeric.Rounding * (numeric.Weighted(n.iterate, n.curvature) + math.Abs(n.g)),
			Before: numeric.Dot(n.slope, n.step), After: numeric.Dot(n.result, n.step)}
		if n.steps++; !trial.Descends() {
			return n.await(gaveUp, idle)
		}
		return n.takeStep()
	case forUpper:
		n.found = Hypergradient{F: *n.resultValue}
		_, _ = n.adjoint(n.v, n.goal) // It cannot fail.
		n.correct(&n.found)
		return n.await(forGradient, n.aimGradient(n.v, 1))
	}
	// Where something is not finite, [Solver.Hypergradient] finds out what.
	if n.takeGradient(&n.found, n.waiting) != nil || !numeric.Finite(n.found.F) || kernel.Best().FirstNonFinite(n.found.numbers()) >= 0 {
		return n.await(minimised, idle)
	}
	return n.await(differentiated, idle)
}

// takeStep moves to the last evaluation, and ends there or asks for the next.
func (n *newton) takeStep() rule {
	n.g = *n.resultValue
	for i, slope := range n.result {
		n.iterate[i], n.slope[i], n.step[i] = n.at[i], slope, -slope
	}
	if (n.steps == 0 || !n.quadraticG) && !n.factorise() {
		return n.await(gaveUp, idle)
	}
	n.cholesky.Solve(n.step)
	fall := -numeric.Dot(n.slope, n.step) / 2
	if !numeric.Finite(n.g + fall) {
		return n.await(gaveUp, idle)
	}
	for i, step := range n.step {
		n.at[i] += step
	}
	if n.steps == 0 && numeric.Weighted(n.at, n.curvature) < leastShare*fall {
		return n.await(gaveUp, idle)
	}
	if n.oneStep() {
		n.g -= fall
		clear(n.slope)
		return n.end(residuals{})
	}
	y, diagonal := n.y, n.diagonal
	n.y, n.diagonal = n.iterate, n.curvature
	r := n.gauge.measure(n.step, n.slope, nil, false)
	switch n.y, n.diagonal = y, diagonal; {
	case r.meet(n.goal.tolerance()):
		copy(n.at, n.iterate)
		return n.end(r)
	case n.steps >= min(newtonSteps, n.goal.MaxSteps):
		return n.await(gaveUp, idle)
	}
	return n.await(forStepValue, lowerRule)
}

// factorise takes the Hessian of the last evaluation, and reports whether it is well away from singular.
func (n *newton) factorise() bool {
	for i := range n.curvature {
		if n.curvature[i] = n.wholeHessian[i*len(n.curvature)+i]; !(n.curvature[i] > tiny) {
			return false
		}
	}
	return n.cholesky.Factor(n.wholeHessian, n.curvature, nil, leastPivot, math.Inf(1)) > leastPivot
}

// end writes the record, with the oracle's point as y.
func (n *newton) end(r residuals) rule {
	copy(n.y, n.at)
	copy(n.diagonal, n.curvature)
	n.header[formAt], n.outcome = diagonalForm, Outcome{Residual: r.gradient}
	if !n.ahead {
		return n.await(minimised, idle)
	}
	return n.await(forUpper, upperRule)
}

// adjoint sets v to H⁻¹ times the oracle's result.
func (n *newton) adjoint(v []float64, _ Goal) (solved bool, err error) {
	copy(v, n.result)
	n.cholesky.Solve(v)
	return true, nil
}
