package lower

import (
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/program"
)

// Hypergradient returns f at the solved y, and sets gradient by the implicit function theorem:
//
//	∇F = ∇_x f − ∇²_xy g · v,  where ∇²_yy g · v = ∇_y f.
//
// It is exact unless the solve stalled or conjugate gradients did.
func (l *Solver) Hypergradient(ctx context.Context, gradient []float64, stalled bool) (f float64, exact bool, err error) {
	gradY := make([]float64, len(l.Y))
	if f, err = l.mean(ctx, program.Upper, l.last.X, gradY, gradient); err != nil || gradient == nil {
		return f, true, err
	}
	// Where g = −f, y also maximises f, so ∇F is ∇_x f. That holds on a kink too, where v is meaningless.
	if zeroSum, err := l.isZeroSum(ctx, f, gradY); zeroSum || err != nil {
		return f, true, err
	}
	cross, find := make([]float64, len(gradient)), l.cross
	if l.Model.SetY().Binds() {
		find = l.projectedCross
	}
	solved, err := find(ctx, gradY, cross)
	floats.Sub(gradient, cross)
	return f, solved && !stalled, err
}

// cross sets its last argument to ∇²_xy g · v.
func (l *Solver) cross(ctx context.Context, gradF, cross []float64) (solved bool, err error) {
	v, solved, err := l.solveHessian(ctx, gradF)
	if err != nil {
		return false, err
	}
	return solved, l.secondOrder(ctx, v, nil, cross)
}

// isZeroSum compares f and g in numbers, at the solved y and at its start, so that it does not matter how they are written.
func (l *Solver) isZeroSum(ctx context.Context, f float64, gradY []float64) (bool, error) {
	const tolerance = 1e-10
	opposite := func(f float64, gradF []float64, g float64, gradG []float64) bool {
		sum := floats.AddTo(make([]float64, len(gradF)), gradF, gradG)
		return math.Abs(f+g) <= tolerance*math.Abs(g) && norm(sum) <= tolerance*norm(l.first.Gradient)
	}
	if !opposite(f, gradY, l.last.F, l.last.Gradient) {
		return false, nil
	}
	atStart := make([]float64, len(gradY))
	f, err := l.mean(ctx, program.Upper, l.first.X, atStart, nil)
	return opposite(f, atStart, l.first.F, l.first.Gradient), err
}

// solveHessian solves ∇²_yy g · v = b by conjugate gradients.
func (l *Solver) solveHessian(ctx context.Context, b []float64) (v []float64, solved bool, err error) {
	v, product := make([]float64, len(b)), make([]float64, len(b))
	residual, direction := slices.Clone(b), slices.Clone(b)
	squared := floats.Dot(b, b)
	goal := l.Settings.Tolerance * l.Settings.Tolerance * squared
	for step := 0; step < l.Settings.MaxSteps && squared > goal; step++ {
		if err := l.secondOrder(ctx, direction, product, nil); err != nil {
			return nil, false, err
		}
		curvature := floats.Dot(direction, product)
		if !(curvature > 0) {
			break
		}
		floats.AddScaled(v, squared/curvature, direction)
		floats.AddScaled(residual, -squared/curvature, product)
		previous := squared
		squared = floats.Dot(residual, residual)
		floats.AddScaledTo(direction, residual, squared/previous, direction)
	}
	return v, squared <= goal, nil
}

// secondOrder sets inY = ∇²_yy g · v or inX = ∇²_xy g · v, whichever is not nil.
// Where an op has no second derivative, it takes central differences of the first.
func (l *Solver) secondOrder(ctx context.Context, v, inY, inX []float64) error {
	exact, first, out := program.HessianInY, program.Lower, inY
	if inY == nil {
		exact, first, out = program.HessianInX, program.LowerInX, inX
	}
	y := l.last.X
	copy(l.Z, v)
	if _, err := l.mean(ctx, exact, y, inY, inX); !errors.Is(err, program.ErrNoSecondOrder) {
		return err
	}
	if norm(v) == 0 {
		return nil
	}
	step := 1e-5 * (1 + floats.Norm(y, math.Inf(1))) / norm(v)
	var sides [2][]float64
	for i, sign := range []float64{1, -1} {
		if _, err := l.mean(ctx, first, floats.AddScaledTo(slices.Clone(y), y, sign*step, v), inY, inX); err != nil {
			return err
		}
		sides[i] = slices.Clone(out)
	}
	floats.Scale(0.5/step, floats.SubTo(out, sides[0], sides[1]))
	return nil
}
