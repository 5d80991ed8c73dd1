package main

import "github.com/csbo/csbo/solvers"

func defaults(gamma float64) map[string]solvers.Settings {
	// Away from kinks, g's curvature in y is near 2γ₁.
	inner := solvers.Harmonic(0.4/(2*gamma), 1)
	// A deep level weighs a jump across a ReLU's kink by 2ⁿλ, and one such step
	// can saturate the output's sigmoid for good. So the levels are few, and damped early.
	shallow := solvers.RTMLMC{MaxLevel: 6, Threshold: 3}
	return map[string]solvers.Settings{
		"penalty": {Method: solvers.Penalty{}, Iterations: 900, Contexts: 8, InnerStep: inner, OuterStep: solvers.InverseSqrt(0.06)},
		"rtmlmc":  {Method: shallow, Iterations: 4000, Contexts: 16, InnerStep: inner, OuterStep: solvers.InverseSqrt(0.04)},
	}
}
