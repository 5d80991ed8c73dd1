package solvers

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/compiler/kernel"
)

// pilot is what [Auto] adds to the outer step: its size, a bound on outliers, and an average.
type pilot struct {
	scheduled bool
	// direction is that of the last step. bend is how the estimate changes, on the same
	// draws, over the span from stretch·direction behind here; a span of 0 is no measurement.
	direction, here, bend []float64
	stretch, span         float64
	// curvature is a moving mean of (‖P·bend‖/span)², where P is the optimiser's scaling.
	curvature float64
	// turns adds up how far each estimate has turned from the last, from 0 to 1.
	last  []float64
	turns float64
	drift drift
	// reach is the farthest that x has been from origin.
	origin       []float64
	reach, alpha float64
	halvings     int
	// meanSquare is a moving mean of the estimates' squared lengths.
	meanSquare float64
	// average covers count iterates, and is nil if the last is wanted.
	average, scratch []float64
	count            int
}

const longestShare = 0.5

func newPilot(s *setup, average bool) *pilot {
	x := s.model.X
	p := &pilot{scheduled: s.settings.OuterStep != nil, origin: slices.Clone(s.x), direction: x.New(), here: x.New(),
		bend: x.New(), last: x.New(), drift: newDrift(x), scratch: x.New(), reach: 1e-3 * (1 + length2(s.x))}
	if average {
		p.average = slices.Clone(s.x)
	}
	return p
}

// wantsBend is true at first, and then for every eighth iteration.
func (p *pilot) wantsBend() bool {
	return p.stretch > 0 && (p.count < 32 || p.count%8 == 0)
}

// limit keeps one wild estimate from stalling Adam for thousands of steps.
func (p *pilot) limit(length float64) float64 {
	const memory = 0.02
	if p.meanSquare == 0 {
		p.meanSquare = length * length
	}
	limit := surprise * math.Sqrt(p.meanSquare)
	length = min(length, limit)
	p.meanSquare += memory * (length*length - p.meanSquare)
	return limit
}

// stepSize is the user's, or else 1 over F's curvature. That falls as 1/√k where noise
// rules the estimates, and is bounded by the way that x has come.
func (p *pilot) stepSize(scheduled float64, estimate, direction []float64, o optimiser) float64 {
	if p.alpha = math.Ldexp(scheduled, -p.halvings); p.scheduled {
		return p.alpha
	}
	if p.span > 0 {
		ratio := o.effect(p.bend) / p.span
		if length2(p.bend) < 1e-7*length2(estimate) {
			ratio = 0 // It is only rounding.
		}
		if ratio <= math.MaxFloat64 {
			p.curvature += (ratio*ratio - p.curvature) * max(0.1, 2/float64(p.count+1))
		}
	}
	if lengths := length2(estimate) * length2(p.last); lengths > 0 {
		p.turns += min(1-floats.Dot(estimate, p.last)/lengths, 1)
	}
	copy(p.last, estimate)
	copy(p.direction, direction)

	length := length2(direction)
	if length == 0 {
		p.alpha, p.stretch = 0, 0
		return 0
	}
	natural, trusted := 1/math.Sqrt(p.curvature), p.trust()*p.reach/length
	// A short span would take a kink for great curvature.
	p.stretch = math.Ldexp(min(longestShare*natural, trusted), -p.halvings)
	p.alpha = math.Ldexp(min(natural*min(longestShare, p.share()), trusted), -p.halvings)
	return p.alpha
}

// trust is the share of the reach that a step may take. It falls as noise shows,
// since F's curvature along a flat path says little of what lies beside it.
func (p *pilot) trust() float64 { return max(12/(4+p.turns), 0.5/math.Sqrt(1+p.turns)) }

// share is that of 1 over the curvature which a step takes.
func (p *pilot) share() float64 { return 0.8 * p.drift.boost / math.Sqrt(1+p.turns) }

func (p *pilot) distance(a, b []float64) float64 {
	kernel.Best().AddScaled(p.scratch, a, -1, b)
	return length2(p.scratch)
}

// moved weighs iterate k as k^power, which averages about the last 1/power of a run of any length.
func (p *pilot) moved(x []float64) {
	const power = 4
	isa := kernel.Best()
	p.reach = max(p.reach, p.distance(x, p.origin))
	p.count++
	p.drift.observe(x, p.count, p.share() < longestShare)
	if p.average != nil {
		isa.AddScaled(p.scratch, x, -1, p.average)
		isa.AddScaled(p.average, p.average, (power+1)/(power+float64(p.count)), p.scratch)
	}
}

// restart follows a retreat to x.
func (p *pilot) restart(x []float64) {
	p.halvings++
	p.count, p.stretch = 0, 0
	copy(p.average, x)
}

func (p *pilot) persist(s *state) {
	s.likeX("auto/direction", p.direction)
	s.number("auto/stretch", &p.stretch)
	s.number("auto/curvature", &p.curvature)
	s.likeX("auto/last", p.last)
	s.number("auto/turns", &p.turns)
	p.drift.persist(s)
	s.likeX("auto/origin", p.origin)
	s.number("auto/reach", &p.reach)
	s.number("auto/alpha", &p.alpha)
	persistCount(s, "auto/outer_halvings", &p.halvings)
	s.number("auto/mean_square", &p.meanSquare)
	persistCount(s, "auto/averaged", &p.count)
	if p.average != nil {
		s.likeX("auto/average", p.average)
	}
}
