package solvers

import (
	"cmp"
	"fmt"
	"math"
)

// tuner is what [Auto] knows of the lower level.
type tuner struct {
	curvature
	// measured and next are the iterations of the last measurement and of the one to come.
	measured, next int
	// reach is the pilot's at the last measurement.
	reach float64
	// steps is T, and needed the least T that the bias has allowed.
	steps, needed int
	// firstShortfall is the shortfall at the start, or 0 if T is the user's.
	firstShortfall float64
	// halvings counts the back-offs of the inner step.
	halvings, backOffs int
	// unbilled is the work of measurements that no iteration has counted yet.
	unbilled Counts
}

const (
	firstSteps = 16
	// T may grow by this much with each iteration, from mostFirstSteps. An
	// ill-conditioned g is then not solved at once, in case F does not care.
	stepsPerIteration, mostFirstSteps = 16, 1024
)

// tune measures when it is due, and tells the workers of any change. A
// measurement depends on x and k alone, so every rank makes the same one.
func (a *auto) tune(k int) error {
	const leap = 30 // in x's reach, after which y has another scale too
	if k >= a.next || a.pilot.reach > leap*a.reach {
		a.probe.counts = Counts{}
		c, err := a.probe.measure(k, effort{contexts: 2, samples: 32, iterations: min(a.model.Y.Size, 12)})
		if err != nil {
			return err
		}
		if math.IsNaN(c.least) {
			c.least, c.confirmed = 0, math.Inf(1) // Nothing is known.
		}
		a.curvature, a.measured, a.next, a.reach = c, k, k+k/2+16, a.pilot.reach
		a.unbilled.add(a.probe.counts)
		if a.Steps == 0 {
			wanted := min(c.wantedSteps(), float64(mostFirstSteps+stepsPerIteration*k))
			a.steps = max(firstSteps, a.needed, 4*int(math.Ceil(wanted/4)))
			a.firstShortfall = cmp.Or(a.firstShortfall, a.shortfall())
		}
	}
	if a.applied == a.tuner {
		return nil
	}
	a.applied, a.loop = a.tuner, a.choices()
	schedule := a.innerStep()
	for _, c := range a.workers {
		c.innerStep.follow(schedule)
	}
	return nil
}

// steadySteps is t₀ = 2L/μ, after which β_t = 2/(μt) is below 1/L. Where y has
// more elements than the samples have rows, the least curvature is far too low.
func (c curvature) steadySteps() float64 {
	const unknown = 32
	if least := max(c.least, c.confirmed/8); least > flat*c.greatest && positive(least) {
		return 2 * c.greatest / least
	}
	return unknown
}

// wantedSteps leaves about 1.5% of the way to y* at 3t₀, where the estimate's mean begins.
func (c curvature) wantedSteps() float64 { return 6 * c.steadySteps() }

// shortfall is how many times too short the loop is, if it is too short.
func (t *tuner) shortfall() float64 { return max(t.wantedSteps()/float64(t.steps), 1) }

// damping holds x back where it makes g stiffer faster than T may grow, as a
// learned penalty does. The estimates there are mostly bias.
func (t *tuner) damping() float64 {
	if t.firstShortfall == 0 {
		return 1
	}
	return math.Pow(min(t.firstShortfall/t.shortfall(), 1), 2)
}

func (a *auto) innerStep() Schedule {
	if given, scale := a.settings.InnerStep, math.Ldexp(1, -a.halvings); given != nil {
		return func(t int) float64 { return scale * given(t) }
	}
	c := a.choices()
	return func(t int) float64 { return c.FirstInnerStep * min(1, c.SteadySteps/float64(t)) }
}

func (a *auto) choices() Choices {
	c := Choices{
		LeastCurvature: a.least, GreatestCurvature: a.greatest, Symmetric: a.Symmetric,
		Steps: a.steps, Contexts: a.settings.Contexts, OuterStep: a.pilot.alpha, BackOffs: a.backOffs,
	}
	// A short loop must still let β fall, and a long one must not rely on μ.
	greatest, steps := cmp.Or(a.greatest, 1), float64(a.steps)
	c.SteadySteps = min(max(a.steadySteps(), math.Sqrt(steps)/2), steps/4)
	c.FirstInnerStep = math.Ldexp(1/greatest, -a.halvings)

	// f/λ moves y by about 1/ratio of its size. The chains share their samples, so
	// on a smooth g a large λ adds no variance. A kink between them adds λ.
	ratio := 1e4
	if a.Symmetric || a.probe.kinked {
		ratio = 4 * math.Pow(steps/firstSteps, 0.25)
	}
	c.Lambda = ratio * cmp.Or(a.pull, greatest) * c.SteadySteps / (2 * greatest)
	c.Lambda = cmp.Or(a.Lambda, c.Lambda)
	return c
}

// backOff answers a divergence, and reports false once that has stopped helping.
func (a *auto) backOff(divergence *DivergenceError, d *descent) bool {
	const mostHalvings = 30
	switch {
	case a.halvings >= mostHalvings || a.pilot.halvings >= mostHalvings:
		return false
	case divergence.Setting == "OuterStep":
		d.retreat()
		a.next = divergence.Iteration
	case a.measured < divergence.Iteration: // x may have moved to where g is stiffer.
		a.next = divergence.Iteration
	default:
		a.halvings++
	}
	a.backOffs++
	return true
}

func (a *auto) findings() []Finding {
	found := a.links.findings()
	if a.pilot.count == 0 && a.halvings == 0 { // It never got going.
		return found
	}
	found = append(a.convexity(), found...)
	if a.halvings > 0 {
		found = append(found, Finding{UnstableInnerStep, fmt.Sprintf("the inner step was unstable, and was halved %d times: "+
			"rare samples may have a far greater curvature than %.3g, as rows with outliers do", a.halvings, a.greatest)})
	}
	return append(found, a.progress(a.innerStep(), a.steps, "a longer run lengthens the loop, and features on one scale shorten the way")...)
}

func (t *tuner) persist(s *state) {
	t.curvature.persist(s)
	persistCount(s, "auto/measured", &t.measured)
	persistCount(s, "auto/next", &t.next)
	s.number("auto/measured_reach", &t.reach)
	persistCount(s, "auto/steps", &t.steps)
	persistCount(s, "auto/needed", &t.needed)
	s.number("auto/first_shortfall", &t.firstShortfall)
	persistCount(s, "auto/inner_halvings", &t.halvings)
	persistCount(s, "auto/back_offs", &t.backOffs)
	t.unbilled.persist(s, "auto/unbilled/")
}
