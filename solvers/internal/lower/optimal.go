package lower

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// optimal checks the conditions of Karush, Kuhn and Tucker themselves. A short step is no proof of them,
// since a difference across a kink, or next to a logarithm's pole, passes for a vast curvature.
func (l *Lane) optimal(gradient []float64, stuck bool) (bool, error) {
	q, rest, tolerance, share := l.qp, l.scratch[0], l.goal.Tolerance, roundingShare
	if stuck {
		tolerance, share = max(tolerance, math.Sqrt(stuckShare)), stuckShare*stuckShare
	}
	if _, distance := l.farthest(); distance > tolerance {
		return false, nil
	}
	copy(rest, l.slope)
	for _, a := range q.active {
		if i, _ := q.bound(a.index); a.index >= len(l.prices) {
			rest[i] = 0
		}
	}
	balanced := func() bool {
		scaled := 0.0
		for i, r := range rest {
			scaled += r * r / l.diagonal[i]
		}
		if l.outcome.Residual = 0; scaled > 0 {
			l.outcome.Residual = floats.Norm(rest, 2) / max(l.firstNorm, floats.Norm(gradient, 2), floats.Norm(rest, 2))
		}
		return l.outcome.Residual <= tolerance || scaled <= share*l.energy()
	}
	if balanced() {
		return true, nil
	}
	// An element next to its floor is as good as on it, if ℓ rises a little farther off. An entropy puts y there.
	reach := tolerance * floats.Norm(l.point, math.Inf(1)) / 100
	copy(l.at, l.point)
	for i, y := range l.point {
		if rest[i] != 0 && y-l.floor[i] < reach {
			l.at[i] = min(l.floor[i]+reach, l.ceiling[i])
		}
	}
	if err := l.differentiate(); err != nil {
		return false, err
	}
	for i, y := range l.point {
		if l.at[i] != y && l.result[i] >= 0 {
			rest[i], q.status[len(l.prices)+2*i] = 0, pressed
		}
	}
	return balanced(), nil
}

// farthest returns the constraint that the point breaks by the greatest share of its terms, and that share.
func (l *Lane) farthest() (worst int, distance float64) {
	for j, c := range l.residuals {
		if terms, _ := l.qp.scale(j); l.violation(j, c) > distance*terms {
			worst, distance = j, l.violation(j, c)/terms
		}
	}
	return worst, distance
}

func (l *Lane) finishSequence(solved bool, err error) (bool, error) {
	q := l.qp
	// The tangents met, but the curved constraints never did. On a kink, that proves nothing.
	if worst, distance := l.farthest(); err == nil && !solved && !l.rough && distance > math.Sqrt(stuckShare) && l.pricesExploded() {
		return false, &Infeasible{Constraint: l.name(worst)}
	}
	if !solved && l.firstNorm > 0 && l.outcome.Residual == 0 {
		l.outcome.Residual = floats.Norm(l.slope, 2) / l.firstNorm
	}
	for _, a := range q.active {
		l.outcome.Resting = l.outcome.Resting || !q.isEquality(a.index)
	}
	if j := q.degenerate(); j >= 0 {
		l.outcome.Degenerate = 1
		for _, c := range l.Constraints {
			if j -= c.Shape.Size(); j >= 0 {
				l.outcome.Degenerate++
			}
		}
	}
	l.outcome.Flat = false // The constraints may settle what g leaves open. Conjugate gradients will tell.
	return solved, err
}

// pricesExploded reports whether the constraints pull against each other far harder than g pulls at all.
func (l *Lane) pricesExploded() bool {
	const far = 1e4
	gradient, pull := l.scratch[0], 0.0
	copy(gradient, l.slope)
	for j, normal := range l.qp.normals {
		addScaled(gradient, -l.prices[j], normal)
		pull += l.stiffness[j] * l.violation(j, l.residuals[j])
	}
	return pull > far*floats.Norm(gradient, 2)*floats.Norm(l.point, 2)
}
