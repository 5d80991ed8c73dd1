// Package auto is what solvers.Auto measures and chooses.
package auto

import (
	"cmp"
	"encoding/gob"
	"errors"

	"github.com/csbo/csbo/internal/compiler/kernel"
	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/solvers/internal/batch"
	"github.com/csbo/csbo/solvers/internal/checkpoint"
	"github.com/csbo/csbo/solvers/internal/curvature"
	"github.com/csbo/csbo/solvers/internal/finding"
	"github.com/csbo/csbo/solvers/internal/outer"
)

// Options override choices. Their zero values leave them to the method.
type Options struct {
	Lambda                           float64
	Steps                            int
	Symmetric, OneSided, LastIterate bool

	OuterStep outer.Schedule
	Optimiser outer.Optimiser
	Clip      float64
}

// Choices converts to solvers.Choices, which documents the fields.
type Choices struct {
	LeastCurvature, GreatestCurvature float64
	Lambda                            float64
	Symmetric                         bool
	Steps, Contexts                   int
	FirstInnerStep, SteadySteps       float64
	OuterStep                         float64
	BackOffs                          int
}

// Report is what the method adds to a run's result.
type Report struct {
	Choices  Choices
	Findings []finding.Finding
}

func init() { gob.Register(Report{}) }

// sampled estimates ∇F by chains of stochastic gradient steps.
type sampled struct {
	Options
	tuner
	setup      *batch.Setup
	loop       *innerLoop
	probe      *curvature.Probe
	controller *stepController
	bias       *biasTest
	coupling   curvature.Coupling
	// applied is the tuner that the workers follow.
	applied tuner
}

// Start compiles the method, and sets the size of the setup's minibatch if it has none.
func Start(s *batch.Setup, o Options) (_ outer.Method, err error) {
	a := &sampled{Options: o, setup: s, probe: curvature.NewProbe(s), controller: newStepController(s, o),
		bias: newBiasTest(len(s.X)), tuner: tuner{steps: cmp.Or(o.Steps, firstSteps), next: 1}}
	if a.coupling, err = curvature.FindCoupling(s); err != nil {
		return outer.Method{}, err
	}
	if s.Contexts == 0 {
		if s.Contexts, err = a.usefulContexts(); err != nil {
			return outer.Method{}, err
		}
	}
	f := oneSided
	if a.Symmetric = o.Symmetric || !o.OneSided && !a.coupling.ZeroSum && a.probe.Kinked; a.Symmetric {
		f = symmetric
	} else if a.coupling.ZeroSum && o.Lambda == 0 {
		f, a.Lambda = envelope, 1
	}
	a.loop, err = newInnerLoop(s, f)
	return outer.Method{Estimator: a, StepRule: a.controller}, err
}

// usefulContexts is smaller where the inner loop is long: each context then
// averages many samples itself, and x needs iterations more than it needs precision.
func (a *sampled) usefulContexts() (int, error) {
	if a.setup.Model.Xi.Size+a.setup.Model.Eta.Size == 0 {
		return 1, nil // All would be alike.
	}
	c, err := a.probe.Measure(0, curvature.Effort{Contexts: 1, Samples: 16, Iterations: min(a.setup.Model.Y.Size, 8)})
	switch steps := cmp.Or(float64(a.Steps), (&tuner{Curvature: c}).wantedSteps()); {
	case steps <= 48:
		return 8, err
	case steps <= 96:
		return 4, err
	}
	return 2, err
}

func (a *sampled) Estimate(k int, counts *program.Work) (outer.Estimate, error) {
	if err := a.tune(k); err != nil {
		return outer.Estimate{}, err
	}
	size, p := len(a.setup.X), a.controller
	if p.span = 0; p.wantsCurvature() {
		if err := a.estimateBehind(k, counts); err != nil {
			return outer.Estimate{}, err
		}
	}
	e, err := a.loop.Estimate(k, counts)
	if err != nil {
		return e, err
	}
	counts.Add(a.unbilled)
	if p.span > 0 {
		kernel.Best().AddScaled(p.difference, e.Gradient, -1, p.difference)
	}
	u, change := e.Gradient[:size], e.Gradient[size:]
	e.Gradient, e.Damping = u, a.damping()
	e.Accept = func() {
		if a.unbilled = (program.Work{}); a.damping() < 1 {
			p.drift.boost = 1 // Such a drift is no reason for longer steps.
		}
		if a.Steps == 0 && a.bias.matters(k, u, change) && a.steps < stepsPerIteration*k {
			a.steps, a.needed = 2*a.steps, 2*a.steps
		}
	}
	return e, nil
}

// estimateBehind runs iteration k at a point back along the last step.
func (a *sampled) estimateBehind(k int, counts *program.Work) error {
	p := a.controller
	copy(p.here, a.setup.X)
	defer copy(a.setup.X, p.here)
	kernel.Best().AddScaled(a.setup.X, a.setup.X, p.stretch, p.direction)
	if err := a.setup.Model.SetX().Project(a.setup.Model.X.View(a.setup.X)); err != nil {
		return err
	}
	e, err := a.loop.Estimate(k, counts)
	if errors.Is(err, outer.ErrNotFinite) || err == nil && kernel.Best().FirstNonFinite(e.Gradient) >= 0 {
		return nil // That point is outside the domain, which says nothing against x.
	}
	copy(p.difference, e.Gradient)
	p.span = p.distance(a.setup.X, p.here)
	return err
}

func (a *sampled) CheckInnerStep(k int) error {
	if err := a.tune(max(k, 1)); err != nil {
		return err
	}
	return a.loop.CheckInnerStep(k)
}

func (a *sampled) Report() any { return Report{a.choices(), a.findings()} }

func (a *sampled) Persist(s *checkpoint.State) {
	a.tuner.persist(s)
	a.bias.persist(s)
}
