package main

import (
	"context"
	"math"
	"time"

	"github.com/csbo/csbo/autodiff"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/solvers"
)

const rate = 2e-3

// train takes a step of Adam for each episode, at a rate that is steady for half of the time and then falls to 0.
// A schedule may not read the clock, so the first half tells the second how many iterations it has.
func train(ctx context.Context, problem model.Problem, episodes model.Source, budget time.Duration, seed uint64) (solvers.Result, error) {
	settings := solvers.Settings{
		Method:    solvers.Auto{Way: solvers.Exact, LastIterate: true},
		Optimiser: solvers.Adam{}, OuterStep: solvers.Constant(rate), Contexts: 1,
		Time: (budget + 1) / 2, Seed: seed,
	}
	first, err := solvers.Minimize(ctx, problem, episodes, settings)
	if err != nil || first.Iterations == 0 {
		return first, err
	}

	settings.Start, settings.Seed = first.X, ^seed
	settings.OuterStep = func(k int) float64 { return rate * max(1-float64(k)/float64(first.Iterations), 0.01) }
	both, err := solvers.Minimize(ctx, problem, episodes, settings)
	both.Counts.Contexts += first.Counts.Contexts
	both.Elapsed += first.Elapsed
	return both, err
}

// testError fits a head to each run, and returns the share of images that they get wrong.
func testError(ctx context.Context, problem model.Problem, x model.Values, runs []model.Values) (float64, error) {
	adapter, err := solvers.NewAdapter(problem, solvers.LowerSettings{})
	if err != nil {
		return 0, err
	}
	measure, sum := autodiff.NewFunction(errorRate), 0.0
	for _, run := range runs {
		solution, err := adapter.Adapt(ctx, x, nil, run)
		if err != nil {
			return 0, err
		}
		wrong, err := measure.Eval(x, solution.Y, run, nil)
		if err != nil {
			return 0, err
		}
		sum += wrong.Data[0]
	}
	return math.Round(1e9*sum/float64(len(runs))) / 1e9, nil // so that 80 of 400 prints as 0.2
}
