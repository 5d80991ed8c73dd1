package solvers

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/csbo/csbo/internal/compiler/kernel"
	"github.com/csbo/csbo/internal/engine"
)

// Auto is the fully first-order method that needs no settings. It measures g's
// curvature to choose the inner steps and λ, lengthens the inner loop whenever
// the bias that it leaves begins to matter, and measures F's curvature for
// the outer step. After a divergence it halves a step and goes on. It keeps nothing
// for single contexts, and reports its choices in [Result].
//
// Each field overrides one choice, as do InnerStep, OuterStep, Optimiser, Clip
// and Contexts in [Settings].
type Auto struct {
	// Lambda is the penalty λ.
	Lambda float64
	// Steps is the length of the inner loop, at least 4.
	Steps int
	// Symmetric or OneSided is the form of the penalty: see [Penalty].
	Symmetric, OneSided bool
	// LastIterate returns the last x, instead of an average of the later ones.
	LastIterate bool
}

// Choices are the settings that [Auto] had reached.
type Choices struct {
	// LeastCurvature and GreatestCurvature are as in [Diagnosis].
	LeastCurvature, GreatestCurvature float64
	Lambda                            float64
	Symmetric                         bool
	Steps, Contexts                   int
	// Unless InnerStep was set, β_t was FirstInnerStep·min(1, SteadySteps/t).
	FirstInnerStep, SteadySteps float64
	// OuterStep is the last α.
	OuterStep float64
	// BackOffs counts the divergences that it recovered from.
	BackOffs int
}

// auto is [Auto] at work.
type auto struct {
	*minibatch
	Auto
	tuner
	probe *probe
	pilot *pilot
	bias  *biasTest
	links coupling
	// gradientCost is the time of one ∇_x L, in inner steps.
	gradientCost float64
	// loop is what the workers follow, as made from applied.
	loop    Choices
	applied tuner
}

func (m Auto) start(s *setup) (estimator, error) {
	switch {
	case m.Lambda != 0 && !positive(m.Lambda):
		return nil, invalid(fmt.Errorf("the penalty Lambda is %v, and must be positive and finite", m.Lambda))
	case m.Steps != 0 && m.Steps < 4:
		return nil, invalid(fmt.Errorf("the number of Steps is %d, and must be at least 4", m.Steps))
	case m.Symmetric && m.OneSided:
		return nil, invalid(errors.New("the penalty cannot be both Symmetric and OneSided"))
	}
	a := &auto{Auto: m, probe: newProbe(s), bias: newBiasTest(len(s.x)), tuner: tuner{steps: cmp.Or(m.Steps, firstSteps), next: 1}}
	var err error
	if a.links, err = findCoupling(s); err != nil {
		return nil, err
	}
	a.Symmetric = m.Symmetric || !m.OneSided && !a.links.zeroSum && a.probe.kinked
	contexts, err := a.usefulContexts(s)
	if err != nil {
		return nil, err
	}
	// With so large an ε, Adam evens out only the elements whose gradients are above the mean.
	s.settings.fill(nil, nil, Adam{Beta1: 0.5, Epsilon: 1, relative: true}, contexts)
	a.pilot = newPilot(s, !m.LastIterate)

	form := formOf(a.Symmetric)
	if a.links.zeroSum && !a.Symmetric && m.Lambda == 0 {
		form, a.Lambda = engine.Envelope, 1 // ∇F is then ∇_x f at y*, by Danskin's theorem.
	}
	loop, err := s.model.NewLoop(1, form)
	if err != nil {
		return nil, err
	}
	if a.gradientCost, err = loop.GradientCost(); err != nil {
		return nil, err
	}
	// A context gives its estimate, and then how much that changed in the last half of its loop.
	if a.minibatch, err = newMinibatch(s, (*autoLoop)(a), loop, 2*len(s.x)); err != nil {
		return nil, err
	}
	for _, c := range a.workers {
		for range c.Drawers {
			c.windows = append(c.windows, kernel.Alloc(2*len(s.x)))
		}
		c.result = func(lane int) []float64 { return c.windows[lane] }
	}
	return a, nil
}

// usefulContexts is smaller where the inner loop is long: each context then
// averages many samples itself, and x needs iterations more than it needs precision.
func (a *auto) usefulContexts(s *setup) (int, error) {
	if s.model.Xi.Size+s.model.Eta.Size == 0 {
		return 1, nil // All would be alike.
	}
	if s.settings.Contexts > 0 {
		return s.settings.Contexts, nil
	}
	c, err := a.probe.measure(0, effort{contexts: 1, samples: 16, iterations: min(s.model.Y.Size, 8)})
	switch steps := cmp.Or(float64(a.Steps), c.wantedSteps()); {
	case steps <= 48:
		return 8, err
	case steps <= 96:
		return 4, err
	}
	return 2, err
}

func (a *auto) estimate(k int, counts *Counts) (estimate, error) {
	if err := a.tune(k); err != nil {
		return estimate{}, err
	}
	size, p := len(a.x), a.pilot
	if p.span = 0; p.wantsBend() {
		if err := a.estimateBehind(k, counts); err != nil {
			return estimate{}, err
		}
	}
	e, err := a.minibatch.estimate(k, counts)
	if err != nil {
		return e, err
	}
	counts.add(a.unbilled)
	if p.span > 0 {
		kernel.Best().AddScaled(p.bend, e.gradient, -1, p.bend)
	}
	u, change := e.gradient[:size], e.gradient[size:]
	e.gradient, e.damping = u, a.damping()
	e.accept = func() {
		if a.unbilled = (Counts{}); a.damping() < 1 {
			p.drift.boost = 1 // Such a drift is no reason for longer steps.
		}
		if a.Steps == 0 && a.bias.matters(k, u, change) && a.steps < stepsPerIteration*k {
			a.steps, a.needed = 2*a.steps, 2*a.steps
		}
	}
	return e, nil
}

// estimateBehind runs iteration k at a point back along the last step.
func (a *auto) estimateBehind(k int, counts *Counts) error {
	p := a.pilot
	copy(p.here, a.x)
	defer copy(a.x, p.here)
	kernel.Best().AddScaled(a.x, a.x, p.stretch, p.direction)
	if err := a.model.ConstraintX().Project(a.model.X.View(a.x)); err != nil {
		return err
	}
	e, err := a.minibatch.estimate(k, counts)
	if errors.Is(err, errNotFinite) || err == nil && kernel.Best().FirstNonFinite(e.gradient) >= 0 {
		return nil // That point is outside the domain, which says nothing against x.
	}
	copy(p.bend, e.gradient)
	p.span = p.distance(a.x, p.here)
	return err
}

func (a *auto) checkInnerStep(k int) error {
	if err := a.tune(max(k, 1)); err != nil {
		return err
	}
	return a.minibatch.checkInnerStep(k)
}

func (a *auto) longestLoop() int { return a.Steps }

func (a *auto) persist(s *state) {
	a.tuner.persist(s)
	a.bias.persist(s)
}
