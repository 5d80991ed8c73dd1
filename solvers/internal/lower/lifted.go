package lower

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/csbo/csbo/internal/compiler/lift"
	"github.com/csbo/csbo/internal/compiler/prim"
	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/internal/sparse"
	"github.com/csbo/csbo/solvers/internal/interior"
)

// lifted is the interior-point method, on the programme in which kinks are slacks and cones.
type lifted struct {
	*point
	programme *program.Lifted
	lane      *program.LiftedLane
	solver    *interior.Solver
	// header and recorded are the record's, and the second holds the multipliers if it has room.
	header, recorded []float64
	result           interior.Result
	// slopeOfF is in z, and inMultipliers is nil unless f reads a price.
	slopeOfF, inMultipliers []float64
}

// newShape describes a lifted programme to the interior-point method.
func newShape(l *program.Lifted) *interior.Shape {
	shape := &interior.Shape{Variables: l.Size, Quadratic: l.Quadratic}
	for _, b := range l.Blocks {
		switch b.Relation {
		case lift.Zero:
			shape.Equalities += b.Node.Size()
		case lift.Affine:
			shape.Affine += b.Node.Size()
		case lift.Curved:
			shape.Curved += b.Node.Size()
		case lift.Cone:
			shape.Cones = append(shape.Cones, slices.Repeat([]int{b.Node.Shape[1]}, b.Node.Shape[0])...)
		}
	}
	return shape
}

func newLifted(p *point) (_ *lifted, err error) {
	l := &lifted{point: p, programme: p.Lifted()}
	if l.lane, err = l.programme.NewLane(p.lanes.memory, p.Index, p.estimate); err != nil {
		return nil, err
	}
	l.solver, l.slopeOfF = interior.NewSolver(p.shape(), l), make([]float64, l.programme.Size)
	if p.priced {
		l.inMultipliers = make([]float64, l.programme.Rows)
	}
	return l, nil
}

// Evaluate implements [interior.Program].
func (l *lifted) Evaluate(z []float64) (value float64, gradient, constraints []float64, jacobian *sparse.Matrix, err error) {
	l.Work.GradYG++
	value, gradient, constraints, jacobian, err = l.lane.Evaluate(z)
	return value, gradient, constraints, jacobian, markOutside(err)
}

// Complete implements [interior.Program].
func (l *lifted) Complete(z []float64) error { return markOutside(l.lane.Complete(z)) }

func markOutside(err error) error {
	if errors.Is(err, prim.ErrDomain) {
		return fmt.Errorf("%w: %w", interior.ErrOutside, err)
	}
	return err
}

// Hessian implements [interior.Program].
func (l *lifted) Hessian(weight float64, multipliers []float64) (*sparse.Matrix, error) {
	return l.lane.Hessian(weight, multipliers)
}

// Name implements [interior.Program].
func (l *lifted) Name(row int) string {
	if row < 0 {
		return "g"
	}
	name, _ := l.programme.Describe(row)
	return name
}

// Halted implements [interior.Program].
func (l *lifted) Halted() error { return l.lanes.memory.Halted() }

// solve needs the lane to be loaded. It starts from the record if this method left it, and otherwise from y's declared start.
func (l *lifted) solve(goal Goal, outcome *Outcome) (residuals, error) {
	rows, at := l.programme.Rows, interior.Point{Z: l.lane.Z, Multipliers: l.lane.Nu}
	fits := rows <= len(l.recorded)
	warm := goal.Warm && fits && l.header[formAt] == liftedForm && l.header[rowsAt] == float64(rows)
	l.header[formAt] = unmeasured
	err := l.solveFrom(at, warm, goal)
	if warm && (errors.Is(err, ErrNotFinite) || err == nil && !l.programme.Quadratic && l.result.Worst() > goal.tolerance()) {
		err = l.solveFrom(at, false, goal)
	}
	switch {
	case errors.Is(err, program.ErrHalted):
		return unsolved, cmp.Or(l.acceptHalted(), err)
	case err != nil:
		return unsolved, err
	case l.result.Conflict != nil:
		return unsolved, l.infeasible()
	case l.result.Unbounded:
		return unsolved, ErrUnbounded
	}
	l.header[formAt], l.header[rowsAt] = liftedForm, float64(rows)
	if fits {
		copy(l.recorded, at.Multipliers)
	}
	outcome.Resting, outcome.Gap, outcome.Unit = l.resting(), l.result.DualityGap, l.solver.Unit()
	r := residuals{gradient: l.result.Dual, violation: l.result.Primal, gap: l.result.Gap, rounded: l.result.Rounded}
	return r, l.accept()
}

func (l *lifted) solveFrom(at interior.Point, warm bool, goal Goal) (err error) {
	// The central path costs little more at the end than at the start, and only its end shows the active set.
	const loosest = 1e-8
	if warm {
		copy(at.Multipliers, l.recorded)
	} else if err := l.placeAtStart(); err != nil {
		return err
	}
	clear(at.Z)
	copy(at.Z, l.y)
	if warm {
		err = l.lane.Complete(at.Z)
	}
	centred := false
	if err == nil && goal.Barrier > 0 {
		l.result, centred, err = l.solver.Centre(at, warm, goal.Barrier)
		l.Work.HessYY += int64(l.result.Factorisations)
		warm = false
	}
	if err == nil && !centred {
		l.result, err = l.solver.Solve(at, warm, min(goal.tolerance(), loosest), goal.MaxSteps)
		l.Work.HessYY += int64(l.result.Factorisations)
	}
	if domain, ok := errors.AsType[*interior.DomainError](err); ok {
		return notFiniteError{domain.Name}
	} else if errors.Is(err, prim.ErrDomain) {
		return fmt.Errorf("%w: %w", ErrNotFinite, err)
	}
	return err
}

// accept moves the point to the solution, exactly within y's bounds, and takes g and c there from the user's own graph.
func (l *lifted) accept() error {
	copy(l.at, l.lane.Z)
	for i, low := range l.low {
		l.at[i] = min(max(l.at[i], low), l.high[i])
	}
	clear(l.prices)
	l.programme.ToConstraints(l.prices, l.lane.Nu)
	if err := l.evaluate(l.prices); err != nil {
		return err
	}
	l.point.accept()
	if math.IsNaN(l.g) {
		return ErrNotFinite
	}
	return nil
}

// acceptHalted is accept once no rule will run. With its slacks on their kinks, the lifted programme has the user's g and c.
func (l *lifted) acceptHalted() error {
	y := l.lane.Z[:len(l.y)]
	if err := cmp.Or(l.project(y), l.lane.Complete(l.lane.Z)); err != nil {
		return err
	}
	copy(l.y, y)
	g, _, rows, _, err := l.lane.Evaluate(l.lane.Z)
	if err == nil {
		l.g = g
		l.programme.ToConstraints(l.c, rows)
		l.programme.ToConstraints(l.prices, l.lane.Nu)
	}
	return err
}

// resting reports whether an inequality of the user's has a price.
func (l *lifted) resting() bool {
	prices := l.lane.Nu
	for _, b := range l.programme.Blocks {
		size := b.Node.Size()
		if !b.Added && b.Relation != lift.Zero && slices.ContainsFunc(prices[:size], func(price float64) bool { return price != 0 }) {
			return true
		}
		prices = prices[size:]
	}
	return false
}

// infeasible names the rows of the certificate that users wrote.
func (l *lifted) infeasible() error {
	e := &Infeasible{Context: -1}
	for _, row := range l.result.Conflict {
		// A ball has many rows and one name.
		if name, added := l.programme.Describe(row); !added && (len(e.Constraints) == 0 || name != e.Constraints[len(e.Constraints)-1]) {
			e.Constraints = append(e.Constraints, name)
		}
	}
	return e
}

// hypergradient takes ∇_y f from the oracle's result. The adjoint comes from the solve's own factor.
func (l *lifted) hypergradient(h *Hypergradient) (exact bool, err error) {
	copy(l.slopeOfF, l.point.result)
	copy(l.lane.W, l.levelWeights)
	if l.priced {
		l.programme.ToRows(l.inMultipliers, l.priceSlope)
	}
	if exact, err = l.solver.Adjoint(l.slopeOfF, l.inMultipliers, l.lane.V, l.lane.Mu); err != nil {
		return false, err
	}
	l.Work.Add(program.Work{GradXF: 1, HessXY: 1})
	h.Gradient = l.estimate
	return exact, l.lane.Hypergradient()
}
