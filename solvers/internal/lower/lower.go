// Package lower solves one context to a tolerance, and finds its hypergradient.
package lower

import (
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/optimize"

	"github.com/csbo/csbo/internal/layout"
	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/model"
)

// Settings converts from solvers.LowerSettings, with its defaults filled in.
type Settings struct {
	Tolerance float64
	MaxSteps  int
}

// Solution converts to solvers.Solution.
type Solution struct {
	Y           model.Values
	G, Residual float64
	Stalled     bool
}

// Models compiles a problem once for each shape of data.
type Models struct {
	Problem model.Problem
	Options program.Options
	cache   program.Cache[*program.Model]
}

// Get returns the model for a schema.
func (m *Models) Get(schema model.Schema) (*program.Model, error) {
	return m.cache.Get(func() (*program.Model, error) { return program.NewModel(m.Problem, schema, m.Options) }, schema.Xi, schema.Eta)
}

// Solver holds one context with fixed data, on one goroutine.
type Solver struct {
	Models   *Models
	Settings Settings

	*program.Evaluator
	// samples holds the η to average over, unless there is only the evaluator's own.
	samples [][]float64
	// first and last are g and ∇_y g at the start and at the end of the solve.
	first, last optimize.Location
	// projected and tolerance are those of the last solve, if y is constrained.
	projected projectedSolve
	tolerance float64
}

// Load takes a context, whose g is the mean over the samples.
func (l *Solver) Load(x, xi model.Values, samples []model.Values) error {
	m, err := l.Models.Get(model.Schema{Xi: layout.Fields(xi), Eta: layout.Fields(samples[0])})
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
func (l *Solver) mean(ctx context.Context, q program.Query, y, gradY, gradX []float64) (value float64, err error) {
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

func (l *Solver) locate(ctx context.Context, y []float64) (at optimize.Location, err error) {
	at = optimize.Location{X: y, Gradient: make([]float64, len(y))}
	at.F, err = l.mean(ctx, program.Lower, y, at.Gradient, nil)
	return at, err
}

// Solve minimises g from y's start.
func (l *Solver) Solve(ctx context.Context) (_ Solution, err error) {
	if err := l.Run(program.StartY); err != nil {
		return Solution{}, err
	}
	constraint := l.Model.SetY()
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
	if l.last, err = descend(evaluate, l.first, l.Settings.Tolerance*initial, l.Settings.MaxSteps); err != nil {
		return Solution{}, err
	}

	solution := Solution{Y: l.Model.Y.View(l.last.X), G: l.last.F}
	if initial > 0 {
		solution.Residual = norm(l.last.Gradient) / initial
	}
	if solution.Residual > l.Settings.Tolerance {
		solved, err := l.withinRounding(ctx)
		solution.Stalled = !solved
		return solution, err
	}
	return solution, nil
}

// withinRounding reports whether the gradient that is left would move y only in
// its last digits, as when y started at the answer. It measures the curvature
// over a much longer distance, so that a kink does not pass.
func (l *Solver) withinRounding(ctx context.Context) (bool, error) {
	y, gradient := l.last.X, l.last.Gradient
	distance := 1e-6 * (1 + norm(y))
	nearby, err := l.locate(ctx, floats.AddScaledTo(make([]float64, len(y)), y, -distance/norm(gradient), gradient))
	return norm(gradient) <= 1e-6*floats.Distance(nearby.Gradient, gradient, 2), err
}

func norm(v []float64) float64 { return floats.Norm(v, 2) }
