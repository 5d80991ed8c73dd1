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
	steps          int
	// halvings counts the back-offs of the inner step.
	halvings, backOffs int
	// unbilled is the work of measurements that no iteration has counted yet.
	unbilled Counts
}

const firstSteps = 16

// tune measures when it is due, and tells the workers of any change. A
// measurement depends on x and k alone, so every rank makes the same one.
func (a *auto) tune(k int) error {
	if k >= a.next {
		a.probe.counts = Counts{}
		c, err := a.probe.measure(k, effort{contexts: 2, samples: 32, iterations: min(a.model.Y.Size, 12)})
		if err != nil {
			return err
		}
		if math.IsNaN(c.least) {
			c.least, c.confirmed = 0, math.Inf(1) // Nothing is known.
		}
		a.curvature, a.measured, a.next = c, k, k+k/2+16
		a.unbilled.add(a.probe.counts)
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

func (a *auto) innerStep() Schedule {
	if given, scale := a.settings.InnerStep, math.Ldexp(1, -a.halvings); given != nil {
		return func(t int) float64 { return scale * given(t) }
	}
	c := a.choices()
	return Harmonic(c.InnerScale, c.InnerOffset)
}

func (a *auto) choices() Choices {
	c := Choices{
		LeastCurvature: a.least, GreatestCurvature: a.greatest, Symmetric: a.Symmetric,
		Steps: a.steps, Contexts: a.settings.Contexts, OuterStep: a.pilot.alpha, BackOffs: a.backOffs,
	}
	// β_t = 2/(μ(t + t₀)) with t₀ = 2L/μ. A short loop must still let β fall, and a
	// long one must not rely on μ, so t₀ stays between √T and T/4.
	greatest, steps := cmp.Or(a.greatest, 1), float64(a.steps)
	c.InnerOffset = min(max(2*greatest/max(a.least, 0), zRoot*math.Sqrt(steps)), steps/zQuarter)
	c.InnerScale = math.Ldexp(c.InnerOffset/greatest, -a.halvings)

	// f/λ moves y by about 1/ratio of its size. The chains share their samples, so
	// on a smooth g a large λ adds no variance. A kink between them adds λ.
	ratio := 1e4
	if a.Symmetric || a.kinked {
		ratio = zKink * math.Pow(steps/firstSteps, 0.25)
	}
	c.Lambda = ratio * cmp.Or(a.pull, greatest) / max(a.least, 2*greatest/steps)
	if a.links.zeroSum && !a.Symmetric {
		c.Lambda = 1 // L is then f(x, y) whatever z is, and its gradient is Danskin's.
	}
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
	if a.measured == 0 {
		return found
	}
	found = append(a.convexity(), found...)
	if a.halvings > 0 {
		found = append(found, Finding{UnstableInnerStep, fmt.Sprintf("the inner step was unstable, and was halved %d times: "+
			"rare samples may have a far greater curvature than %.3g, as rows with outliers do", a.halvings, a.greatest)})
	}
	return append(found, a.progress(a.innerStep(), a.steps, "that matters only if F depends on that direction; a larger budget, or features on one scale, will help")...)
}

func (t *tuner) persist(s *state) {
	t.curvature.persist(s)
	persistCount(s, "auto/measured", &t.measured)
	persistCount(s, "auto/next", &t.next)
	persistCount(s, "auto/steps", &t.steps)
	persistCount(s, "auto/inner_halvings", &t.halvings)
	persistCount(s, "auto/back_offs", &t.backOffs)
	t.unbilled.persist(s, "auto/unbilled/")
}
