package main

import (
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/lineup"
	"github.com/csbo/csbo/internal/testcases"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/report"
	"github.com/csbo/csbo/solvers"
)

// method has the settings that its theorem prescribes for K iterations, with every constant at 1 or at its default.
type method struct {
	name, bound string
	// The budgets are first, first·growth, first·growth², and so on.
	first, growth int
	settings      func(k float64) solvers.Settings
}

var methods = []method{
	{lineup.Penalty, "Theorem 3.1: 8", 128, 2, func(float64) solvers.Settings {
		return solvers.Settings{Method: solvers.Penalty{}, OuterStep: solvers.InverseSqrt(1)}
	}},
	// K = ε⁻⁶, α = ε⁴ and N = 4 log₂(1/ε).
	{lineup.RTMLMC, "Theorem 3.4: 6", 256, 4, func(k float64) solvers.Settings {
		return solvers.Settings{Method: solvers.RTMLMC{MaxLevel: int(math.Round(math.Log2(k) * 2 / 3))}, OuterStep: solvers.Constant(math.Pow(k, -2.0/3))}
	}},
	// K = ε⁻⁴, α = ε², and both depths grow as log(1/ε). Its inner steps are those of the other two.
	{lineup.Hessian, "Hu et al.: 4", 256, 4, func(k float64) solvers.Settings {
		depth := int(math.Round(math.Log2(k)))
		return solvers.Settings{Method: solvers.Hessian{Epochs: depth / 2, Terms: depth},
			OuterStep: solvers.Constant(1 / math.Sqrt(k)), InnerStep: solvers.Harmonic(1, 10)}
	}},
	{lineup.Auto, "no bound", 64, 2, func(float64) solvers.Settings { return solvers.Settings{} }},
}

// measureComplexity charts the gradients that each method takes against 1/ε. The theorems'
// ε² is the mean of ‖∇F‖² over a run's iterates, and a user's is that of the x returned.
func measureComplexity(ctx context.Context, e effort) (report.Figure, error) {
	charts := []report.Chart{{Title: "gradients, for ε over the whole run", Log: true}, {Title: "gradients, for ε at the last x", Log: true}}
	for _, m := range methods {
		var overRun, atEnd []report.Spread
		for i, iterations := 0, m.first; i < e.budgets; i, iterations = i+1, iterations*m.growth {
			mean, err := m.meanOutcome(ctx, iterations, e.seeds)
			if err != nil {
				return report.Figure{}, fmt.Errorf("%s, %d iterations: %w", m.name, iterations, err)
			}
			overRun = append(overRun, report.Spread{Work: 1 / math.Sqrt(mean.overRun), Mean: mean.gradients})
			atEnd = append(atEnd, report.Spread{Work: 1 / math.Sqrt(mean.atEnd), Mean: mean.gradients})
		}
		label := fmt.Sprintf("%s: slopes %.1f and %.1f (%s)", m.name, exponent(overRun), exponent(atEnd), m.bound)
		for i, points := range [][]report.Spread{overRun, atEnd} {
			charts[i].Bands = append(charts[i].Bands, report.Band{Label: label, Style: lineup.Style(m.name), Points: points})
		}
	}
	return report.Figure{Charts: charts, LogWork: true, WorkLabel: "1/ε",
		Caption: fmt.Sprintf("Each point is one budget on %d seeds. A Hessian-vector product counts as a gradient.", e.seeds)}, nil
}

// exponent is the p of gradients ∝ ε⁻ᵖ. The noise is in ε, so that is the variable which is fitted.
func exponent(points []report.Spread) float64 {
	swapped := make([]report.Spread, len(points))
	for i, p := range points {
		swapped[i] = report.Spread{Work: p.Mean, Mean: p.Work}
	}
	return 1 / slope(swapped, math.Log2)
}

// outcome is a run's work, and its two kinds of ε².
type outcome struct{ gradients, overRun, atEnd float64 }

func (m method) meanOutcome(ctx context.Context, iterations, seeds int) (mean outcome, err error) {
	outcomes := make([]outcome, seeds)
	err = inParallel(seeds, func(i int) (err error) {
		outcomes[i], err = m.solve(ctx, iterations, uint64(i+1))
		return err
	})
	for _, o := range outcomes {
		share := 1 / float64(seeds)
		mean = outcome{mean.gradients + share*o.gradients, mean.overRun + share*o.overRun, mean.atEnd + share*o.atEnd}
	}
	return mean, err
}

func (m method) solve(ctx context.Context, iterations int, seed uint64) (o outcome, err error) {
	settings := m.settings(float64(iterations))
	settings.Iterations, settings.Seed, settings.Workers = iterations, seed, 1
	settings.Callback = func(p solvers.Progress) error {
		_, gradient := data.Exact(p.X[0].Data)
		o.atEnd = floats.Dot(gradient, gradient)
		o.overRun += o.atEnd / float64(iterations)
		return nil
	}
	// The theorems assume a bounded curvature, and g's grows as exp(x). The minimiser is well inside this box.
	problem := testcases.Shrinkage()
	problem.X[0].Within = model.Box(-2.5, 2.5)
	result, err := solvers.Minimize(ctx, problem, data.Source(), settings)
	c := result.Counts
	o.gradients = float64(c.GradXF + c.GradYF + c.GradXG + c.GradYG + c.HessYY + c.HessXY)
	return o, err
}
