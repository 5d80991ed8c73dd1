package lower

import (
	"errors"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/solvers/internal/lasso"
)

// mostSupport bounds that of a lasso. Its factor then takes about a tenth of a second.
const mostSupport = 1000

// regression is the active-set method, for a wide lasso. It reads the design matrix where it is, and evaluates only the rest of g.
type regression struct {
	*point
	lane    *program.LiftedLane
	solver  *lasso.Solver
	problem lasso.Problem
	probe   []float64
}

func newRegression(p *point) (_ *regression, err error) {
	r, n, size := &regression{point: p}, p.Y.Size, p.lasso.Size
	if r.lane, err = p.lasso.NewLane(p.lanes.memory, p.Index, p.estimate); err != nil {
		return nil, err
	}
	r.solver, r.probe = lasso.NewSolver(n, size-n), make([]float64, size)
	// A support beyond the number of rows needs a ridge term, which suits descent.
	r.problem = lasso.Problem{Design: r.lane.Design, First: p.Y.Offset(p.lasso.Design.Variable) + p.lasso.Design.First, Slope: make([]float64, size), Jump: make([]float64, n),
		MostSupport: min(size-n+mostSmall, mostSupport), Halted: p.lanes.memory.Halted}
	return r, nil
}

// evaluate returns g and its gradient at z, with each zero of y moved to one side of its kink.
func (r *regression) evaluate(z []float64, side float64) (g float64, gradient []float64, err error) {
	copy(r.probe, z)
	for j, y := range r.probe[:len(r.y)] {
		if y == 0 {
			r.probe[j] = side
		}
	}
	g, gradient, _, _, err = r.lane.Evaluate(r.probe)
	return g, gradient, err
}

// load reads the quadratic and its kinks at 0.
func (r *regression) load() error {
	if _, err := r.lane.Load(); err != nil {
		return err
	}
	p, zero := &r.problem, r.lane.V
	clear(zero)
	_, above, err := r.evaluate(zero, tiny)
	if err != nil {
		return err
	}
	copy(p.Jump, above)
	_, below, err := r.evaluate(zero, -tiny)
	if err != nil {
		return err
	}
	copy(p.Slope, below)
	floats.Sub(p.Jump, below[:len(p.Jump)])
	for j, jump := range p.Jump {
		if math.Abs(jump) < math.Sqrt(tiny) { // That is the curvature's doing.
			p.Jump[j] = 0
		}
	}
	p.Hessian, err = r.lane.Hessian(1, nil)
	return err
}

// solve leaves y as it was, unless it finds the solution. A cold start is 0, where the support is empty.
func (r *regression) solve(goal Goal, _ *Outcome) (residuals, error) {
	if err := r.load(); err != nil {
		return unsolved, err
	}
	z := r.lane.Z
	clear(z)
	for j := 0; j < len(r.y) && goal.Warm; j++ {
		if math.Abs(r.y[j]) > tiny {
			z[j] = r.y[j]
		}
	}
	err := r.solver.Solve(r.problem, z)
	if r.Work.GradYG += int64(r.solver.Passes) + 1; errors.Is(err, lasso.ErrUnsuited) {
		return unsolved, nil
	} else if err != nil && !errors.Is(err, program.ErrHalted) {
		return unsolved, err
	}
	g, gradient, failure := r.evaluate(z, -tiny)
	if failure != nil {
		return unsolved, failure
	}
	found := residuals{rounded: true}
	if found.gradient, found.step = r.solver.Residuals(gradient); err != nil || found.meet(goal.tolerance()) {
		copy(r.y, z)
		r.g = g
	}
	return found, err
}

// hypergradient takes ∇_y f from the oracle's result.
func (r *regression) hypergradient(h *Hypergradient) (exact bool, err error) {
	r.solver.Adjoint(r.result, r.lane.V)
	r.Work.Add(program.Work{GradXF: 1, HessXY: 1})
	h.Gradient = r.estimate
	return true, r.lane.Hypergradient()
}
