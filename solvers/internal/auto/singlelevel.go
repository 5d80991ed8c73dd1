package auto

import (
	"cmp"

	"github.com/csbo/csbo/solvers/internal/batch"
	"github.com/csbo/csbo/solvers/internal/outer"
	"github.com/csbo/csbo/solvers/internal/step"
)

// singleLevel takes a stochastic step on each minibatch of a problem with no y.
type singleLevel struct {
	*batch.Minibatch
	step    *step.Stochastic
	choices Choices
}

func startSingleLevel(s *batch.Setup, o Options) (outer.Method, error) {
	if s.Model.Xi.Size+s.Model.Eta.Size == 0 {
		s.Contexts = cmp.Or(s.Contexts, 1) // All would be alike.
	}
	s.Contexts = cmp.Or(s.Contexts, minibatchSize(s.Model))
	minibatch, err := s.NewSingleLevel()
	m := &singleLevel{minibatch, newStochastic(s, o), Choices{Way: cmp.Or(o.Way, Exact), Reason: "there is no y to solve for", Contexts: s.Contexts}}
	return outer.Method{Estimator: m, StepRule: m.step}, err
}

func (m *singleLevel) Recover(*outer.Divergence) bool { return m.step.Retreat() }

func (m *singleLevel) Report() any {
	m.choices.OuterStep, m.choices.BackOffs = m.step.Rate(), m.step.Retreats()
	return Report{m.choices, m.step.Findings(false)}
}
