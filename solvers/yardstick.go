package solvers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"runtime"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/csbo/csbo/autodiff"
	"github.com/csbo/csbo/internal/draw"
	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/internal/protect"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/solvers/internal/batch"
	"github.com/csbo/csbo/solvers/internal/contexts"
	"github.com/csbo/csbo/solvers/internal/lower"
	"github.com/csbo/csbo/solvers/internal/outer"
)

// Metric measures one context at its solved y. The context is its index in a
// table, or else the number of its draw. A metric is called from several goroutines at once, and must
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

	// For a score that is [Score.Sampled], Seed fixes a number of Contexts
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
	// Violation is the most by which x breaks any of the problem's Require, in any of these contexts or on their mean.
	Violation float64

	// Stalled counts the lower solves, out of Contexts, that missed their
	// tolerance. WorstResidual is the largest [Solution.Residual].
	Contexts, Stalled int
	WorstResidual     float64
	// Sampled says that the score is that of a fixed sample of the source: one that is not [model.Finite], or
	// whose rows f or g couples. StandardError is then that of Objective, over the contexts, and otherwise 0.
	Sampled       bool
	StandardError float64
	// Approximate says that the gradient may be far off, because y* or the
	// solution of the gradient's linear system was not found.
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
	model    *program.Model
	source   model.Source
	data     *contexts.Data
	batch    contexts.Batch
	starts   *contexts.Starts
	metrics  []string
	// idle holds the scorers that no score is using.
	idle sync.Pool
}

// scorer is the memory of one score at a time.
type scorer struct {
	batch.Setup
	sum *contexts.Sum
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
	settings.Workers = cmp.Or(settings.Workers, runtime.GOMAXPROCS(0))
	y := &Yardstick{settings: settings, source: source, metrics: slices.Sorted(maps.Keys(settings.Metrics))}
	if y.model, err = program.NewModel(problem, schema, program.Options{}); err != nil {
		return nil, err
	}
	if y.data, err = contexts.Open(y.model, source, lower.Scoring); err != nil {
		return nil, err
	}
	y.batch = contexts.Batch{Count: settings.Contexts, Samples: settings.Samples, Stream: draw.ForYardstick, Goal: settings.Lower.goal(), SkipGradient: settings.SkipGradient}
	if y.data.Weights != nil {
		y.batch.Listed = y.data.Weighted()
		y.batch.Count = len(y.batch.Listed)
	} else if err := y.model.CheckSamples(settings.Contexts, settings.Samples, settings.Workers); err != nil {
		return nil, err
	}
	y.starts = contexts.NewStarts(y.model, y.batch.Count)
	return y, nil
}

// Score measures x.
func (y *Yardstick) Score(ctx context.Context, x model.Values) (Score, error) {
	s, ok := y.idle.Get().(*scorer)
	if !ok {
		halt := &outer.Halt{}
		s = &scorer{Setup: batch.Setup{Model: y.model, Source: y.source, X: y.model.X.New(), Seed: y.settings.Seed,
			Workers: y.settings.Workers, Halt: halt, Ranks: batch.NewRanks(nil, halt)}}
		s.sum = contexts.NewSum(&s.Setup, y.data, contexts.Extras{})
	}
	defer y.idle.Put(s)
	if err := errors.Join(ctx.Err(), y.model.X.Pack(s.X, x)); err != nil {
		return Score{}, err
	}
	defer s.Halt.With(ctx)()

	// Each context has its f, its residual, its violation and its metrics.
	b, columns := y.batch, make([][]float64, 3+len(y.metrics))
	for i := range columns {
		columns[i] = make([]float64, b.Count)
	}
	b.Visit = func(c contexts.Solved) error {
		columns[0][c.Index], columns[1][c.Index] = c.F, c.Solver.Outcome().Residual
		columns[2][c.Index] = y.model.Violation(c.Levels, false)
		return y.measure(c, x, columns[3:])
	}
	defer y.starts.Lend(ctx, s.X, &b)()
	e, err := s.sum.Evaluate(b, new(program.Work))
	if errors.Is(err, program.ErrHalted) {
		return Score{}, ctx.Err()
	} else if err != nil {
		return Score{}, fmt.Errorf("scoring %w", err)
	}
	return y.newScore(e, columns), nil
}

// measure enters the mean of each metric over a context's samples.
func (y *Yardstick) measure(c contexts.Solved, x model.Values, columns [][]float64) error {
	if len(y.metrics) == 0 {
		return nil
	}
	xi, samples, err := c.Data()
	if err != nil {
		return err
	}
	solution := c.Solver.Solution()
	for i, name := range y.metrics {
		for _, eta := range samples {
			err := protect.Call(func() error {
				value, err := y.settings.Metrics[name](c.ID(), x, solution, eta, xi)
				columns[i][c.Index] += value / float64(len(samples))
				return err
			})
			if err != nil {
				return fmt.Errorf("metric %q: %w", name, err)
			}
		}
	}
	return nil
}

func (y *Yardstick) newScore(e contexts.Evaluation, columns [][]float64) Score {
	score := Score{Objective: e.F, Stationarity: math.NaN(), Metrics: map[string]float64{}, Contexts: max(e.Contexts, len(y.data.Weights)),
		Stalled: e.Stalled, WorstResidual: floats.Max(columns[1]), Sampled: y.batch.Listed == nil, Approximate: e.Approximate > 0}
	score.Violation = max(floats.Max(columns[2]), y.model.Violation(e.Levels, true))
	if !y.settings.SkipGradient {
		score.Gradient, score.Stationarity = y.model.X.View(slices.Clone(e.Gradient)), floats.Norm(e.Gradient, 2)
	}
	if score.Sampled {
		score.StandardError = stat.StdErr(stat.StdDev(columns[0], nil), float64(e.Contexts))
	}
	var weights []float64
	for _, id := range y.batch.Listed {
		weights = append(weights, y.data.Weights[id])
	}
	for i, name := range y.metrics {
		score.Metrics[name] = stat.Mean(columns[3+i], weights)
	}
	return score
}
