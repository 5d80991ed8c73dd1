package lower

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// These are shares of an element's own curvature.
const firstDamping, leastDamping = 1e-5, 1e-8

// damp adds a little curvature to a Hessian that is singular or nearly flat, as of a linear g, so that
// the step stays finite. That does not move y*, which the constraints may settle.
func (l *Lane) damp(gradient []float64, damping float64) {
	n, q := l.Y.Size, l.qp
	size := floats.Norm(l.point, math.Inf(1))
	for j, normal := range q.normals {
		if away := l.violation(j, l.residuals[j]) / floats.Norm(normal, math.Inf(1)); finite(away) {
			size = max(size, away)
		}
	}
	if !(size > math.Sqrt(tiny)) {
		size = 1
	}
	// At first, an element may go a thousand times as far as y is long, or as a constraint is away.
	needed := func(pull float64) float64 { return 100 * math.Abs(pull) / size }

	singular, guess := l.outcome.Flat, needed(floats.Norm(gradient, math.Inf(1)))
	for i, d := range l.diagonal {
		inverse := q.factor[i*(i+3)/2]
		singular = singular || inverse*inverse*d*flatPivot*10 > 1 || d < damping*max(needed(gradient[i]), needed(l.slope[i]))
		guess = max(guess, l.hessian[i*n+i])
	}
	if !singular {
		return
	}
	if guess == 0 {
		guess = 1
	}
	for i, d := range l.diagonal {
		if l.hessian[i*n+i] == 0 {
			d, l.diagonal[i] = guess, 0
		} else if least := max(needed(gradient[i]), needed(l.slope[i])); d < damping*least {
			d = least
		}
		l.hessian[i*n+i] += damping * d
		l.diagonal[i] += damping * d
	}
	l.cholesky(q.factor, nil)
}
