package lower

import (
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/optimize"

	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/solvers/internal/outer"
)

// projectedSolve minimises within y's constraint, by the spectral projected
// gradient method (Birgin, Martínez and Raydan, 2000).
type projectedSolve struct {
	evaluate evaluation
	project  func(y []float64) error
	// unit is about 1 over the curvature, and turns a gradient into a distance.
	unit float64
}

// toward is the move of a projected gradient step.
func (p projectedSolve) toward(at optimize.Location, size float64) ([]float64, error) {
	move := floats.AddScaledTo(make([]float64, len(at.X)), at.X, -size, at.Gradient)
	err := p.project(move)
	return floats.SubTo(move, move, at.X), err
}

// residual is the length of the part of the gradient that the constraint does not hold back.
func (p projectedSolve) residual(at optimize.Location) (float64, error) {
	move, err := p.toward(at, p.unit)
	return norm(move) / p.unit, err
}

func (p projectedSolve) descend(at optimize.Location, tolerance float64, maxSteps int) (optimize.Location, error) {
	const memory, tries = 10, 50
	size, recent := p.unit, slices.Repeat([]float64{at.F}, memory)
	for step := range maxSteps {
		residual, err := p.residual(at)
		if err != nil || residual <= tolerance {
			return at, err
		}
		move, err := p.toward(at, size)
		if err != nil {
			return at, err
		}
		// g may rise, so long as it stays below its highest recent value.
		var next optimize.Location
		ceiling, slope := slices.Max(recent)+1e-14*math.Abs(at.F), floats.Dot(move, at.Gradient)
		for try, share := 0, 1.0; ; try, share = try+1, share/2 {
			if next, err = p.evaluate(floats.AddScaledTo(make([]float64, len(move)), at.X, share, move)); err != nil || try == tries {
				return at, err
			}
			if next.F <= ceiling+1e-4*share*slope && norm(next.Gradient) <= math.MaxFloat64 {
				floats.Scale(share, move)
				break
			}
		}
		size = 1e3 * p.unit
		if bend := floats.Dot(move, next.Gradient) - floats.Dot(move, at.Gradient); bend > 0 {
			size = floats.Dot(move, move) / bend
		}
		at, recent[step%memory] = next, next.F
	}
	return at, nil
}

// solveProjected goes on from l.first.
func (l *Solver) solveProjected(ctx context.Context) (Solution, error) {
	l.projected = projectedSolve{
		evaluate: func(y []float64) (optimize.Location, error) { return l.locate(ctx, y) },
		project:  func(y []float64) error { return l.Model.SetY().Project(l.Model.Y.View(y)) },
		unit:     1,
	}
	p, initial := &l.projected, norm(l.first.Gradient)
	if initial > 0 {
		p.unit = (1 + norm(l.first.X)) / initial
		move, err := p.toward(l.first, 1e-4*p.unit)
		if err != nil {
			return Solution{}, err
		}
		nearby, err := p.evaluate(floats.AddTo(slices.Clone(move), move, l.first.X))
		if err != nil {
			return Solution{}, err
		}
		if unit := norm(move) / floats.Distance(nearby.Gradient, l.first.Gradient, 2); outer.Positive(unit) {
			p.unit = min(unit, 1e4*p.unit)
		}
	}
	// A residual below this is rounding, as when y starts at the answer.
	l.tolerance = max(l.Settings.Tolerance*initial, 1e-14*(1+norm(l.first.X))/p.unit)
	var err error
	if l.last, err = p.descend(l.first, l.tolerance, l.Settings.MaxSteps); err != nil {
		return Solution{}, err
	}
	residual, err := p.residual(l.last)
	solution := Solution{Y: l.Model.Y.View(l.last.X), G: l.last.F, Stalled: residual > l.tolerance}
	if initial > 0 {
		solution.Residual = residual / initial
	}
	return solution, err
}

// projectedCross is ∇²_xy g·v where y is constrained, and no linear system gives
// v. It is −λ/2·(∇_x g(z) − ∇_x g(y)) at the minimisers of g ± f/λ, for a large λ.
func (l *Solver) projectedCross(ctx context.Context, gradF, cross []float64) (solved bool, err error) {
	const shift = 1e-4 // of y's size
	if norm(gradF) == 0 {
		return true, nil
	}
	p := l.projected
	inverse := shift * (1e-2 + norm(l.last.X)) / (p.unit * norm(gradF))
	tolerance := max(min(l.tolerance, 1e-6*inverse*norm(gradF)), 1e-14*(1+norm(l.last.X))/p.unit)
	inX, inY := make([]float64, len(cross)), make([]float64, len(gradF))
	solved = true
	for _, weight := range []float64{inverse, -inverse} {
		p.evaluate = func(y []float64) (optimize.Location, error) {
			at, errG := l.locate(ctx, y)
			f, errF := l.mean(ctx, program.Upper, y, inY, nil)
			at.F += weight * f
			floats.AddScaled(at.Gradient, weight, inY)
			return at, errors.Join(errG, errF)
		}
		at, err := p.evaluate(l.last.X)
		if err == nil {
			at, err = p.descend(at, tolerance, l.Settings.MaxSteps)
		}
		if err == nil {
			_, err = l.mean(ctx, program.LowerInX, at.X, nil, inX)
		}
		if err != nil {
			return false, err
		}
		floats.AddScaled(cross, -0.5/weight, inX)
		residual, _ := p.residual(at) // The projection has just worked on this point.
		solved = solved && residual <= 100*tolerance
	}
	return solved, nil
}
