package main

import (
	"context"
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/lineup"
	"github.com/csbo/csbo/internal/testcases"
	"github.com/csbo/csbo/report"
	"github.com/csbo/csbo/solvers"
)

var maxLevels = []int{2, 4, 6, 8, 10, 12, 14}

// shallow counts the first levels, whose inner loops end far from y*. The bounds are for large N, so the fits leave them out.
const shallow = 3

// measureEstimator charts the bias and the variance of Algorithm 2's estimate at x = 0, against N.
func measureEstimator(ctx context.Context, e effort) (report.Figure, error) {
	biases, variances := make([]report.Spread, len(maxLevels)), make([]report.Spread, len(maxLevels))
	err := inParallel(len(maxLevels), func(i int) (err error) {
		biases[i], variances[i], err = moments(ctx, solvers.RTMLMC{MaxLevel: maxLevels[i]}, e.draws)
		return err
	})
	return report.Figure{
		Charts:    []report.Chart{chartAgainstBound("bias", biases, -0.25), chartAgainstBound("variance", variances, 0.5)},
		WorkLabel: "N, the deepest level",
		Caption:   fmt.Sprintf("%d estimates at each N, shaded one standard error. Slopes are of log2, from N = %d on.", e.draws, maxLevels[shallow]),
	}, err
}

// chartAgainstBound draws 2^(rate·N) through the first fitted point, since the paper gives no constants.
func chartAgainstBound(name string, points []report.Spread, rate float64) report.Chart {
	const bound = "The paper's bound"
	first, last := points[shallow], points[len(points)-1]
	fitted := slope(points[shallow:], func(n float64) float64 { return n })
	return report.Chart{Title: fmt.Sprintf("%s: slope %.2f, bound %g", name, fitted, rate), Log: true, Bands: []report.Band{
		{Label: "Algorithm 2's estimate", Style: lineup.Style(lineup.RTMLMC), Points: points},
		{Label: bound, Style: lineup.Style(bound), Points: []report.Spread{
			{Work: first.Work, Mean: first.Mean}, {Work: last.Work, Mean: first.Mean * math.Exp2(rate*(last.Work-first.Work))}}},
	}}
}

// moments returns ‖E u − ∇F‖ and E‖u − E u‖² for an estimate u of one context, each with its standard error.
func moments(ctx context.Context, method solvers.RTMLMC, draws int) (bias, variance report.Spread, err error) {
	problem := testcases.Shrinkage()
	x, err := solvers.InitialX(problem, 0)
	if err != nil {
		return bias, variance, err
	}
	estimator, err := solvers.NewEstimator(problem, data.Source(), solvers.Settings{Method: method, Workers: 1})
	if err != nil {
		return bias, variance, err
	}
	_, exact := data.Exact(x[0].Data)
	count, meanError, second, fourth := float64(draws), make([]float64, len(exact)), 0.0, 0.0
	for k := range draws {
		estimate, err := estimator.Estimate(ctx, x, k+1)
		if err != nil {
			return bias, variance, err
		}
		miss := estimate.Gradient[0].Data
		floats.Sub(miss, exact)
		floats.AddScaled(meanError, 1/count, miss)
		square := floats.Dot(miss, miss)
		second, fourth = second+square/count, fourth+square*square/count
	}
	n, length := float64(method.MaxLevel), floats.Norm(meanError, 2)
	variance = report.Spread{Work: n, Mean: second - length*length, Deviation: math.Sqrt((fourth - second*second) / count)}
	return report.Spread{Work: n, Mean: length, Deviation: math.Sqrt(variance.Mean / count)}, variance, nil
}
