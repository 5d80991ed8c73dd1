package main

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/examples/internal/presets"
	"github.com/csbo/csbo/solvers"
)

// searches holds what -search found on the Tiny ImageNet features.
var searches = map[string]presets.Search{
	presets.Penalty:    {Iterations: 400, Centre: presets.Steps{Outer: 1600, Inner: 2}, Best: presets.Steps{Outer: 2, Inner: 1}},
	presets.RTMLMC:     {Iterations: 6400, Centre: presets.Steps{Outer: 200, Inner: 0.125}, Best: presets.Steps{Outer: 1, Inner: 4}},
	presets.Undamped:   {Iterations: 6400, Centre: presets.Steps{Outer: 100, Inner: 0.125}, Best: presets.Steps{Outer: 0.25, Inner: 2}},
	presets.Hessian:    {Iterations: 6400, Centre: presets.Steps{Outer: 200, Inner: 0.125}, Best: presets.Steps{Outer: 16, Inner: 0.125}},
	presets.DoubleLoop: {Iterations: 5000, Centre: presets.Steps{Outer: 200, Inner: 0.25}, Best: presets.Steps{Outer: 0.5, Inner: 4}},
	presets.Reduction:  {Iterations: 200, Centre: presets.Steps{Outer: 150, Inner: 2}, Best: presets.Steps{Outer: 0.25, Inner: 1}},
	presets.OneHot:     {Iterations: 2200, Centre: presets.Steps{Outer: 150, Inner: 1}, Best: presets.Steps{Outer: 0.5, Inner: 2}},
}

// paper is appendix B.9, with μ_g = 1000 divided out of the inner steps.
var paper = presets.Paper{
	Penalty:   presets.Printed{Outer: 25, Inner: 0.5, Iterations: 1500},
	RTMLMC:    presets.Printed{Outer: 1, Inner: 0.025, Iterations: 17000},
	Hessian:   presets.Printed{Outer: 0.5, Inner: 70, Iterations: 10000},
	Reduction: presets.Printed{Outer: 0.01, Inner: 0.1, Iterations: 3000},
	Contexts:  10, SeriesStep: 1e-3,
}

// defaults derives the scale of the steps from γ and the length of the rows,
// because a file's features are used unscaled.
func defaults(data *tasks, source *datasets.Table, gamma float64) (presets.Presets, error) {
	var squaredLength float64
	rows := append(data.known.training.Rows(), data.known.validation.Rows()...)
	for _, i := range rows {
		row := data.columns[0].Data[i*data.width():][:data.width()]
		squaredLength += floats.Dot(row, row) / float64(len(rows))
	}
	if !(squaredLength > 1e-100 && squaredLength < 1e100) {
		return presets.Presets{}, fmt.Errorf("%s: the rows of features have a typical length of %.3g: scale them to about 1", data.name, math.Sqrt(squaredLength))
	}
	// F's curvature in most directions is near the mean square of one feature. Beyond
	// the width at which the steps were searched for, their noise would outgrow that.
	const searchedWidth = 512
	outerUnit := min(float64(data.width())/searchedWidth, 1) / squaredLength
	return presets.Presets{
		// A row a adds at most ½‖a‖² to g's curvature.
		Least: gamma, Greatest: gamma + squaredLength/2, OuterUnit: outerUnit,
		Contexts: 10, Levels: solvers.RTMLMC{MaxLevel: 8, Threshold: 4},
		Table: source, Chebyshev: solvers.Chebyshev{Degree: 50, High: float64(max(source.Len()-1, 1))},
		Searches: searches, Paper: paper, AutoSteps: 1_500_000,
	}, nil
}
