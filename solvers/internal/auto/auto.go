// Package auto is what solvers.Auto measures and chooses. docs/auto.md has the formulas.
package auto

import (
	"encoding/gob"
	"errors"

	"github.com/csbo/csbo/internal/layout"
	"github.com/csbo/csbo/solvers/internal/batch"
	"github.com/csbo/csbo/solvers/internal/finding"
	"github.com/csbo/csbo/solvers/internal/outer"
	"github.com/csbo/csbo/solvers/internal/step"
)

// stateVersion is that of all the private state in this package.
const stateVersion = 1

// Way converts to solvers.Way, which documents the values.
type Way int

// The ways.
const (
	AnyWay Way = iota
	Exact
	Sampled
)

// Options override choices. Their zero values leave them to the method.
type Options struct {
	Way                              Way
	Lambda                           float64
	Steps                            int
	Symmetric, OneSided, LastIterate bool

	OuterStep outer.Schedule
	Optimiser outer.Optimiser
	Clip      float64
	Tolerance float64

	// EstimatesOnly says that the caller moves x, so that each estimate must be as good as it can be.
	EstimatesOnly bool
}

// Choices has the fields of solvers.Choices, which documents them.
type Choices struct {
	LeastCurvature, GreatestCurvature float64
	Lambda                            float64
	Symmetric                         bool
	Steps, Contexts                   int
	FirstInnerStep, SteadySteps       float64
	OuterStep                         float64
	BackOffs                          int
	Way                               Way
	QuasiNewton, Preconditioned       bool
	SecondOrder                       bool
	Reason                            string
}

// Report is what the method adds to a run's result.
type Report struct {
	Choices  Choices
	Findings []finding.Finding
}

func init() { gob.Register(Report{}) }

func newStochastic(s *batch.Setup, o Options) *step.Stochastic {
	return step.NewStochastic(s.X, s.Model.X, s.Model.SetX(),
		step.StochasticOptions{OuterStep: o.OuterStep, Optimiser: o.Optimiser, Clip: o.Clip, LastIterate: o.LastIterate})
}

// Start chooses a way and compiles it. It sets the size of the setup's minibatch if it has none.
func Start(s *batch.Setup, o Options) (outer.Method, error) {
	inner := o.Lambda != 0 || o.Steps != 0 || o.Symmetric || o.OneSided || s.InnerStep != nil
	constrained := len(s.Model.Constraints) > 0
	needed := o.Way == Exact || constrained
	reason := ""
	switch {
	case constrained && o.Way == Sampled:
		return outer.Method{}, outer.Invalid(errors.New("the Sampled way of Auto cannot take the constraints in SubjectTo: leave Way unset"))
	case needed && inner:
		return outer.Method{}, outer.Invalid(errors.New("Lambda, Steps, Symmetric, OneSided and InnerStep belong to the Sampled way of Auto, " + //nolint:staticcheck // a field's name
			"which cannot be Exact or take the constraints in SubjectTo: leave them unset"))
	case needed:
	case o.Way == Sampled:
		reason = "it was asked for"
	case inner:
		reason = "Lambda, Steps, the form of the penalty or InnerStep was set"
	case s.Model.Kinks().Elsewhere:
		reason = "g has kinks away from y = 0"
	case s.Model.SetY().Has(layout.Unknown):
		reason = "y has a projection of its own"
	}
	if reason == "" {
		method, obstacle, err := startExact(s, o, needed)
		if reason = obstacle; reason == "" || err != nil {
			return method, err
		}
	}
	if !s.Model.HasY() {
		return startSingleLevel(s, o)
	}
	return startSampled(s, o, reason)
}
