package lower

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/csbo/csbo/internal/memory"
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
	// Barrier, if positive, asks for that point of a linear programme's central path, where it has one.
	// If it is negative, the solve is exact, and tells the outcome's Unit.
	Barrier float64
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
	// Gap is the duality gap Σ|ν·c|, over the constraints, the bounds and the kinks.
	Gap     float64
	Stalled bool
	// Unit is the size of g's terms, if the interior-point method found y.
	Unit float64
	// Flat says that g was seen not to be strongly convex.
	Flat bool
	// Resting says that a bound or an inequality holds y back.
	Resting bool
	// Exact says that the graph's own second derivatives were used: differences failed, or the method reads the graph.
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
	// The methods are made when they are first needed. solvedOn made the last solve, unless it is nil and method did.
	method     method
	newton     *newton
	lifted     *lifted
	regression *regression
	solvedOn   onGraph
	goal       Goal
	outcome    Outcome
	// v is the record's adjoint, and room is what follows its diagonal.
	v, room []float64
	// rows is ∇F if the problem is sparse. first and spread are for the check of ∇F.
	rows          parallel.Sparse
	first, spread []float64
}

func newSolver(o *oracle) (*Solver, error) {
	s := &Solver{preconditioner: &preconditioner{hessian: &hessian{point: newPoint(o)}}}
	if o.byNewton {
		s.newton = newNewton(s)
	}
	if o.onGraph() || o.byNewton {
		return s, nil
	}
	return s, s.allocateMethod()
}

// allocateMethod makes the one that works through the oracle.
func (s *Solver) allocateMethod() error {
	switch s.kind {
	case byDescent:
		s.method = newDescent(s.preconditioner)
	case byProjection:
		s.method = newProjected(s.preconditioner)
	case bySequence:
		method, err := newSequential(s.preconditioner)
		if err != nil {
			return err
		}
		s.method = method
	}
	return nil
}

// open makes a record the solver's memory.
func (s *Solver) open(record Record) {
	n, body := s.Y.Size, record[headerSize:]
	s.header, s.y, s.v, s.diagonal, s.room = record[:headerSize], body[:n], body[n:2*n], body[2*n:3*n], body[3*n:]
	s.outcome, s.flat, s.solvedOn = Outcome{Stalled: s.HasY(), Residual: 1}, false, nil
}

// Solve minimises g in y, in the record's memory. It returns at once if [Lanes.SolveEach] has done that.
func (s *Solver) Solve(record Record, goal Goal) (Outcome, error) {
	if s.newton.hasSolved() {
		return s.Outcome(), nil
	}
	if s.open(record); !s.HasY() {
		s.outcome.Residual = 0
		return s.outcome, nil
	}
	if s.lasso != nil {
		if err := s.solveRegression(goal); err != nil || s.solvedOn != nil {
			return s.Outcome(), err
		}
	}
	if s.interiorFirst || s.interiorNext && (s.header[formAt] == liftedForm || goal.Barrier != 0) {
		err := s.solveLifted(goal)
		// A g that is not convex may still yield to the dense method, which is quick for a y of this size.
		retry := s.outcome.Stalled && s.interiorFirst && s.kind == bySequence && !s.rough && s.Y.Size <= mostRecorded
		if err != nil || s.solvedOn != nil && !retry {
			return s.Outcome(), err
		}
		s.solvedOn = nil
	}
	if s.header[formAt] >= liftedForm {
		s.header[formAt] = unmeasured
	}
	err := s.solveByOracle(goal)
	if failed := errors.Is(err, ErrNotFinite) && s.C.Size > 0 || err == nil && s.outcome.Stalled; failed && s.interiorNext && !s.interiorFirst {
		goal.Warm = false
		switch second := s.solveLifted(goal); {
		case errors.Is(second, memory.ErrLimit): // The first answer is then the best that there is.
			s.solvedOn, s.header[formAt] = nil, unmeasured
			err = s.solveByOracle(goal)
		case second != nil || s.solvedOn != nil:
			err = second
		}
	}
	return s.Outcome(), err
}

func (s *Solver) solveByOracle(goal Goal) error {
	if s.method == nil {
		if err := cmp.Or(s.compileRest(), s.allocateMethod()); err != nil {
			return err
		}
	}
	s.begin(s.denseRoom())
	if err := s.chooseProducts(goal); err != nil {
		return err
	}
	if s.kind != byDescent && goal.Reduction > 0 {
		goal.Tolerance, goal.Reduction = goal.tolerance(), 0
	}
	var err error
	if goal.Warm, err = s.point.begin(goal.Warm && s.header[formAt] != unmeasured, goal.Reduction == 0); err != nil {
		return err
	}
	if s.goal = goal; !goal.Warm {
		clear(s.v)
	}
	err = s.minimiseBy(s.method)
	if err == nil && s.outcome.Stalled && !s.rough {
		_, err = s.retryExactly()
	}
	return err
}

// chooseProducts marks the record if it is to take the graph's own second derivatives.
func (s *Solver) chooseProducts(goal Goal) error {
	if s.exactFirst || s.kind != byProjection && (s.isExact() || goal.Exact && !s.direct) {
		s.header[exactAt] = 0
		if err := s.exact(); err == nil {
			s.header[exactAt] = 1
		} else if !errors.Is(err, program.ErrNoSecondOrder) {
			return err
		}
	}
	return nil
}

// denseRoom is the part of the record that can hold a dense preconditioner.
func (s *Solver) denseRoom() numeric.Cholesky {
	if size := numeric.CholeskySize(s.Y.Size); s.Y.Size <= mostRecorded && size <= len(s.room) {
		return s.room[:size]
	}
	return s.room[:0]
}

func (s *Solver) minimiseBy(m method) error {
	s.outcome = Outcome{}
	r, err := m.solve(s.goal, &s.outcome)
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
	if s.newton.hasSolved() { // Its y and its factor owe nothing to differences.
		return true, nil
	}
	return true, s.minimiseBy(s.method)
}

// Outcome is that of the last solve, and of any hypergradient since.
func (s *Solver) Outcome() Outcome {
	s.outcome.G, s.outcome.Flat, s.outcome.Exact = s.g, s.flat, s.isExact() || s.solvedOn != nil
	if s.solvedOn == nil {
		s.outcome.Gap = 0
		for j, price := range s.prices {
			s.outcome.Gap += math.Abs(price * s.c[j])
		}
	}
	return s.outcome
}

// Solution returns a copy of y, with true zeros on its kinks, and then its prices.
func (s *Solver) Solution() model.Values {
	y := slices.Clone(s.y)
	for _, i := range s.kinks {
		if math.Abs(y[i]) <= tiny {
			y[i] = 0
		}
	}
	return append(s.ShowY(y), s.ShowPrices(s.prices)...)
}

// Multipliers returns a copy of those of each of the problem's constraints, and the worst violation of any.
func (s *Solver) Multipliers() (all model.Values, violation float64) {
	all = program.Split(s.Constraints, slices.Clone(s.prices))
	for j, c := range s.c[:s.C.Size] {
		violation = max(violation, s.violation(j, c))
	}
	return all, violation
}
