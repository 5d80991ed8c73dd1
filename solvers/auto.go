package solvers

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/csbo/csbo/internal/kernel"
)

// Auto is the fully first-order method that needs no settings. It measures g's
// curvature to choose the inner steps and λ, lengthens the inner loop whenever
// the bias that it leaves begins to matter, and scales the outer step by how far
// x has come. After a divergence it halves a step and goes on. It keeps nothing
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
	// The inner step was Harmonic(InnerScale, InnerOffset), unless InnerStep was set.
	InnerScale, InnerOffset float64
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
	probe  *probe
	pilot  *pilot
	bias   *biasTest
	links  coupling
	kinked bool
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
	a.kinked = s.model.Kinked()
	a.Symmetric = m.Symmetric || !m.OneSided && !a.links.zeroSum && a.kinked
	contexts := zContexts
	if s.model.Xi.Size+s.model.Eta.Size == 0 {
		contexts = 1 // All would be alike.
	}
	s.settings.fill(nil, nil, Adam{Epsilon: zEps, Beta1: zB1, Beta2: zB2, relative: true}, contexts)
	a.pilot = newPilot(s, !m.LastIterate)

	loop, err := s.model.NewLoop(1, a.Symmetric)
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

func (a *auto) estimate(k int, counts *Counts) (estimate, error) {
	if err := a.tune(k); err != nil {
		return estimate{}, err
	}
	e, err := a.minibatch.estimate(k, counts)
	if err != nil {
		return e, err
	}
	counts.add(a.unbilled)
	size := len(a.x)
	u, change := e.gradient[:size], e.gradient[size:]
	e.gradient, e.accept = u, func() {
		a.unbilled = Counts{}
		if a.Steps == 0 && a.bias.matters(k, u, change) && a.steps < zCap*k {
			a.steps *= 2
		}
	}
	return e, nil
}

func (a *auto) checkInnerStep(k int) error {
	if err := a.tune(max(k, 1)); err != nil {
		return err
	}
	return a.minibatch.checkInnerStep(k)
}

func (a *auto) longestLoop() int { return a.Steps }

// autoLoop is Auto's inner loop.
type autoLoop auto

func (a *autoLoop) plan(k int, _ *rand.Rand) plan { return plan{iteration: k, damping: 1} }
func (a *autoLoop) trial() plan                   { return plan{} }
func (a *autoLoop) longestLoop() int              { return a.Steps }

// run takes T steps with a constant λ. The estimate u is the mean of ∇_x L along
// steps T/2 … T, each on a fresh η. Its change from the mean along T/4 … T/2 is
// about its own bias, which falls as 1/T.
func (a *autoLoop) run(c *contexts, _ plan) error {
	if err := c.start(a.loop.Lambda); err != nil {
		return err
	}
	steps, size := a.loop.Steps, len(a.x)
	for _, window := range c.windows[:c.size] {
		clear(window)
	}
	if err := a.addMean(c, steps/4, steps/2, size, -1); err != nil {
		return err
	}
	if err := a.addMean(c, steps/2, steps, 0, 1); err != nil {
		return err
	}
	for _, window := range c.windows[:c.size] {
		kernel.Best().AddScaled(window[size:], window[size:], 1, window[:size])
	}
	return nil
}

// addMean steps on to end, and adds sign times the mean of ∇_x L to each window,
// from offset on. The gradients take about half as long as the steps.
func (a *autoLoop) addMean(c *contexts, from, end, offset int, sign float64) error {
	count := min(max(int(math.Round(float64(end-from)/(zStride*a.gradientCost))), 1), end-from)
	for i := 1; i <= count; i++ {
		if err := c.stepUntil(from + int(int64(end-from)*int64(i)/int64(count))); err != nil {
			return err
		}
		if err := c.gradient(1); err != nil {
			return err
		}
		for lane, window := range c.windows[:c.size] {
			mean := window[offset:][:len(a.x)]
			kernel.Best().AddScaled(mean, mean, sign/float64(count), c.Result(lane))
		}
	}
	return nil
}

func (a *auto) persist(s *state) {
	a.tuner.persist(s)
	a.bias.persist(s)
}
