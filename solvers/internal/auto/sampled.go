package auto

import (
	"cmp"

	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/solvers/internal/batch"
	"github.com/csbo/csbo/solvers/internal/checkpoint"
	"github.com/csbo/csbo/solvers/internal/curvature"
	"github.com/csbo/csbo/solvers/internal/outer"
	"github.com/csbo/csbo/solvers/internal/step"
)

// sampled estimates ∇F by chains of stochastic gradient steps.
type sampled struct {
	Options
	tuner
	setup  *batch.Setup
	form   form
	loop   *innerLoop
	probe  *curvature.Probe
	step   *step.Stochastic
	bias   *biasTest
	reason string
	// applied is the tuner that the workers follow.
	applied tuner
}

func startSampled(s *batch.Setup, o Options, reason string) (_ outer.Method, err error) {
	// A large y averages much noise by itself, and x then needs iterations more than it needs precision.
	const large, many, few = 1024, 8, 2
	switch m := s.Model; {
	case s.Contexts > 0:
	case m.Xi.Size+m.Eta.Size == 0:
		s.Contexts = 1 // All would be alike.
	case m.Y.Size > large:
		s.Contexts = few
	default:
		s.Contexts = many
	}
	a := &sampled{Options: o, setup: s, reason: reason, form: oneSided, probe: curvature.NewProbe(s), step: newStochastic(s, o),
		bias: newBiasTest(len(s.X)), tuner: tuner{steps: cmp.Or(o.Steps, firstSteps), next: 1}}
	zeroSum := s.Model.ZeroSum()
	if a.Symmetric = o.Symmetric || !o.OneSided && !zeroSum && a.probe.Kinks.Sharp(); a.Symmetric {
		a.form = symmetric
	} else if zeroSum && o.Lambda == 0 {
		a.form, a.Lambda = envelope, 1
	}
	a.loop, err = newInnerLoop(s, a.form, false)
	return outer.Method{Estimator: a, StepRule: a.step}, err
}

func (a *sampled) Estimate(k int, counts *program.Work) (outer.Estimate, error) {
	if err := a.tune(k); err != nil {
		return outer.Estimate{}, err
	}
	e, err := a.loop.Estimate(k, counts)
	if err != nil {
		return e, err
	}
	size := len(a.setup.X)
	u, change := e.Gradient[:size], e.Gradient[size:2*size]
	// A chain that is unstable in one piece of g only bounces in and out of it, and never overflows.
	if a.probe.Kinks.Rounded && a.measured < k && !a.EstimatesOnly && outer.Length(u) > outer.Surprise*a.bias.longest {
		return e, &outer.Divergence{Iteration: k, Setting: "InnerStep", Cause: "g's curvature has jumped"}
	}
	counts.Add(a.unbilled)
	// The step may change the estimate, and the test of its bias needs it as it is.
	copy(a.bias.estimate, u)
	return outer.Estimate{Gradient: u, Objective: e.Objective, Damping: a.damping(), Accept: func() {
		a.unbilled = program.Work{}
		if a.Steps != 0 {
			return
		}
		biased := a.bias.matters(k, change, 1)
		if (biased || growthDue(k)) && a.steps < stepsPerIteration*k {
			a.steps, a.needed = 2*a.steps, 2*a.steps
		}
	}}, nil
}

func (a *sampled) CheckInnerStep(k int) error {
	if err := a.tune(max(k, 1)); err != nil {
		return err
	}
	return a.loop.CheckInnerStep(k)
}

func (a *sampled) Report() any {
	c := a.choices()
	if a.form == envelope {
		c.Lambda = 0
	}
	return Report{c, a.findings()}
}

func (a *sampled) Persist(s *checkpoint.State) {
	s.Private("sampled", stateVersion, func(s *checkpoint.State) {
		a.persist(s)
		a.bias.persist(s)
		checkpoint.Count(s, "auto/unstable", &a.unstable)
		preconditioned := a.probe.Metric != nil
		s.Flag("auto/preconditioned", &preconditioned)
		if preconditioned {
			a.probe.Metric = cmp.Or(a.probe.Metric, curvature.NewMetric(a.setup.Model.Y.Size))
			a.probe.Metric.Persist(s)
		}
	})
}
