package lower

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/numeric"
)

// A difference is wrong if g bends within its span, or if the span is lost in rounding. A shorter
// span lessens the one error and magnifies the other, so two spans agree only where both are small.

// shorter is the span of a check, as a share of the usual one.
const shorter = 1.0 / 16

// agreement is the share by which a check may differ.
func (g Goal) agreement() float64 {
	const tight = 1e-5
	return max(tight, g.Reduction/30)
}

// checkAdjoint reports whether a fresh product with v leaves of b the residual that conjugate gradients believe it does.
// It also sees a v that exact products cannot resolve. It overwrites b and the direction.
func (h *hessian) checkAdjoint(s numeric.System, cg *numeric.CG, v, b []float64, goal Goal) (bool, error) {
	if h.rough {
		return true, nil
	}
	s.Precondition(cg.Direction, b)
	whole := numeric.Dot(cg.Direction, b)
	if err := h.multiplyOver(cg.Direction, v, shorter); err != nil {
		return false, err
	}
	floats.Sub(b, cg.Direction)
	floats.Sub(b, cg.Residual)
	s.Precondition(cg.Direction, b)
	allowed := goal.agreement()
	if h.isExact() { // There is nothing better to turn to.
		allowed = math.Sqrt(allowed) / 3
	}
	return numeric.Dot(cg.Direction, b) <= allowed*allowed*whole, nil
}

// checkedGradient finds ∇F by differences over two spans, and reports whether they agree.
func (s *Solver) checkedGradient(h *Hypergradient) (agree bool, err error) {
	if s.goal.Strict && !s.resolves() && s.exact() == nil {
		return false, s.gradientOver(h, s.v, 1)
	}
	if err := s.gradientOver(h, s.v, shorter); err != nil {
		return false, err
	}
	s.first = append(s.first[:0], h.numbers()...)
	if err := s.gradientOver(h, s.v, 1); err != nil {
		return false, err
	}
	off := floats.Distance(s.first, h.numbers(), 2) / s.goal.agreement()
	if off <= floats.Norm(s.first, 2) {
		return true, nil
	}
	if s.goal.Strict && s.exact() == nil {
		return false, nil
	}
	// Near a minimum the terms of ∇F cancel. An adjoint with other signs shows their size, which is enough for a step.
	s.spread = append(s.spread[:0], s.v...)
	for i := range s.spread {
		s.spread[i] *= -numeric.Sign(0, i) * numeric.Sign(0, 0)
	}
	if err := s.gradientOver(h, s.spread, 1); err != nil {
		return false, err
	}
	agree = off <= floats.Norm(h.numbers(), 2)
	return agree, s.gradientOver(h, s.v, 1)
}

// resolves reports whether the step from y to z keeps a few digits of each element of v. Two spans that both lose one would agree.
func (s *Solver) resolves() bool {
	const digits = 1e3
	span := s.span(s.v, -1)
	for i, v := range s.v {
		if v != 0 && span*math.Abs(v) < digits*numeric.Epsilon*math.Abs(s.y[i]) {
			return false
		}
	}
	return true
}
