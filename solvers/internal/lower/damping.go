package lower

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/numeric"
)

// These are shares of an element's own curvature.
const firstDamping, leastDamping = 1e-5, 1e-8

// damp adds a little curvature to a Hessian that is singular or nearly flat, as of a linear g, so that
// the step stays finite. That does not move y*, which the constraints may settle.
func (s *sequential) damp(gradient []float64, damping float64) {
	n, q := s.Y.Size, s.qp
	size := max(floats.Norm(s.y, math.Inf(1)), floats.Norm(s.origin, math.Inf(1)))
	for j, normal := range q.normals {
		if away := s.violation(j, s.c[j]) / floats.Norm(normal, math.Inf(1)); numeric.Finite(away) {
			size = max(size, away)
		}
	}
	if !s.flat { // A y that is only the rounding of the way to g's own minimum has no size to go by.
		copy(s.rest, gradient)
		if q.factor.Solve(s.rest); size > 0 && size <= violated*floats.Norm(s.rest, math.Inf(1)) {
			return
		}
	}
	if !(size > math.Sqrt(tiny)) {
		size = 1
	}
	// At first, an element may go a thousand times as far as y is long, or as a constraint is away.
	needed := func(pull float64) float64 { return 100 * math.Abs(pull) / size }

	singular, guess := s.flat, needed(floats.Norm(gradient, math.Inf(1)))
	for i, d := range s.diagonal {
		singular = singular || d < damping*max(needed(gradient[i]), needed(s.slope[i]))
		guess = max(guess, s.matrix[i*n+i])
	}
	if !singular {
		return
	}
	if guess == 0 {
		guess = 1
	}
	for i, d := range s.diagonal {
		if s.matrix[i*n+i] == 0 {
			d, s.diagonal[i] = guess, 0
		} else if least := max(needed(gradient[i]), needed(s.slope[i])); d < damping*least {
			d = least
		}
		s.matrix[i*n+i] += damping * d
		s.diagonal[i] += damping * d
	}
	q.factor.Factor(s.matrix, s.diagonal, nil, numeric.Rounding, damping)
}
