package lower

import (
	"errors"
	"fmt"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/compiler/kernel"
	"github.com/csbo/csbo/internal/numeric"
	"github.com/csbo/csbo/internal/parallel"
)

// ErrUpperNotFinite is the error of a context in which F is infinite, or has no gradient.
var ErrUpperNotFinite = errors.New("f or its gradient is not finite at the solved y")

// Hypergradient is f at y*, and its gradient in x. Its memory lasts until the lane's next rule.
type Hypergradient struct {
	F float64
	// Gradient is ∇F. If the problem is sparse, Rows stands for it.
	Gradient []float64
	Rows     *parallel.Sparse
	// Approximate says that y or v was not found, so that the gradient may be far off.
	Approximate bool
}

// numbers are the elements that may be other than 0.
func (h Hypergradient) numbers() []float64 {
	if h.Rows != nil {
		return h.Rows.Values()
	}
	return h.Gradient
}

// Upper returns f at the solved y, and leaves ∇_y f in the oracle's result.
func (s *Solver) Upper() (float64, error) {
	copy(s.at, s.y)
	copy(s.multipliers, s.prices)
	if err := s.run(upperRule); err != nil {
		return 0, err
	}
	if !numeric.Finite(*s.resultValue) {
		return 0, s.upperNotFinite()
	}
	return *s.resultValue, nil
}

func (s *Solver) upperNotFinite() error {
	if s.outside != nil {
		return fmt.Errorf("%w: %w", ErrUpperNotFinite, s.outside)
	}
	return ErrUpperNotFinite
}

// Hypergradient differentiates f through the solved y. With ℓ = g + ν·c,
//
//	∇F = ∇_x f − ∇²_xy ℓ·v − μ·∇_x c,  where  ∇²_yy ℓ·v + μ·∇_y c = ∇_y f  and  ∇_y c·v = 0
//
// over the constraints that hold y. By differences, that is the paper's ∇_x L at z = y − v/λ for a vast λ.
// If those fail their check, it takes the graph's exact products instead.
func (s *Solver) Hypergradient() (Hypergradient, error) {
	if s.newton != nil && s.newton.phase == differentiated {
		return s.newton.found, nil
	}
	h, err := s.differentiateUpper()
	if err != nil || !h.Approximate || s.rough || s.solvedOn != nil {
		return h, err
	}
	if retried, err := s.retryExactly(); err != nil || !retried {
		return h, err
	}
	return s.differentiateUpper()
}

func (s *Solver) differentiateUpper() (h Hypergradient, err error) {
	if h.F, err = s.Upper(); err != nil {
		return h, err
	}
	if kernel.Best().FirstNonFinite(s.result) >= 0 {
		return h, ErrUpperNotFinite
	}
	// A limit is no cause for a finding if f does not depend on y.
	s.outcome.Resting = s.outcome.Resting && floats.Norm(s.result, 1) > 0

	method, isLinearised := s.method.(linearised)
	if s.newton.hasSolved() {
		method, isLinearised = s.newton, true
	}
	var solved bool
	switch {
	case s.solvedOn != nil:
		solved, err = s.solvedOn.hypergradient(&h)
		s.flat = !solved
	case s.priced:
		return h, errors.New("a price in f needs a lower level of built-in ops, in a Box, Ball or Simplex, with convex kinks and rows that fit in 8 MB")
	case s.direct: // y also maximises f, so ∇F is ∇_x f. That holds on a kink too, where v means nothing.
		err = s.readGradient(&h, penaltyRule)
		return h, s.checkFinite(h, err)
	case !isLinearised:
		if solved, err = s.method.(*projected).straddle(); err == nil {
			err = s.readGradient(&h, penaltyRule)
		}
	default:
		if solved, err = method.adjoint(s.v, s.goal); err != nil {
			return h, err
		}
		if s.kind == byDescent && solved && !s.outcome.Stalled {
			s.correct(&h)
		}
		if solved && s.goal.Check && !s.isExact() && !s.rough {
			solved, err = s.checkedGradient(&h)
		} else {
			err = s.gradientOver(&h, s.v, 1)
		}
	}
	h.Approximate = !solved || s.outcome.Stalled
	return h, s.checkFinite(h, err)
}

// correct takes from f what the rest of the way to y* would.
func (s *Solver) correct(h *Hypergradient) { h.F -= numeric.Dot(s.v, s.slope) }

func (s *Solver) checkFinite(h Hypergradient, err error) error {
	if err == nil && kernel.Best().FirstNonFinite(h.numbers()) >= 0 {
		return s.upperNotFinite()
	}
	return err
}

// gradientOver finds ∇F for an adjoint v. Any difference is over a share of the usual span.
func (s *Solver) gradientOver(h *Hypergradient, v []float64, share float64) error {
	return s.readGradient(h, s.aimGradient(v, share))
}

// aimGradient sets the inputs of the rule that it returns.
func (s *Solver) aimGradient(v []float64, share float64) rule {
	copy(s.at, s.y)
	copy(s.multipliers, s.prices)
	if s.isExact() {
		copy(s.other, v)
		return implicitRule
	}
	span := share * s.span(v, -1)
	kernel.Best().AddScaled(s.other, s.y, -span, v)
	if *s.penalty = 1 / span; numeric.Dot(v, v) == 0 { // Terms of g that cancel would drown a small f in their rounding.
		*s.penalty = 0
	}
	return penaltyRule
}

func (s *Solver) readGradient(h *Hypergradient, r rule) error {
	if err := s.run(r); err != nil {
		return err
	}
	return s.takeGradient(h, r)
}

// takeGradient follows a run of the rule.
func (s *Solver) takeGradient(h *Hypergradient, r rule) error {
	if h.Gradient, h.Rows = s.estimate, nil; r != penaltyRule || s.outside != nil {
		return nil
	}
	if !s.Sparse() {
		h.Gradient = s.lanes.memory.Flat(s.u, s.Index)
		return nil
	}
	s.rows.Clear()
	h.Rows = &s.rows
	return s.lanes.memory.SparseResult(s.Index, &s.rows)
}

// adjoint returns the squared residual at which conjugate gradients have found v, given those of no v and of the warm start.
func (g Goal) adjoint(whole, warm float64) float64 {
	const hidden = 100 // by which the preconditioner's norm may understate a residual
	if g.Reduction > 0 {
		return max(g.Reduction*g.Reduction*warm, roundingShare*whole)
	}
	return max(g.Tolerance*g.Tolerance/(hidden*hidden), roundingShare) * whole
}
