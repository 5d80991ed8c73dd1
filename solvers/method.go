package solvers

import (
	"context"
	"sync/atomic"

	"github.com/csbo/csbo/autodiff"
	"github.com/csbo/csbo/internal/engine"
	"github.com/csbo/csbo/internal/ranks"
	"github.com/csbo/csbo/model"
)

// Method estimates the hypergradient. [Auto], [Penalty] and [RTMLMC] are fully
// first-order. [Hessian], [StocBiO] and [Reduction] are the paper's baselines.
type Method interface {
	// start checks the method's fields, fills in the settings' defaults, and compiles.
	start(*setup) (estimator, error)
}

// estimator is a method at work.
type estimator interface {
	// estimate works at the setup's x, and adds its work to counts. If it
	// fails, it leaves the estimator's state as it was.
	estimate(k int, counts *Counts) (estimate, error)
	// checkInnerStep replays iteration k, or for 0 a trial, and returns a
	// [DivergenceError] if the inner step is unstable.
	checkInnerStep(k int) error
	// longestLoop is the most inner steps that follow y's start, or 0 if there is no bound.
	longestLoop() int
	persist(*state)
}

// estimate is one iteration's.
type estimate struct {
	// gradient is the mean over the minibatch. The caller may change it, until the next estimate.
	gradient []float64
	level    int
	// damping multiplies the outer step.
	damping float64
	// accept, if set, changes the estimator's state once the step is taken.
	accept func()
}

// setup is what every part of a run shares.
type setup struct {
	settings  Settings
	model     *engine.Model
	source    model.Source
	transport ranks.Transport
	// x is where the workers read the upper variables.
	x []float64
	// halted interrupts every worker at its next sample. A worker's failure
	// raises it for a moment, and a request for good.
	halted, requested atomic.Bool
}

// newSetup checks everything that can be checked before solving. It returns nil if there is no x yet.
func newSetup(problem model.Problem, source model.Source, settings Settings) (*setup, error) {
	if err := settings.check(); err != nil {
		return nil, invalid(err)
	}
	source, schema, err := engine.Open(source)
	if err != nil {
		return nil, err
	}
	s := &setup{settings: settings, source: source, transport: ranks.Of(settings.Cluster)}
	if s.model, err = engine.NewModel(problem, schema, engine.Options{Tape: settings.Engine == autodiff.Tape}); err != nil {
		return nil, err
	}
	if s.x, err = s.model.InitialX(settings.Seed); err != nil {
		return nil, err
	}
	if settings.Start != nil {
		if err := s.model.X.Pack(s.x, settings.Start); err != nil {
			return nil, err
		}
		if err := s.model.ConstraintX().Project(s.model.X.View(s.x)); err != nil {
			return nil, err
		}
	}
	return s, s.model.Preflight(source, s.x, settings.Seed)
}

func (s *setup) worker(lanes int) engine.Worker {
	return engine.Worker{Source: s.source, X: s.x, Lanes: lanes, Halt: &s.halted}
}

func (s *setup) requestHalt() {
	s.requested.Store(true)
	s.halted.Store(true)
}

// goOn lowers the flag, unless a halt has been requested.
func (s *setup) goOn() {
	if s.halted.Store(false); s.requested.Load() {
		s.halted.Store(true)
	}
}

// haltWith halts the workers when ctx ends, until the function that it returns is called.
func (s *setup) haltWith(ctx context.Context) (release func()) {
	halted := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		s.requestHalt()
		close(halted)
	})
	return func() {
		if !stop() {
			<-halted
		}
		s.requested.Store(false)
		s.halted.Store(false)
	}
}
