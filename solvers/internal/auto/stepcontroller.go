package auto

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/compiler/kernel"
	"github.com/csbo/csbo/solvers/internal/batch"
	"github.com/csbo/csbo/solvers/internal/checkpoint"
	"github.com/csbo/csbo/solvers/internal/outer"
)

// stepController is the outer step rule: it adds a step size, a bound on outliers and an average to descent.
type stepController struct {
	outer.Descent
	// direction is that of the last step. difference is how the estimate changes, on the same
	// draws, over the span from stretch·direction behind here; a span of 0 is no measurement.
	direction, here, difference []float64
	stretch, span               float64
	// curvature is a moving mean of (‖P·difference‖/span)², where P is the optimiser's scaling.
	curvature float64
	// turns adds up how far each estimate has turned from the last, from 0 to 1.
	last  []float64
	turns float64
	drift drift
	// radius is the farthest that x has been from origin.
	origin        []float64
	radius, alpha float64
	halvings      int
	// meanSquare is a moving mean of the estimates' squared lengths.
	meanSquare float64
	// average covers count iterates, and is nil if the last is wanted.
	average, scratch []float64
	count            int
}

const longestShare = 0.5

func newStepController(s *batch.Setup, o Options) *stepController {
	x := s.Model.X
	p := &stepController{Descent: outer.Descent{Iterate: s.NewIterate(), Optimiser: o.Optimiser, Size: o.OuterStep, Clip: o.Clip},
		origin: slices.Clone(s.X), direction: x.New(), here: x.New(), difference: x.New(), last: x.New(),
		drift: newDrift(x), scratch: x.New(), radius: 1e-3 * (1 + outer.Length(s.X))}
	if p.Optimiser == nil {
		// With so large an ε, Adam evens out only the elements whose gradients are above the mean.
		p.Optimiser = outer.NewAdam(x.Size, outer.Adam{Beta1: 0.5, Beta2: 0.999, Epsilon: 1, Relative: true})
	}
	if !o.LastIterate {
		p.average = slices.Clone(s.X)
	}
	return p
}

func (p *stepController) Step(k int, e outer.Estimate) (err error) {
	alpha, limit := 0.0, p.Clip
	if p.Size != nil {
		if alpha, err = p.Size.Checked("OuterStep", k); err != nil {
			return err
		}
	}
	if limit == 0 {
		limit = p.limit(outer.Length(e.Gradient))
	}
	outer.Clip(e.Gradient, limit)
	direction := p.Optimiser.Direction(e.Gradient)
	alpha = p.stepSize(alpha, e.Gradient, direction) * e.Damping
	length := alpha * outer.Length(direction)
	if p.Size == nil {
		// These steps grow by design until they meet curvature, so only a vast radius is a sign.
		if length = 0; p.radius > 1e20*(1+outer.Length(p.origin)) {
			return &outer.Divergence{Iteration: k, Setting: "OuterStep", Cause: "x is growing without bound, so F may have no minimum"}
		}
	}
	if err := p.Allow(k, length); err != nil {
		return err
	}
	if err := p.Move(k, -alpha, direction); err != nil {
		return err
	}
	p.moved(p.X)
	return nil
}

func (p *stepController) Answer() []float64 {
	if p.average != nil {
		return p.average
	}
	return p.X
}

// wantsCurvature is true at first, and then for every eighth iteration.
func (p *stepController) wantsCurvature() bool {
	return p.stretch > 0 && (p.count < 32 || p.count%8 == 0)
}

// limit keeps one wild estimate from stalling Adam for thousands of steps.
func (p *stepController) limit(length float64) float64 {
	const memory = 0.02
	if p.meanSquare == 0 {
		p.meanSquare = length * length
	}
	limit := outer.Surprise * math.Sqrt(p.meanSquare)
	length = min(length, limit)
	p.meanSquare += memory * (length*length - p.meanSquare)
	return limit
}

// stepSize is the user's, or else 1 over F's curvature. That falls as 1/√k where noise
// rules the estimates, and is bounded by the way that x has come.
func (p *stepController) stepSize(scheduled float64, estimate, direction []float64) float64 {
	if p.alpha = math.Ldexp(scheduled, -p.halvings); p.Size != nil {
		return p.alpha
	}
	if p.span > 0 {
		ratio := p.Optimiser.Effect(p.difference) / p.span
		if outer.Length(p.difference) < 1e-7*outer.Length(estimate) {
			ratio = 0 // It is only rounding.
		}
		if ratio <= math.MaxFloat64 {
			p.curvature += (ratio*ratio - p.curvature) * max(0.1, 2/float64(p.count+1))
		}
	}
	if lengths := outer.Length(estimate) * outer.Length(p.last); lengths > 0 {
		p.turns += min(1-floats.Dot(estimate, p.last)/lengths, 1)
	}
	copy(p.last, estimate)
	copy(p.direction, direction)

	length := outer.Length(direction)
	if length == 0 {
		p.alpha, p.stretch = 0, 0
		return 0
	}
	natural, trusted := 1/math.Sqrt(p.curvature), p.trust()*p.radius/length
	// A short span would take a kink for great curvature.
	p.stretch = math.Ldexp(min(longestShare*natural, trusted), -p.halvings)
	p.alpha = math.Ldexp(min(natural*min(longestShare, p.share()), trusted), -p.halvings)
	return p.alpha
}

// trust is the share of the radius that a step may take. It falls as noise shows,
// since F's curvature along a flat path says little of what lies beside it.
func (p *stepController) trust() float64 { return max(12/(4+p.turns), 0.5/math.Sqrt(1+p.turns)) }

// share is that of 1 over the curvature which a step takes.
func (p *stepController) share() float64 { return 0.8 * p.drift.boost / math.Sqrt(1+p.turns) }

func (p *stepController) distance(a, b []float64) float64 {
	kernel.Best().AddScaled(p.scratch, a, -1, b)
	return outer.Length(p.scratch)
}

// moved weighs iterate k as k^power, which averages about the last 1/power of a run of any length.
func (p *stepController) moved(x []float64) {
	const power = 4
	isa := kernel.Best()
	p.radius = max(p.radius, p.distance(x, p.origin))
	p.count++
	p.drift.observe(x, p.count, p.share() < longestShare)
	if p.average != nil {
		isa.AddScaled(p.scratch, x, -1, p.average)
		isa.AddScaled(p.average, p.average, (power+1)/(power+float64(p.count)), p.scratch)
	}
}

// retreat goes back to the last good x, to go on with shorter steps.
func (p *stepController) retreat() {
	p.Retreat()
	p.Optimiser.Forget()
	p.halvings++
	p.count, p.stretch = 0, 0
	copy(p.average, p.X)
}

func (p *stepController) Persist(s *checkpoint.State) {
	p.Descent.Persist(s)
	s.LikeX("auto/direction", p.direction)
	s.Number("auto/stretch", &p.stretch)
	s.Number("auto/curvature", &p.curvature)
	s.LikeX("auto/last", p.last)
	s.Number("auto/turns", &p.turns)
	p.drift.persist(s)
	s.LikeX("auto/origin", p.origin)
	s.Number("auto/reach", &p.radius)
	s.Number("auto/alpha", &p.alpha)
	checkpoint.Count(s, "auto/outer_halvings", &p.halvings)
	s.Number("auto/mean_square", &p.meanSquare)
	checkpoint.Count(s, "auto/averaged", &p.count)
	if p.average != nil {
		s.LikeX("auto/average", p.average)
	}
}
