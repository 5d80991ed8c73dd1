package main

import (
	"context"
	"errors"
	"math"
	"time"

	"gonum.org/v1/gonum/optimize"

	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/solvers"
)

// track is a contest made ready: every run starts from one x.
type track struct {
	contest
	problem   model.Problem
	source    model.Source
	start     model.Values
	yardstick *solvers.Yardstick
	initial   float64
}

func newTrack(ctx context.Context, c contest) (t *track, err error) {
	t = &track{contest: c}
	if t.problem, t.source, err = c.build(); err != nil {
		return nil, err
	}
	if t.start, err = solvers.InitialX(t.problem, 1); err != nil {
		return nil, err
	}
	settings := solvers.YardstickSettings{Lower: solvers.LowerSettings{Tolerance: 1e-6, MaxSteps: 100}, Workers: 1}
	if c.exact == nil {
		if t.optimum, err = t.minimise(ctx, settings); err != nil {
			return nil, err
		}
	}
	settings.SkipGradient = true
	if t.yardstick, err = solvers.NewYardstick(t.problem, t.source, settings); err != nil {
		return nil, err
	}
	t.initial, err = t.objective(ctx, t.start)
	return t, err
}

// minimise takes for F* the least F that L-BFGS meets, on exact gradients over all the data.
func (t *track) minimise(ctx context.Context, settings solvers.YardstickSettings) (least float64, failure error) {
	yardstick, err := solvers.NewYardstick(t.problem, t.source, settings)
	if err != nil {
		return 0, err
	}
	x, least := t.start.Clone(), math.Inf(1)
	var score solvers.Score
	// Its line search gives up on a kink, and the least so far then stands.
	_, _ = optimize.Minimize(optimize.Problem{
		Func: func(flat []float64) float64 {
			for _, tensor := range x {
				flat = flat[copy(tensor.Data, flat):]
			}
			if score, failure = yardstick.Score(ctx, x); failure != nil {
				return math.Inf(1)
			}
			least = min(least, score.Objective)
			return score.Objective
		},
		Grad: func(gradient, _ []float64) { copy(gradient, flatten(score.Gradient)) },
	}, flatten(t.start), &optimize.Settings{FuncEvaluations: 150}, &optimize.LBFGS{})
	if math.IsInf(least, 1) {
		return 0, failure
	}
	return least, nil
}

func flatten(values model.Values) (flat []float64) {
	for _, t := range values {
		flat = append(flat, t.Data...)
	}
	return flat
}

func (t *track) objective(ctx context.Context, x model.Values) (float64, error) {
	if t.exact != nil {
		f, _ := t.exact(x[0].Data)
		return f, nil
	}
	score, err := t.yardstick.Score(ctx, x)
	return score.Objective, err
}

// gap is the share of F(x₀) − F* that is left. An x that cannot be scored is as bad as can be.
func (t *track) gap(ctx context.Context, x model.Values) float64 {
	f, err := t.objective(ctx, x)
	if err != nil || math.IsNaN(f) {
		return math.Inf(1)
	}
	return (f - t.optimum) / (t.initial - t.optimum)
}

// finish is the work that a run took to reach the target, or else infinite, with the gap that it left.
type finish struct{ gradients, seconds, gap float64 }

func unfinished(gap float64) finish { return finish{math.Inf(1), math.Inf(1), gap} }

func gradients(c solvers.Counts) float64 { return float64(c.GradXF + c.GradXG + c.GradYF + c.GradYG) }

// race scores x whenever the work has grown by a fifth. The target counts as
// reached once it holds at three scores in a row, so that noise cannot win.
func (t *track) race(ctx context.Context, settings solvers.Settings, mostGradients float64) (finish, error) {
	const growth, confirmations = 1.2, 3
	first, held, next := unfinished(1), 0, 1000.0
	settings.Start, settings.Time, settings.Workers = t.start, time.Hour, 1
	settings.Callback = func(p solvers.Progress) error {
		work := gradients(p.Counts)
		if work < next {
			return nil
		}
		gap := t.gap(ctx, p.X)
		if next, held = growth*work, held+1; !(gap <= t.left) {
			first, held = unfinished(gap), 0
		} else if held == 1 {
			first = finish{work, p.Elapsed.Seconds(), gap}
		}
		if held == confirmations || held == 0 && (work > mostGradients || gap > 100) {
			return solvers.ErrStop
		}
		return nil
	}
	result, err := solvers.Minimize(ctx, t.problem, t.source, settings)
	if result.Status == solvers.Converged || result.Status == solvers.Stuck { // It ended between two scores.
		next = 0
		_ = settings.Callback(solvers.Progress{Counts: result.Counts, Elapsed: result.Elapsed, X: result.X})
	}
	if errors.As(err, new(*solvers.DivergenceError)) {
		return unfinished(math.Inf(1)), nil
	}
	return first, err
}
