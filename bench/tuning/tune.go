package main

import (
	"context"
	"errors"
	"math"

	"github.com/csbo/csbo/compare"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/report"
	"github.com/csbo/csbo/solvers"
)

// The knobs of Algorithm 1 or 2 that are searched, in that order. Only Algorithm 2 has the last two.
const (
	outer = iota
	lambda
	inner
	longest // 2ᴺ, the most inner steps
	damping
)

const (
	contexts, searchSeed = 8, 100
	// gradientsPerStep are ∇g at y, and ∇g and ∇f at z.
	gradientsPerStep = 3
	usualLevels      = 10
)

// tune searches for one knob at a time under a budget, which it raises until the best settings
// reach the target. Those are the ones with the least mean of the gap's logarithm along the way.
func (t *track) tune(ctx context.Context, multilevel bool, mostGradients float64) (solvers.Settings, error) {
	d, err := solvers.Diagnose(ctx, t.problem, t.source, solvers.Settings{Start: t.start})
	if err != nil {
		return solvers.Settings{}, err
	}
	// The inner step starts from the measured curvature.
	offset := 2 * d.GreatestCurvature / max(d.LeastCurvature, d.GreatestCurvature/1e3)
	search := compare.Search{Metric: "log_gap", Area: true, Widen: 4, Entry: func(k []float64) (compare.Entry, error) {
		s := solvers.Settings{Method: solvers.Penalty{Lambda0: k[lambda]}, OuterStep: solvers.InverseSqrt(10 * k[outer]),
			InnerStep: solvers.Harmonic(k[inner]*offset/d.GreatestCurvature, offset), Contexts: t.contexts()}
		if multilevel {
			levels := min(max(int(math.Round(math.Log2(k[longest]))), 1), 2*usualLevels)
			s.Method, s.OuterStep = solvers.RTMLMC{Lambda0: k[lambda], Damping: min(k[damping], 1), MaxLevel: levels}, solvers.Harmonic(400*k[outer], 400)
		}
		return compare.Entry{Settings: s}, nil
	}}
	factors := []float64{outer: 3, lambda: 9, inner: 3, longest: 8, damping: 9}
	if !multilevel {
		factors = factors[:longest]
	}
	best := compare.Winner{Point: []float64{outer: 0.03, lambda: 10, inner: 1, longest: 1 << usualLevels, damping: 1}}
	for budget := mostGradients / 64; ; budget *= 4 {
		for knob, factor := range factors {
			search.Grid = around(best.Point, knob, factor)
			winner, result, err := search.Run(ctx, t.problem, t.source, t.options(multilevel, budget))
			if err == nil {
				best = winner
			} else if result == nil {
				return solvers.Settings{}, err
			}
		}
		if best.Name == "" {
			return solvers.Settings{}, errors.New("every setting that was tried diverges")
		}
		best.Settings.Seed = searchSeed
		finished, err := t.race(ctx, best.Settings, budget)
		if err != nil || !math.IsInf(finished.gradients, 1) || budget >= mostGradients {
			return best.Settings, err
		}
	}
}

// around is the grid that moves one knob of a point up and down.
func around(point []float64, knob int, factor float64) (grid [][]float64) {
	for _, v := range point {
		grid = append(grid, []float64{v})
	}
	grid[knob] = []float64{point[knob] / factor, point[knob], point[knob] * factor}
	return grid
}

func (t *track) contexts() int {
	if t.source == nil {
		return 1
	}
	return contexts
}

// options give a run about that many gradients. Iteration k of Algorithm 1 has k steps, and one of Algorithm 2 costs about 2N.
func (t *track) options(multilevel bool, gradients float64) compare.Options {
	steps := gradients / float64(gradientsPerStep*t.contexts())
	iterations := math.Sqrt(2 * steps)
	if multilevel {
		iterations = steps / (2 * usualLevels)
	}
	return compare.Options{Iterations: int(iterations) + 1, Seeds: 1, FirstSeed: searchSeed, Start: t.start, Parallel: 1, Points: 10,
		Score: func(ctx context.Context, x model.Values) ([]report.Metric, error) {
			return []report.Metric{{Name: "log_gap", Value: math.Log(max(t.gap(ctx, x), t.left/2))}}, nil
		}}
}
