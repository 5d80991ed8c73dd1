package lower

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// residuals measures the conditions of Karush, Kuhn and Tucker themselves. A short step is no proof of them,
// since a difference across a kink, or next to a logarithm's pole, passes for a vast curvature.
func (s *sequential) residuals(tolerance float64, rounded bool) (residuals, error) {
	q, size, violation := s.qp, floats.Norm(s.y, math.Inf(1)), 0.0
	for j, c := range s.c {
		terms, _ := q.scale(j)
		if !s.affine[j] { // Multipliers that explode inflate the program's own sizes.
			terms = min(terms, size*floats.Norm(q.normals[j], 1))
		}
		if broken := s.violation(j, c); broken != 0 {
			violation = max(violation, broken/terms)
		}
	}
	copy(s.rest, s.slope)
	for _, a := range q.active {
		if i, _ := q.bound(a.index); a.index >= len(s.prices) {
			s.rest[i] = 0
		}
	}
	measure := func() residuals {
		r := s.gauge.measure(q.d, s.rest, s.gradient, rounded)
		r.violation = violation
		return r
	}
	if r := measure(); r.meet(tolerance) {
		return r, nil
	}
	// An element next to its floor is as good as on it, if ℓ rises a little farther off. An entropy puts y there.
	reach := tolerance * size / 100
	copy(s.at, s.y)
	for i, y := range s.y {
		if s.rest[i] != 0 && y-s.floor[i] < reach {
			s.at[i] = min(s.floor[i]+reach, s.ceiling[i])
		}
	}
	if err := s.differentiate(s.prices); err != nil {
		return unsolved, err
	}
	for i, y := range s.y {
		if s.at[i] != y && s.result[i] >= 0 {
			s.rest[i], q.d[i], q.status[len(s.prices)+2*i] = 0, 0, pressed
		}
	}
	return measure(), nil
}

// noteActive says what holds y.
func (s *sequential) noteActive(outcome *Outcome) {
	q := s.qp
	for _, a := range q.active {
		outcome.Resting = outcome.Resting || !q.isEquality(a.index)
	}
	if j := q.degenerate(); j >= 0 {
		outcome.Degenerate = 1
		for _, c := range s.Constraints {
			if j -= c.Shape.Size(); j >= 0 {
				outcome.Degenerate++
			}
		}
	}
	s.flat = false // The constraints may settle what g leaves open. The adjoint will tell.
}

// Precondition sets out to about H⁻¹·v, within the constraints that hold y.
func (s *sequential) Precondition(out, v []float64) { s.qp.project(out, v) }

func (s *sequential) adjoint(v []float64, goal Goal) (solved bool, err error) {
	const (
		// Where ℓ has less than this share of the model's curvature, the rest is damping.
		undamped = 1e-3
		// That is harmless if no more than this share of ∇_y f, squared, lies that way.
		level = 1e-8
	)
	cg, b := s.cg, s.rest
	copy(b, s.result)
	copy(cg.Residual, b)
	clear(v)
	cg.Restart(s)
	// What the constraints take up leaves its rounding behind.
	whole, rounding := cg.Squared, roundingShare*s.qp.squaredLength(b)
	target := max(goal.adjoint(whole, whole), rounding)
	for step := 0; step < goal.MaxSteps && cg.Squared > target && !cg.Flat; step++ {
		if err := cg.Step(s, v, undamped); err != nil {
			return false, err
		}
		if step == fewSteps { // What a dense preconditioner has left by now is noise.
			target = max(target, goal.Tolerance*goal.Tolerance*whole)
		}
	}
	if s.flat = cg.Flat; cg.Flat {
		target = max(target, level*whole)
	}
	s.qp.multipliersOf(s.weights, cg.Residual)
	if solved = cg.Squared <= target; !solved || !goal.Check || whole <= rounding {
		return solved, nil
	}
	return s.checkAdjoint(s, cg, v, b, goal)
}
