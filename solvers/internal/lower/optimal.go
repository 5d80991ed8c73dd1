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
	size := floats.Norm(l.point, math.Inf(1))
	for j, c := range l.residuals {
		terms, _ := q.scale(j)
		if !l.affine[j] { // Multipliers that explode inflate the program's own sizes.
			terms = min(terms, size*floats.Norm(q.normals[j], 1))
		}
		if !(l.violation(j, c) <= tolerance*terms) {
			return false, nil
		}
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
		if l.outcome.Residual = 0; scaled != 0 {
			l.outcome.Residual = floats.Norm(rest, 2) / max(l.firstNorm, floats.Norm(gradient, 2), floats.Norm(rest, 2))
		}
		return l.outcome.Residual <= tolerance || scaled <= share*l.energy() && finite(scaled)
	}
	if balanced() {
		return true, nil
	}
	// An element next to its floor is as good as on it, if ℓ rises a little farther off. An entropy puts y there.
	reach := tolerance * size / 100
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

func (l *Lane) finishSequence(solved bool, seen evidence, err error) (bool, error) {
	q := l.qp
	if err == nil && !solved && seen.hopeless() && !l.rough { // A solve can also fail on a kink.
		return false, &Infeasible{Constraint: l.name(seen.worst)}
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
