// Package solvers minimises contextual stochastic bilevel problems with the
// fully first-order methods [Penalty] and [RTMLMC]. It also scores any x with a
// [Yardstick], and solves the lower level for new contexts with an [Adapter].
package solvers

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/csbo/csbo/internal/engine"
	"github.com/csbo/csbo/internal/kernel"
	"github.com/csbo/csbo/model"
)

// Minimize runs the outer loop x ← x − α_k·estimate until a budget is spent. The
// source may be nil if the problem has no data.
//
// A run that fails, diverges or is cancelled returns its last good x with the
// error. Cancellation and the time budget take effect inside an inner loop.
func Minimize(ctx context.Context, problem model.Problem, source model.Source, settings Settings) (Result, error) {
	if settings.Iterations == 0 && settings.Time == 0 {
		return Result{}, errors.New("invalid setting: there is no budget: set Iterations, Time or both")
	}
	batch, err := newMinibatch(problem, source, settings)
	if batch == nil {
		return Result{}, err
	}
	r := &run{minibatch: batch, guard: newGuard(batch.x), progress: Progress{X: batch.model.X.View(batch.x)}}
	status := Failed
	if err == nil {
		status, err = r.loop(ctx)
	}

	x, iterations := r.x, r.progress.Iteration
	if status == Diverged {
		x, iterations = r.guard.lastGood(x, iterations, err)
	}
	return Result{
		X: batch.model.X.View(x).Clone(), Iterations: iterations,
		Status: status, Counts: r.progress.Counts, Elapsed: r.progress.Elapsed,
	}, err
}

// run is the state of the outer loop.
type run struct {
	*minibatch
	guard    *guard
	progress Progress
}

func (r *run) loop(ctx context.Context) (Status, error) {
	defer r.haltWith(ctx)()
	clock := startClock(r.settings.Time, &r.halted)
	defer func() { r.progress.Elapsed = clock.stop() }()

	var err error
	for k := 1; err == nil; k++ {
		switch {
		case r.settings.Iterations > 0 && k > r.settings.Iterations:
			return IterationLimit, nil
		case ctx.Err() != nil:
			return Cancelled, ctx.Err()
		}
		if err = r.iterate(k); err == nil && r.settings.Callback != nil {
			r.progress.Elapsed = clock.pause()
			err = r.callBack()
			clock.resume()
		}
	}

	var divergence *DivergenceError
	switch {
	case errors.Is(err, ErrStop):
		return Stopped, nil
	case ctx.Err() != nil && (errors.Is(err, errHalted) || errors.Is(err, ctx.Err())):
		return Cancelled, ctx.Err()
	case errors.Is(err, errHalted):
		return TimeLimit, nil
	case errors.As(err, &divergence):
		return Diverged, err
	}
	return Failed, err
}

// iterate takes outer step k.
func (r *run) iterate(k int) error {
	if k == 1 {
		if err := r.checkInnerStep(k, r.settings.Method.trial(), 1); err != nil {
			return err
		}
	}
	alpha, err := stepSize("OuterStep", r.settings.OuterStep, k)
	if err != nil {
		return err
	}
	p, counts := r.plan(k), r.progress.Counts

	sum, err := r.estimate(p, &counts)
	norm := math.Sqrt(kernel.Best().SumSquares(sum))
	switch {
	case errors.Is(err, errNotFinite), !(norm <= math.MaxFloat64):
		return r.explainNotFinite(p, k > 1)
	case err != nil:
		return fmt.Errorf("iteration %d: %w", k, err)
	case r.guard.surprisedBy(norm):
		if err := r.checkInnerStep(k, p, r.settings.Contexts); err != nil {
			return err
		}
	}

	// x ← x − α·(mean of the estimates)
	step := alpha * p.damping / float64(r.settings.Contexts)
	if !r.guard.allowStep(r.x, k, step*norm) {
		return &DivergenceError{Iteration: k, Setting: "OuterStep", cause: "x is growing without bound"}
	}
	kernel.Best().AddScaled(r.x, r.x, -step, sum)
	r.progress.Iteration, r.progress.Level, r.progress.Counts = k, p.level, counts
	return nil
}

func (r *run) callBack() error {
	if err := engine.Protect(func() error { return r.settings.Callback(r.progress) }); err != nil {
		return fmt.Errorf("the callback after iteration %d: %w", r.progress.Iteration, err)
	}
	return nil
}
