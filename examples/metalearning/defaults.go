package main

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/solvers"
)

// defaults derives each method's step sizes from γ and the length of the rows,
// because a file's features are used unscaled.
func defaults(data *tasks, gamma float64) (map[string]solvers.Settings, error) {
	training, validation := data.training.features, data.validation.features
	squaredLength := (floats.Dot(training, training) + floats.Dot(validation, validation)) / float64(data.training.len()+data.validation.len())
	if !(squaredLength > 1e-100 && squaredLength < 1e100) {
		return nil, fmt.Errorf("%s: the rows of features have a typical length of %.3g: scale them to about 1", data.name, math.Sqrt(squaredLength))
	}

	// A row a adds at most ½‖a‖² to g's least curvature, which is γ.
	curvature := gamma + squaredLength/2
	inner := solvers.Harmonic(1/gamma, curvature/gamma)
	// F's curvature grows with ‖a‖² too. The outer steps fall, so that their noise does not hold the stationarity up.
	const halvedAfter = 400
	return map[string]solvers.Settings{
		"penalty": {
			Method: solvers.Penalty{}, Iterations: 500, Contexts: 10,
			InnerStep: inner, OuterStep: solvers.InverseSqrt(80 / squaredLength),
		},
		"rtmlmc": {
			Method: solvers.RTMLMC{MaxLevel: 10, Threshold: 6}, Iterations: 8000, Contexts: 10,
			InnerStep: inner, OuterStep: solvers.Harmonic(6/squaredLength*halvedAfter, halvedAfter),
		},
	}, nil
}
