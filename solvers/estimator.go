package solvers

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/kernel"
	"github.com/csbo/csbo/model"
)

// Estimator gives single hypergradient estimates, for an outer loop of one's
// own. It is safe for concurrent use, one call at a time.
type Estimator struct {
	mutex sync.Mutex
	batch *minibatch
}

// Estimate is one estimate of ∇F.
type Estimate struct {
	// Gradient is the mean over the minibatch, with no damping applied.
	Gradient model.Values
	// Level is the n that [RTMLMC] drew, and 0 for other methods.
	Level  int
	Counts Counts
}

// NewEstimator compiles a problem. It ignores the settings' budgets, OuterStep and Callback.
func NewEstimator(problem model.Problem, source model.Source, settings Settings) (*Estimator, error) {
	batch, err := newMinibatch(problem, source, settings)
	if err != nil {
		return nil, err
	}
	return &Estimator{batch: batch}, nil
}

// Estimate returns what [Minimize] would compute at x in an iteration, which
// counts from 1. Different iterations draw independently, and for [Penalty] the
// iteration is also the number of inner steps.
func (e *Estimator) Estimate(ctx context.Context, x model.Values, iteration int) (Estimate, error) {
	if iteration < 1 {
		return Estimate{}, fmt.Errorf("the iteration is %d, and must be at least 1", iteration)
	}
	e.mutex.Lock()
	defer e.mutex.Unlock()
	b := e.batch
	if err := errors.Join(ctx.Err(), b.model.X.Pack(b.x, x)); err != nil {
		return Estimate{}, err
	}
	defer b.haltWith(ctx)()

	p := b.plan(iteration)
	estimate := Estimate{Level: p.level}
	sum, err := b.estimate(p, &estimate.Counts)
	switch {
	case errors.Is(err, errHalted):
		return Estimate{}, ctx.Err()
	case errors.Is(err, errNotFinite), err == nil && kernel.Best().FirstNonFinite(sum) >= 0:
		return Estimate{}, b.explainNotFinite(p, false)
	case err != nil:
		return Estimate{}, err
	}
	floats.Scale(1/float64(b.settings.Contexts), sum)
	estimate.Gradient = b.model.X.View(sum).Clone()
	return estimate, nil
}

// haltWith halts the workers when ctx ends, until the function that it returns is called.
func (b *minibatch) haltWith(ctx context.Context) (release func()) {
	halted := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		b.halted.Store(true)
		close(halted)
	})
	return func() {
		if !stop() {
			<-halted
		}
		b.halted.Store(false)
	}
}
