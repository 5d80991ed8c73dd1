package lower

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/compiler/kernel"
	"github.com/csbo/csbo/internal/parallel"
)

// centralDifference is [difference] for a central one, near the cube root of the rounding.
const centralDifference = 1e-5

// Upper returns f at the solved y.
func (l *Lane) Upper() (float64, error) {
	copy(l.at, l.point)
	err := l.run(upperRule)
	return *l.resultValue, err
}

// Hypergradient returns f at y*, and ∇F in memory that lasts until the solver's next rule. With ℓ = g + ν·c,
//
//	∇F = ∇_x f − ∇²_xy ℓ·v − μ·∇_x c,  where  ∇²_yy ℓ·v + μ·∇_y c = ∇_y f  and  ∇_y c·v = 0
//
// over the constraints that hold y. Without second derivatives, that is ∇_x L at z = y − v/λ for a
// vast λ. exact is false if conjugate gradients did not find v.
func (l *Lane) Hypergradient() (f float64, gradient []float64, exact bool, err error) {
	if f, err = l.Upper(); err != nil || !finite(f+floats.Sum(l.result)) {
		return math.NaN(), l.estimate, false, err
	}
	// A limit holds nothing back from an f that is level in y.
	l.outcome.Resting = l.outcome.Resting && floats.Norm(l.result, 1) > 0
	switch {
	case l.zeroSum: // y also maximises f, so ∇F is ∇_x f. That holds on a kink too, where v means nothing.
		return f, l.estimate, true, l.run(estimateRule)
	case l.method == projected:
		exact, err = l.projectedGradient()
		return f, l.estimate, exact, err
	}
	if exact, err = l.solveAdjoint(); err != nil {
		return f, nil, false, err
	}
	if l.goal.Reduction > 0 && l.method == quasiNewton {
		f -= dot(l.adjoint, l.slope) // what the rest of the way to y* would add
	}

	copy(l.multipliers, l.prices)
	if l.rules[productRule] != nil {
		copy(l.at, l.point)
		copy(l.other, l.adjoint)
		return f, l.estimate, exact && !l.outcome.Stalled, l.run(estimateRule)
	}
	span := l.span(l.adjoint, -1)
	kernel.Best().AddScaled(l.other, l.point, -span, l.adjoint)
	if copy(l.at, l.point); l.central() {
		addScaled(l.at, span, l.adjoint)
	}
	if *l.penalty = 1 / span; dot(l.adjoint, l.adjoint) == 0 { // Terms of g that cancel would drown a small f in their rounding.
		*l.penalty = 0
	}
	return f, l.estimate, exact && !l.outcome.Stalled, l.run(estimateRule)
}

// SparseGradient stands for the ∇F that [Lane.Hypergradient] returns, if the problem is sparse. It sets an empty vector.
func (l *Lane) SparseGradient(to *parallel.Sparse) error { return l.solver.SparseResult(l.Index, to) }

// solveAdjoint finds v by preconditioned conjugate gradients, from the ∇_y f in l.result.
func (l *Lane) solveAdjoint() (solved bool, err error) {
	v, residual, product := l.adjoint, l.direction, l.result
	copy(residual, l.result)
	l.mask(residual)
	if l.mask(v); l.method == sequential {
		clear(v)
	}
	direction, scaled := l.scratch[2], l.scratch[3]
	l.precondition(scaled, residual)
	whole := dot(residual, scaled)
	if !(whole > 0) {
		clear(v)
	} else if dot(v, v) > 0 {
		if err := l.hessianVector(v); err != nil {
			return false, err
		}
		addScaled(residual, -1, product)
		l.precondition(scaled, residual)
	}
	squared := dot(residual, scaled)
	goal := max(l.goal.Tolerance*l.goal.Tolerance*whole, l.goal.Reduction*l.goal.Reduction*min(squared, whole), roundingShare*whole)
	if l.goal.Reduction == 0 { // The norm is the preconditioner's, which may hide a hundredfold.
		goal = max(goal/1e4, roundingShare*whole)
	}
	if l.method == sequential { // What the constraints take up leaves its rounding behind.
		goal = max(goal, roundingShare*l.qp.squaredLength(residual))
	}
	copy(direction, scaled)
	for step := 0; step < l.goal.MaxSteps && squared > goal; step++ {
		if err := l.hessianVector(direction); err != nil {
			return false, err
		}
		curvature := dot(direction, product)
		if l.method == sequential && step == fewSteps { // What a dense preconditioner has left by now is the differences' noise.
			goal = max(goal, l.goal.Tolerance*l.goal.Tolerance*whole)
		}
		if l.method == sequential && curvature < 1e-3*squared { // Only the damping curves this way. That is harmless if f is level there.
			curvature, goal = 0, max(goal, 1e-8*whole)
		}
		if !(curvature > 0) {
			l.outcome.Flat = true
			break
		}
		addScaled(v, squared/curvature, direction)
		addScaled(residual, -squared/curvature, product)
		l.waste(step)
		restart := l.method == quasiNewton && l.wantsMeasuring() && len(l.factor) > 0
		if restart {
			if err := l.measure(); err != nil {
				return false, err
			}
		}
		previous := squared
		l.precondition(scaled, residual)
		if squared = dot(residual, scaled); restart {
			copy(direction, scaled)
		} else {
			kernel.Best().AddScaled(direction, scaled, squared/previous, direction)
		}
	}
	if l.method == sequential {
		l.qp.multipliersOf(l.weights, residual)
	}
	return squared <= goal, nil
}

// span is the multiple of v over which to take a difference, in the direction of the sign.
// It stops short of a bound, unless that would leave only rounding.
func (l *Lane) span(v []float64, sign float64) float64 {
	energy, squared, share := l.energy(), 0.0, difference
	for i, d := range l.diagonal {
		squared += d * v[i] * v[i]
	}
	if squared == 0 {
		return 1
	}
	if !(energy > tiny) {
		energy = floats.Sum(l.diagonal)
	}
	if l.central() {
		share = centralDifference
	}
	span := share * math.Sqrt(energy/squared)
	shortest := span / 1e3
	for i := range l.floor {
		up, down := l.ceiling[i]-l.point[i], l.point[i]-l.floor[i]
		if sign*v[i] < 0 {
			up, down = down, up
		}
		if l.central() {
			up = min(up, down)
		}
		if v[i] != 0 {
			span = min(span, up/math.Abs(v[i]))
		}
	}
	return max(span, shortest)
}

// hessianVector leaves ∇²_yy ℓ·v in l.result, with zeros where a bound holds y.
func (l *Lane) hessianVector(v []float64) error {
	defer l.mask(l.result)
	if l.rules[productRule] != nil {
		copy(l.at, l.point)
		copy(l.other, v)
		return l.run(productRule)
	}
	span, from := l.span(v, 1), l.slope
	width := span
	if l.central() {
		kernel.Best().AddScaled(l.at, l.point, -span, v)
		if err := l.differentiate(); err != nil {
			return err
		}
		from, width = l.scratch[0], 2*span
		copy(from, l.result)
	}
	kernel.Best().AddScaled(l.at, l.point, span, v)
	err := l.differentiate()
	for i, g := range from {
		l.result[i] = (l.result[i] - g) / width
	}
	return err
}
