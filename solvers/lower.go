package solvers

import (
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/optimize"

	"github.com/csbo/csbo/internal/engine"
	"github.com/csbo/csbo/model"
)

// lowerLevel is one context with fixed data, on one goroutine.
type lowerLevel struct {
	models   *models
	settings LowerSettings

	*engine.Evaluator
	// samples holds the η to average over, unless there is only the evaluator's own.
	samples [][]float64
	// first and last are g and ∇_y g at the start and at the end of the solve.
	first, last optimize.Location
	// projected and tolerance are those of the last solve, if y is constrained.
	projected projectedSolve
	tolerance float64
}

func (l *lowerLevel) load(x, xi model.Values, samples []model.Values) error {
	m, err := l.models.get(model.Schema{Xi: engine.Fields(xi), Eta: engine.Fields(samples[0])})
	if err != nil {
		return err
	}
	if l.Evaluator == nil || l.Model != m {
		l.Evaluator = m.NewEvaluator()
	}
	l.Moved()
	l.samples = nil
	for _, eta := range samples {
		if err := m.Eta.Pack(l.Eta, eta); err != nil {
			return err
		}
		if len(samples) > 1 {
			l.samples = append(l.samples, slices.Clone(l.Eta))
		}
	}
	return errors.Join(m.X.Pack(l.X, x), m.Xi.Pack(l.Xi, xi))
}

// mean averages a query at y over the samples. Either gradient may be nil.
func (l *lowerLevel) mean(ctx context.Context, q engine.Query, y, gradY, gradX []float64) (value float64, err error) {
	copy(l.Y, y)
	clear(gradY)
	clear(gradX)
	count := max(len(l.samples), 1)
	weight := 1 / float64(count)
	for i := range count {
		if l.samples != nil {
			copy(l.Eta, l.samples[i])
		}
		if err := l.Run(q); err != nil {
			return 0, err
		}
		value += weight * *l.Value
		floats.AddScaled(gradY, weight, l.GradY[:len(gradY)])
		floats.AddScaled(gradX, weight, l.GradX[:len(gradX)])
	}
	return value, ctx.Err()
}

func (l *lowerLevel) locate(ctx context.Context, y []float64) (at optimize.Location, err error) {
	at = optimize.Location{X: y, Gradient: make([]float64, len(y))}
	at.F, err = l.mean(ctx, engine.Lower, y, at.Gradient, nil)
	return at, err
}

func (l *lowerLevel) solve(ctx context.Context) (_ Solution, err error) {
	if err := l.Run(engine.Start); err != nil {
		return Solution{}, err
	}
	constraint := l.Model.ConstraintY()
	if err := constraint.Project(l.Model.Y.View(l.GradY)); err != nil {
		return Solution{}, err
	}
	if l.first, err = l.locate(ctx, slices.Clone(l.GradY)); err != nil {
		return Solution{}, err
	}
	initial := norm(l.first.Gradient)
	if !(initial+math.Abs(l.first.F) <= math.MaxFloat64) {
		return Solution{}, errors.New("g or its gradient is not finite at y's start")
	}
	if constraint.Binds() {
		return l.solveProjected(ctx)
	}
	evaluate := func(y []float64) (optimize.Location, error) { return l.locate(ctx, y) }
	if l.last, err = descend(evaluate, l.first, l.settings.Tolerance*initial, l.settings.MaxSteps); err != nil {
		return Solution{}, err
	}

	solution := Solution{Y: l.Model.Y.View(l.last.X), G: l.last.F}
	if initial > 0 {
		solution.Residual = norm(l.last.Gradient) / initial
	}
	if solution.Residual > l.settings.Tolerance {
		solved, err := l.withinRounding(ctx)
		solution.Stalled = !solved
		return solution, err
	}
	return solution, nil
}

// withinRounding reports whether the gradient that is left would move y only in
// its last digits, as when y started at the answer. It measures the curvature
// over a much longer distance, so that a kink does not pass.
func (l *lowerLevel) withinRounding(ctx context.Context) (bool, error) {
	y, gradient := l.last.X, l.last.Gradient
	distance := 1e-6 * (1 + norm(y))
	nearby, err := l.locate(ctx, floats.AddScaledTo(make([]float64, len(y)), y, -distance/norm(gradient), gradient))
	return norm(gradient) <= 1e-6*floats.Distance(nearby.Gradient, gradient, 2), err
}

func norm(v []float64) float64 { return floats.Norm(v, 2) }
