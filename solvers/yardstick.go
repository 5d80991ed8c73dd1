package solvers

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"runtime"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/autodiff"
	"github.com/csbo/csbo/internal/draw"
	"github.com/csbo/csbo/internal/layout"
	"github.com/csbo/csbo/internal/parallel"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/solvers/internal/lower"
)

// Metric measures one context at its solved y. The context is its index in a
// finite source. A metric is called from several goroutines at once, and must
// not modify its arguments.
type Metric func(context int, x, y, eta, xi model.Values) (float64, error)

// GraphMetric makes a metric of a scalar written as f and g are.
func GraphMetric(build model.Func) Metric {
	function := autodiff.NewFunction(build)
	return func(_ int, x, y, eta, xi model.Values) (float64, error) {
		value, err := function.Eval(x, y, eta, xi)
		if err != nil {
			return 0, err
		}
		if len(value.Data) != 1 {
			return 0, fmt.Errorf("it has shape %v, but must be a scalar", value.Shape)
		}
		return value.Data[0], nil
	}
}

// YardstickSettings configures a [Yardstick].
type YardstickSettings struct {
	// Lower also bounds the conjugate gradients behind ∇F.
	Lower LowerSettings
	// Metrics are averaged over contexts, as f is.
	Metrics map[string]Metric
	// SkipGradient leaves ∇F out, which saves about half of the time.
	SkipGradient bool

	// For a source that is not [model.Finite], Seed fixes a number of Contexts
	// with a number of Samples each, both 128 by default.
	Contexts, Samples int
	Seed              uint64

	// Workers is GOMAXPROCS by default. It never changes the result.
	Workers int
}

// Score is the quality of one x.
type Score struct {
	// Objective is F(x), Gradient is ∇F(x), and Stationarity is its norm. With
	// SkipGradient they are F(x), nil and NaN.
	Objective, Stationarity float64
	Gradient                model.Values
	Metrics                 map[string]float64

	// Stalled counts the lower solves, out of Contexts, that missed their
	// tolerance. WorstResidual is the largest [Solution.Residual].
	Contexts, Stalled int
	WorstResidual     float64
	// Sampled says that the score is that of a fixed sample of the source.
	Sampled bool
	// Approximate says that the gradient may be far off, because a lower solve
	// or the conjugate gradients stalled.
	Approximate bool
}

// Yardstick scores any x the same way, whichever method found it: it solves
// every context's lower level to a tolerance, on the compiled engine. Called
// from a callback, its time is not counted as the solver's. It is safe for concurrent use.
//
// Where the graph proves g strongly convex, so that y* cannot depend on where its solve
// starts, each score starts from the last one's solutions. Scores then agree to the tolerance
// whatever came before. In a [Monitor] they always start afresh, and repeat bit for bit.
type Yardstick struct {
	settings YardstickSettings
	compiler *lower.Compiler
	starts   *lower.Starts
	layout   layout.Layout
	data     lower.Dataset
	metrics  []string
}

// NewYardstick checks a problem against its source, which may be nil if it has no data.
func NewYardstick(problem model.Problem, source model.Source, settings YardstickSettings) (*Yardstick, error) {
	if min(settings.Contexts, settings.Samples, settings.Workers) < 0 {
		return nil, fmt.Errorf("invalid setting: Contexts (%d), Samples (%d) and Workers (%d) cannot be negative",
			settings.Contexts, settings.Samples, settings.Workers)
	}
	var err error
	if settings.Lower, err = settings.Lower.resolved(); err != nil {
		return nil, err
	}
	source, schema, err := draw.Open(source)
	if err != nil {
		return nil, err
	}
	const defaultCount = 128
	settings.Contexts, settings.Samples = cmp.Or(settings.Contexts, defaultCount), cmp.Or(settings.Samples, defaultCount)
	settings.Metrics = maps.Clone(settings.Metrics)
	y := &Yardstick{settings: settings, compiler: &lower.Compiler{Problem: problem, Purpose: lower.Scoring}, metrics: slices.Sorted(maps.Keys(settings.Metrics))}
	m, err := y.compiler.Model(schema)
	if err != nil {
		return nil, err
	}
	y.layout = m.X
	if _, finite := source.(model.Finite); !finite {
		if err := m.CheckSamples(settings.Contexts, settings.Samples, cmp.Or(settings.Workers, runtime.GOMAXPROCS(0))); err != nil {
			return nil, err
		}
	}
	if y.data, err = lower.NewDataset(source, m.Signature, settings.Contexts, settings.Samples, settings.Seed); err != nil {
		return nil, err
	}
	y.starts = lower.NewStarts(m, len(y.data.Weights))
	return y, nil
}

// A context's term of the sum is its gradient, these numbers, and its metrics.
const (
	objectiveAt = iota
	stalledAt
	inexactAt
	metricsAt
)

// Score measures x.
func (y *Yardstick) Score(ctx context.Context, x model.Values) (Score, error) {
	if err := y.layout.Pack(y.layout.New(), x); err != nil {
		return Score{}, err
	}
	count, size := len(y.data.Weights), y.layout.Size
	starts, release := y.starts.Borrow(ctx, x)
	defer release()
	scorers := make([]scorer, min(cmp.Or(y.settings.Workers, runtime.GOMAXPROCS(0)), count))
	for w := range scorers {
		scorers[w] = scorer{Yardstick: y, starts: starts, term: make([]float64, size+metricsAt+len(y.metrics))}
	}
	sum, err := parallel.NewSum(count, len(scorers[0].term), len(scorers)).Run(func(w, i, _ int) ([]float64, error) {
		if err := scorers[w].score(ctx, x, i); err != nil {
			return nil, fmt.Errorf("scoring context %d: %w", i, err)
		}
		return scorers[w].term, nil
	})
	if err != nil {
		return Score{}, err
	}

	gradient, totals := sum[:size], sum[size:]
	score := Score{
		Objective: totals[objectiveAt], Stationarity: math.NaN(), Metrics: map[string]float64{},
		Contexts: count, Stalled: int(totals[stalledAt]), Sampled: y.data.Sampled, Approximate: totals[inexactAt] > 0,
	}
	if !y.settings.SkipGradient {
		score.Gradient, score.Stationarity = y.layout.View(gradient), floats.Norm(gradient, 2)
	}
	for i, name := range y.metrics {
		score.Metrics[name] = totals[metricsAt+i]
	}
	for w := range scorers {
		score.WorstResidual = max(score.WorstResidual, scorers[w].worstResidual)
	}
	return score, nil
}
