package solvers

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/csbo/csbo/solvers/internal/auto"
	"github.com/csbo/csbo/solvers/internal/outer"
)

// Auto is the method that needs no settings. Where it can, it solves each
// context's lower level exactly, and it takes quasi-Newton steps in x if the
// contexts can be listed and summed. Elsewhere it follows chains of
// stochastic steps, whose sizes it measures. It reports its choices in [Result].
//
// Each field overrides one choice. Lambda, Steps, Symmetric, OneSided and the
// InnerStep of [Settings] belong to the [Sampled] way, and select it. LastIterate,
// OuterStep, Optimiser, Clip and Contexts select stochastic steps in x, and leave the way as it is.
type Auto struct {
	// Lambda is the penalty λ.
	Lambda float64
	// Steps is the length of the inner loop, at least 4.
	Steps int
	// Symmetric or OneSided is the form of the penalty: see [Penalty].
	Symmetric, OneSided bool
	// LastIterate returns the last x, instead of an average of the later ones.
	LastIterate bool
	// Way forces one way of solving the lower level.
	Way Way
}

// Way is how [Auto] solves the lower level. The zero value lets it choose.
type Way int

// The ways.
const (
	// Exact minimises g on all of a context's rows, or on many samples of it at once.
	Exact = Way(auto.Exact)
	// Sampled takes a stochastic gradient step on each sample in turn.
	Sampled = Way(auto.Sampled)
)

// String returns "exact", "sampled" or "any".
func (w Way) String() string {
	if names := [...]string{"any", "exact", "sampled"}; w >= 0 && int(w) < len(names) {
		return names[w]
	}
	return fmt.Sprintf("Way(%d)", int(w))
}

// Choices are the settings that [Auto] had reached. The [Exact] way has no inner loop, and leaves the fields of that zero.
type Choices struct {
	// LeastCurvature and GreatestCurvature are as in [Diagnosis], but after any preconditioning.
	LeastCurvature, GreatestCurvature float64
	// Lambda is 0 where f + g is free of y, so that no penalty is needed.
	Lambda          float64
	Symmetric       bool
	Steps, Contexts int
	// Unless InnerStep was set, β_t was FirstInnerStep·min(1, SteadySteps/t).
	FirstInnerStep, SteadySteps float64
	// OuterStep is the last α, or a mean over the elements of x where each has its own.
	OuterStep float64
	// BackOffs counts the divergences that it recovered from.
	BackOffs int

	// Way is the one that it took, and Reason says why, for people to read.
	Way    Way
	Reason string
	// QuasiNewton says that F was summed over all contexts, and minimised by L-BFGS.
	QuasiNewton bool
	// Preconditioned says that the [Sampled] way rescaled y.
	Preconditioned bool
	// SecondOrder says that differences of gradients failed their check in some
	// context, where the graph's exact products with g's Hessian took their place.
	SecondOrder bool
}

func newChoices(c auto.Choices) Choices {
	return Choices{c.LeastCurvature, c.GreatestCurvature, c.Lambda, c.Symmetric, c.Steps, c.Contexts, c.FirstInnerStep, c.SteadySteps,
		c.OuterStep, c.BackOffs, Way(c.Way), c.Reason, c.QuasiNewton, c.Preconditioned, c.SecondOrder}
}

func (m Auto) start(s *setup) (_ started, err error) {
	switch {
	case m.Lambda != 0 && !outer.Positive(m.Lambda):
		return started{}, outer.Invalid(fmt.Errorf("the penalty Lambda is %v, and must be positive and finite", m.Lambda))
	case m.Steps != 0 && m.Steps < 4:
		return started{}, outer.Invalid(fmt.Errorf("the number of Steps is %d, and must be at least 4", m.Steps))
	case m.Way != 0 && m.Way != Exact && m.Way != Sampled:
		return started{}, outer.Invalid(fmt.Errorf("%v is not a way: use Exact or Sampled, or leave it unset", m.Way))
	case m.Symmetric && m.OneSided:
		return started{}, outer.Invalid(errors.New("the penalty cannot be both Symmetric and OneSided"))
	}
	o := auto.Options{Way: auto.Way(m.Way), EstimatesOnly: s.estimatesOnly,
		Lambda: m.Lambda, Steps: m.Steps, Symmetric: m.Symmetric, OneSided: m.OneSided, LastIterate: m.LastIterate,
		OuterStep: outer.Schedule(s.settings.OuterStep), Clip: s.settings.Clip, Tolerance: cmp.Or(s.settings.Tolerance, 1e-10)}
	if s.settings.Optimiser != nil {
		if o.Optimiser, err = s.startOptimiser(); err != nil {
			return started{}, err
		}
	}
	method, err := auto.Start(&s.Setup, o)
	return started{method, m.Steps}, err
}
