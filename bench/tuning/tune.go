package main

import (
	"context"
	"math"

	"github.com/csbo/csbo/solvers"
)

// knobs are the settings of Algorithm 1 or 2 that are searched.
type knobs struct {
	outer, inner, lambda, damping float64
	levels                        int
}

// tune is a coordinate search: it tries ten outer steps, and then moves each knob
// up and down in turn. The inner step starts from the measured curvature.
//
// compare.Search would not do. It ranks by the score after one budget, and here
// the work to reach a target counts, so a run is cut off once it cannot win.
func (t *track) tune(ctx context.Context, multilevel bool, mostGradients float64) (solvers.Settings, error) {
	d, err := solvers.Diagnose(ctx, t.problem, t.source, solvers.Settings{Start: t.start})
	if err != nil {
		return solvers.Settings{}, err
	}
	offset := 2 * d.GreatestCurvature / max(d.LeastCurvature, d.GreatestCurvature/1e3)
	settings := func(k knobs) solvers.Settings {
		s := solvers.Settings{Method: solvers.Penalty{Lambda0: k.lambda}, OuterStep: solvers.InverseSqrt(10 * k.outer),
			InnerStep: solvers.Harmonic(k.inner*offset/d.GreatestCurvature, offset), Contexts: 8, Seed: 100}
		if multilevel {
			s.Method, s.OuterStep = solvers.RTMLMC{Lambda0: k.lambda, Damping: k.damping, MaxLevel: k.levels}, solvers.Harmonic(400*k.outer, 400)
		}
		if t.source == nil {
			s.Contexts = 1
		}
		return s
	}

	best, record := knobs{inner: 1, lambda: 10, damping: 1, levels: 10}, unfinished(math.Inf(1))
	try := func(change func(*knobs)) {
		k, f := best, finish{}
		if change(&k); err == nil {
			f, err = t.race(ctx, settings(k), min(mostGradients, record.gradients))
		}
		if err == nil && (f.compare(record) < 0 || best.outer == 0) {
			best, record = k, f
		}
	}
	for power := 1.5; power >= -3; power -= 0.5 {
		try(func(k *knobs) { k.outer = math.Pow(10, power) })
	}
	for _, factor := range []float64{3, 0.3} {
		try(func(k *knobs) { k.lambda *= factor * factor })
		try(func(k *knobs) { k.inner *= factor })
		if multilevel {
			try(func(k *knobs) { k.levels += int(math.Round(2 * math.Log2(factor))) })
			try(func(k *knobs) { k.damping = min(factor*factor, 1) })
		}
		try(func(k *knobs) { k.outer *= math.Sqrt(factor) })
	}
	return settings(best), err
}
