package lower

import (
	"errors"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/optimize"
)

type evaluation func(y []float64) (optimize.Location, error)

// descend follows gonum's L-BFGS directions until the gradient is short enough,
// the steps run out or nothing improves. gonum's own line searches compare
// values only, so they give up where the gradient is still 1e-8 of its start,
// and they report a kink as a failure.
func descend(evaluate evaluation, start optimize.Location, tolerance float64, maxSteps int) (optimize.Location, error) {
	const patience = 30
	method := optimize.LBFGS{Store: 15}
	at, direction := start, make([]float64, len(start.X))
	shortest, idle := norm(at.Gradient), 0
	for step := 0; step < maxSteps && idle < patience && norm(at.Gradient) > tolerance; step++ {
		var length float64
		if step > 0 {
			length = method.NextDirection(&at, direction)
		}
		if step == 0 || !(floats.Dot(direction, at.Gradient) < 0) {
			length = method.InitDirection(&at, direction)
		}
		rounding := 1e-14 * max(math.Abs(start.F), math.Abs(at.F))
		next, found, err := searchLine(evaluate, at, direction, length, rounding)
		if err != nil || !found {
			return next, err
		}
		idle++
		if gradient := norm(next.Gradient); gradient < 0.9*shortest || at.F-next.F > 1e-11*(start.F-next.F)+rounding {
			shortest, idle = min(shortest, gradient), 0
		}
		at = next
	}
	return at, nil
}

// searchLine brackets a step that meets the weak Wolfe conditions. Where the
// change in value is lost in rounding, the slope alone decides (Hager and
// Zhang's approximate conditions). Failing that, it returns the lowest point that it can trust.
func searchLine(evaluate evaluation, from optimize.Location, direction []float64, length, rounding float64) (_ optimize.Location, found bool, err error) {
	const tries = 60
	slope := floats.Dot(from.Gradient, direction)
	best, short, long := from, 0.0, math.Inf(1)
	for range tries {
		at, err := evaluate(floats.AddScaledTo(make([]float64, len(direction)), from.X, length, direction))
		if err != nil {
			return from, false, err
		}
		newSlope := floats.Dot(at.Gradient, direction)
		lower := at.F <= from.F+1e-4*length*slope || at.F <= from.F+rounding && newSlope <= -0.8*slope
		switch {
		case !lower || math.IsNaN(newSlope) || math.IsInf(at.F, 0):
			long = length
		case newSlope < 0.9*slope:
			best, short = at, length
		default:
			return at, true, nil
		}
		if length = (short + long) / 2; math.IsInf(long, 1) {
			length = 4 * short
		}
	}
	if math.IsInf(long, 1) {
		return from, false, errors.New("g falls without bound in y: it must be strongly convex in y")
	}
	return best, false, nil
}
