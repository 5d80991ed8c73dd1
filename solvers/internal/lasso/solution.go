package lasso

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// Residuals measures the last solution against a gradient in z that was computed afresh, with each zero of y just below its kink.
// gradient is the shortest subgradient's length as a share of its terms', and step is Newton's as a share of y, in the Hessian's measure.
func (s *Solver) Residuals(fresh []float64) (gradient, step float64) {
	// Where the fit is exact and the kinks are slight, the terms are only the rounding of those at 0.
	const ofFirst = 1e-8
	copy(s.gradient, s.Slope)
	s.pass()
	first := floats.Norm(s.slopes, 2)
	copy(s.gradient, fresh)
	s.pass()
	terms := ofFirst*first + floats.Norm(fresh[:s.n], 2) + floats.Distance(s.slopes, fresh[:s.n], 2)
	for j, slope := range s.slopes {
		if s.z[j] == 0 {
			slope = max(s.excess(j), 0)
		}
		gradient += slope * slope
	}
	if gradient == 0 {
		return 0, 0
	}
	s.solveOnSupport(s.move, func(e element) float64 { return s.slopes[e.index] })
	size := 0.0
	for k, e := range s.support {
		root := floats.Norm(s.factor[k], 2)
		step, size = max(step, root*math.Abs(s.move[e.index])), max(size, root*math.Abs(s.z[e.index]))
	}
	if step > 0 {
		step /= size
	}
	return math.Sqrt(gradient) / terms, step
}

// Adjoint sets v, which is like z, to H⁻¹·slope on the last solution's support.
func (s *Solver) Adjoint(slope, v []float64) {
	s.solveOnSupport(v, func(e element) float64 { return slope[e.index] })
}
