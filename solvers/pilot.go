package solvers

import (
	"math"
	"slices"

	"github.com/csbo/csbo/internal/kernel"
)

// pilot is what [Auto] adds to the outer step: its size, a bound on outliers, and an average.
type pilot struct {
	scheduled bool
	// reach is the farthest that x has been from origin, and effects is Σ‖direction‖².
	origin         []float64
	reach, effects float64
	alpha          float64
	halvings       int
	// meanSquare is a moving mean of the estimates' squared lengths.
	meanSquare float64
	// average covers count iterates, and is nil if the last is wanted.
	average, scratch []float64
	count            int
}

func newPilot(s *setup, average bool) *pilot {
	p := &pilot{scheduled: s.settings.OuterStep != nil, origin: slices.Clone(s.x), scratch: s.model.X.New(), reach: zR0 * (1 + length2(s.x))}
	if average {
		p.average = slices.Clone(s.x)
	}
	return p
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

// stepSize is the user's, or else distance over gradients (Ivgi et al., 2023):
// steps grow while x keeps to one heading, and fall as 1/√k once it stays.
func (p *pilot) stepSize(scheduled, effect float64) float64 {
	p.effects += effect * effect
	if p.alpha = scheduled; !p.scheduled && p.effects > 0 {
		p.alpha = zC * p.reach / math.Sqrt(p.effects)
	}
	p.alpha = math.Ldexp(p.alpha, -p.halvings)
	return p.alpha
}

// moved weighs iterate k as k^power, which averages about the last 1/power of a run of any length.
func (p *pilot) moved(x []float64) {
	isa := kernel.Best()
	isa.AddScaled(p.scratch, x, -1, p.origin)
	p.reach = max(p.reach, length2(p.scratch))
	if p.count++; p.average != nil {
		isa.AddScaled(p.scratch, x, -1, p.average)
		isa.AddScaled(p.average, p.average, (zPower+1)/(zPower+float64(p.count)), p.scratch)
	}
}

// restart follows a retreat to x.
func (p *pilot) restart(x []float64) {
	p.halvings++
	p.count = 0
	copy(p.average, x)
}

func (p *pilot) persist(s *state) {
	s.likeX("auto/origin", p.origin)
	s.number("auto/reach", &p.reach)
	s.number("auto/effects", &p.effects)
	s.number("auto/alpha", &p.alpha)
	persistCount(s, "auto/outer_halvings", &p.halvings)
	s.number("auto/mean_square", &p.meanSquare)
	persistCount(s, "auto/averaged", &p.count)
	if p.average != nil {
		s.likeX("auto/average", p.average)
	}
}
