package solvers

import (
	"errors"
	"fmt"

	"github.com/csbo/csbo/solvers/internal/auto"
	"github.com/csbo/csbo/solvers/internal/outer"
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

func (m Auto) start(s *setup) (_ started, err error) {
	switch {
	case m.Lambda != 0 && !outer.Positive(m.Lambda):
		return started{}, outer.Invalid(fmt.Errorf("the penalty Lambda is %v, and must be positive and finite", m.Lambda))
	case m.Steps != 0 && m.Steps < 4:
		return started{}, outer.Invalid(fmt.Errorf("the number of Steps is %d, and must be at least 4", m.Steps))
	case m.Symmetric && m.OneSided:
		return started{}, outer.Invalid(errors.New("the penalty cannot be both Symmetric and OneSided"))
	}
	o := auto.Options{Lambda: m.Lambda, Steps: m.Steps, Symmetric: m.Symmetric, OneSided: m.OneSided, LastIterate: m.LastIterate,
		OuterStep: outer.Schedule(s.settings.OuterStep), Clip: s.settings.Clip}
	if s.settings.Optimiser != nil {
		if o.Optimiser, err = s.settings.Optimiser.start(len(s.X)); err != nil {
			return started{}, err
		}
	}
	method, err := auto.Start(&s.Setup, o)
	return started{method, m.Steps}, err
}
