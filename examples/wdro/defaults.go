package main

import (
	"slices"

	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/examples/internal/presets"
	"github.com/csbo/csbo/solvers"
)

// paperGamma is the paper's γ₁.
const paperGamma = 10

// searches holds what -search found on the generated data.
var searches = map[string]presets.Search{
	presets.Penalty:    {Iterations: 450, Centre: presets.Steps{Outer: 0.25, Inner: 2}, Best: presets.Steps{Outer: 0.5, Inner: 1}},
	presets.RTMLMC:     {Iterations: 9000, Centre: presets.Steps{Outer: 0.008, Inner: 0.125}, Best: presets.Steps{Outer: 1, Inner: 1}},
	presets.Hessian:    {Iterations: 9000, Centre: presets.Steps{Outer: 0.005, Inner: 0.25}, Best: presets.Steps{Outer: 2, Inner: 0.5}},
	presets.DoubleLoop: {Iterations: 12500, Centre: presets.Steps{Outer: 0.0125, Inner: 2}, Best: presets.Steps{Outer: 1, Inner: 0.25}},
	presets.Reduction:  {Iterations: 1600, Centre: presets.Steps{Outer: 0.03, Inner: 0.25}, Best: presets.Steps{Outer: 0.5, Inner: 2}},
	presets.OneHot:     {Iterations: 10000, Centre: presets.Steps{Outer: 0.00625, Inner: 0.5}, Best: presets.Steps{Outer: 1, Inner: 1}},
}

// paper is appendix B.10, with μ_g = 1000 divided out of the inner steps.
var paper = presets.Paper{
	Penalty:   presets.Printed{Outer: 0.5, Inner: 0.005, Iterations: 100},
	RTMLMC:    presets.Printed{Outer: 0.5, Inner: 0.001, Iterations: 1000},
	Hessian:   presets.Printed{Outer: 1e-5, Inner: 5e-5, Iterations: 1000},
	Reduction: presets.Printed{Outer: 0.01, Inner: 0.01, Iterations: 300},
	Contexts:  1, SeriesStep: 1e-4,
}

// defaults is for an adversary who pays price·‖y − y₀‖².
func defaults(data *demandData, source *datasets.Table, price float64) presets.Presets {
	numbers := data.training.contexts.Data
	chebyshev := solvers.Chebyshev{Degree: 5, Low: min(slices.Min(numbers), 0), High: max(slices.Max(numbers), 1)}
	return presets.Presets{
		// Away from kinks, g's curvature is near twice the price.
		Least: 2 * price, Greatest: 4 * price, OuterUnit: 1, Contexts: 16,
		// A deep level weighs a jump across a ReLU's kink by 2ⁿλ, and one such step
		// can saturate the output's sigmoid for good. So the levels are few, and damped early.
		Levels: solvers.RTMLMC{MaxLevel: 6, Threshold: 3},
		Table:  source, Chebyshev: presets.Only{Name: "context", Basis: chebyshev},
		Searches: searches, Paper: paper, AutoSteps: 1_000_000,
	}
}
