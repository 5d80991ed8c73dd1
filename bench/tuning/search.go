package main

import (
	"context"
	"math"

	"github.com/csbo/csbo/solvers"
)

// knobs are the settings of Algorithm 1 or 2 that are searched.
type knobs struct{ outer, inner, lambda, damping float64 }

// search tries ten outer steps, and then varies each other knob in turn, and
// the outer step again. The inner step starts from the measured curvature.
func (t *track) search(ctx context.Context, multilevel bool, mostGradients float64) (solvers.Settings, error) {
	d, err := solvers.Diagnose(ctx, t.problem, t.source, solvers.Settings{Start: t.start})
	if err != nil {
		return solvers.Settings{}, err
	}
	offset := 2 * d.GreatestCurvature / max(d.LeastCurvature, d.GreatestCurvature/1e3)
	settings := func(k knobs) solvers.Settings {
		s := solvers.Settings{Method: solvers.Penalty{Lambda0: k.lambda}, OuterStep: solvers.InverseSqrt(10 * k.outer),
			InnerStep: solvers.Harmonic(k.inner*offset/d.GreatestCurvature, offset), Contexts: 8, Seed: 100}
		if multilevel {
			s.Method, s.OuterStep = solvers.RTMLMC{Lambda0: k.lambda, Damping: k.damping}, solvers.Harmonic(400*k.outer, 400)
		}
		if t.source == nil {
			s.Contexts = 1
		}
		return s
	}

	best, record := knobs{1, 1, 10, 1}, finish{math.Inf(1), 0, math.Inf(1)}
	try := func(k knobs) {
		var f finish
		if err == nil {
			f, err = t.race(ctx, settings(k), min(mostGradients, record.gradients))
		}
		if err == nil && f.compare(record) < 0 {
			best, record = k, f
		}
	}
	for power := 1.5; power >= -3; power -= 0.5 {
		try(knobs{math.Pow(10, power), 1, 10, 1})
	}
	for _, factors := range []knobs{{1, 1, 0.2, 1}, {1, 1, 10, 1}, {1, 0.3, 1, 1}, {1, 2, 1, 1}, {1, 1, 1, 0.05}, {1.8, 1, 1, 1}, {0.55, 1, 1, 1}} {
		if multilevel || factors.damping == 1 {
			try(knobs{best.outer * factors.outer, best.inner * factors.inner, best.lambda * factors.lambda, best.damping * factors.damping})
		}
	}
	return settings(best), err
}
