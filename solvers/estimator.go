package solvers

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/csbo/csbo/internal/compiler/kernel"
	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/solvers/internal/outer"
)

// Estimator gives single hypergradient estimates, for an outer loop of one's
// own. It is safe for concurrent use, one call at a time.
type Estimator struct {
	mutex     sync.Mutex
	setup     *setup
	estimator outer.Estimator
}

// Estimate is one estimate of ∇F.
type Estimate struct {
	// Gradient is the mean over the minibatch, with no damping or clipping.
	Gradient model.Values
	// Level is as in [Progress].
	Level  int
	Counts Counts
}

// NewEstimator compiles a problem. Of the settings, it uses Method, InnerStep,
// Contexts, Workers, Seed and Engine.
func NewEstimator(problem model.Problem, source model.Source, settings Settings) (*Estimator, error) {
	settings.Cluster = nil
	s, err := newSetup(problem, source, settings, nil)
	if err != nil {
		return nil, err
	}
	s.estimatesOnly = true
	method, err := s.start(context.Background())
	if err != nil {
		return nil, err
	}
	return &Estimator{setup: s, estimator: method.Estimator}, nil
}

// Estimate returns what [Minimize] would compute at x in an iteration, which
// counts from 1. Different iterations draw independently, and for [Penalty] the
// iteration is also the number of inner steps. [Auto], [StocBiO], [Reduction] and [SOBA]
// learn from each call, so give them rising iterations along one path of x.
func (e *Estimator) Estimate(ctx context.Context, x model.Values, iteration int) (Estimate, error) {
	if iteration < 1 {
		return Estimate{}, fmt.Errorf("the iteration is %d, and must be at least 1", iteration)
	}
	e.mutex.Lock()
	defer e.mutex.Unlock()
	s := e.setup
	if err := errors.Join(ctx.Err(), s.Model.X.Pack(s.X, x)); err != nil {
		return Estimate{}, err
	}
	defer s.Halt.With(ctx)()

	var counts program.Work
	found, err := e.estimator.Estimate(iteration, &counts)
	if errors.Is(err, outer.ErrNotFinite) || err == nil && kernel.Best().FirstNonFinite(found.Gradient) >= 0 {
		err = outer.ExplainNotFinite(e.estimator, iteration, false, err)
	}
	switch {
	case errors.Is(err, program.ErrHalted):
		return Estimate{}, ctx.Err()
	case err != nil:
		return Estimate{}, exported(err)
	case found.Accept != nil:
		found.Accept()
	}
	return Estimate{Gradient: s.Model.X.View(found.Gradient).Clone(), Level: found.Level, Counts: Counts(counts)}, nil
}
