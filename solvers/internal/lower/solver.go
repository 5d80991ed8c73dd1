package lower

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/csbo/csbo/internal/numeric"
	"github.com/csbo/csbo/internal/parallel"
	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/model"
)

// Goal says when a solve ends.
type Goal struct {
	// Tolerance asks for each element of y to that share of its size, or of the
	// typical element's, and for ‖∇_y g‖ at that share of its value at y's start.
	Tolerance float64
	// Reduction, if set, asks only that a model of g puts y* at that share of its first distance. That proves nothing.
	Reduction float64
	MaxSteps  int
	// Warm starts from the record's y and v. Its preconditioner is used either way.
	Warm bool
	// Check tests the preconditioner, and the differences behind ∇F.
	// Strict also asks that they resolve every element of v, whose importance only F's curvature could tell.
	Check, Strict bool
	// Exact takes the graph's products from the start, if it has them.
	Exact bool
}

// tolerance also serves a goal of a reduction, for the methods that cannot stop early.
func (g Goal) tolerance() float64 {
	const loose = 1e-6
	return cmp.Or(g.Tolerance, loose)
}

// Outcome is how a solve ended.
type Outcome struct {
	G float64
	// Residual is ‖∇_y g‖ over its value at y's start, where a Tolerance was given.
	Residual float64
	Stalled  bool
	// Flat says that g was seen not to be strongly convex.
	Flat bool
	// Resting says that a bound or an inequality holds y back.
	Resting bool
	// Exact says that differences failed, and the graph's own products took their place.
	Exact bool
	// Degenerate counts from 1 to a constraint that holds with equality but has no definite
	// multiplier. One more than the last stands for y's Within, and 0 for none.
	Degenerate int
}

// The errors of a context that has no solution at this x. An [Infeasible] is another.
var (
	ErrUnbounded = errors.New("g falls without bound in y: it must be strongly convex in y")
	ErrNotFinite = errors.New("g or its gradient is not finite at y's start")
)

// method is one way of minimising g. It moves the solver's point.
type method interface {
	// solve returns the residuals at the point where it ends, and notes what holds y there.
	solve(Goal, *Outcome) (residuals, error)
}

// linearised is a method that can solve the linear system of the hypergradient.
type linearised interface {
	// adjoint improves v, and sets the oracle's weights to μ. The oracle's result is ∇_y f.
	adjoint(v []float64, goal Goal) (solved bool, err error)
}

// Solver solves one context after another, in one lane.
type Solver struct {
	*preconditioner
	method  method
	goal    Goal
	outcome Outcome
	// v is the record's adjoint.
	v []float64
	// rows is ∇F if the problem is sparse. first and spread are for the check of ∇F.
	rows          parallel.Sparse
	first, spread []float64
}

func newSolver(o *oracle) (_ *Solver, err error) {
	s := &Solver{preconditioner: &preconditioner{hessian: &hessian{point: newPoint(o)}}}
	switch o.kind {
	case byDescent:
		s.method = newDescent(s.preconditioner)
	case bySequence:
		s.method, err = newSequential(s.preconditioner)
	case byProjection:
		s.method = newProjected(s.preconditioner)
	}
	return s, err
}

// Solve minimises g in y, in the record's memory.
func (s *Solver) Solve(record Record, goal Goal) (Outcome, error) {
	n, body := s.Y.Size, record[headerSize:]
	s.header, s.y, s.v, s.diagonal = record[:headerSize], body[:n], body[n:2*n], body[2*n:3*n]
	s.preconditioner.begin(numeric.Cholesky(body[3*n:]))
	s.outcome, s.flat = Outcome{Stalled: s.HasY(), Residual: 1}, false
	if !s.HasY() {
		s.outcome.Residual = 0
		return s.outcome, nil
	}
	if s.exactFirst || s.kind != byProjection && (s.isExact() || goal.Exact && !s.direct) {
		s.header[exactAt] = 0
		if err := s.exact(); err == nil {
			s.header[exactAt] = 1
		} else if !errors.Is(err, program.ErrNoSecondOrder) {
			return s.outcome, err
		}
	}
	if s.kind != byDescent && goal.Reduction > 0 {
		goal.Tolerance, goal.Reduction = goal.tolerance(), 0
	}
	var err error
	if goal.Warm, err = s.point.begin(goal.Warm && s.header[formAt] != unmeasured, goal.Reduction == 0); err != nil {
		return s.outcome, err
	}
	if s.goal = goal; !goal.Warm {
		clear(s.v)
	}
	err = s.minimise()
	if err == nil && s.outcome.Stalled && !s.rough {
		_, err = s.retryExactly()
	}
	return s.Outcome(), err
}

func (s *Solver) minimise() error {
	s.outcome = Outcome{}
	r, err := s.method.solve(s.goal, &s.outcome)
	s.outcome.Residual, s.outcome.Stalled = r.gradient, err != nil || !r.meet(s.goal.tolerance())
	return err
}

// retryExactly goes on with exact products, if differences were in use and there are any.
func (s *Solver) retryExactly() (retried bool, err error) {
	if s.kind == byProjection {
		return false, nil
	}
	if changed, err := s.becomeExact(); err != nil || !changed {
		return false, err
	}
	return true, s.minimise()
}

// Outcome is that of the last solve, and of any hypergradient since.
func (s *Solver) Outcome() Outcome {
	s.outcome.G, s.outcome.Flat, s.outcome.Exact = s.g, s.flat, s.isExact()
	return s.outcome
}

// Solution returns a copy of y, with true zeros on its kinks.
func (s *Solver) Solution() model.Values {
	y := slices.Clone(s.y)
	for _, i := range s.kinks {
		if math.Abs(y[i]) <= tiny {
			y[i] = 0
		}
	}
	return s.ShowY(y)
}

// Multipliers returns a copy of those of each of the problem's constraints, and the worst violation of any.
func (s *Solver) Multipliers() (all model.Values, violation float64) {
	rest := slices.Clone(s.prices)
	for _, c := range s.Constraints {
		size := c.Shape.Size()
		all, rest = append(all, model.Tensor{Name: c.Name, Shape: append([]int{}, c.Shape...), Data: rest[:size:size]}), rest[size:]
	}
	for j, c := range s.c[:s.C.Size] {
		violation = max(violation, s.violation(j, c))
	}
	return all, violation
}
