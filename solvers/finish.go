package solvers

import (
	"context"
	"errors"

	"github.com/csbo/csbo/internal/engine"
)

// classify turns the reason for which the loop ended into a status and an error.
func (r *run) classify(ctx context.Context, reason error) (Status, error) {
	var budget ended
	switch halted := errors.Is(reason, engine.ErrHalted); {
	case errors.As(reason, &budget):
		return Status(budget), nil
	case errors.Is(reason, ErrStop):
		return Stopped, nil
	case ctx.Err() != nil && (halted || errors.Is(reason, ctx.Err())):
		return Cancelled, ctx.Err()
	case halted:
		return TimeLimit, nil
	case errors.As(reason, new(*DivergenceError)):
		return Diverged, reason
	}
	return Failed, reason
}

// finish saves the run, and picks the x to return.
func (r *run) finish(ctx context.Context, status Status, err error) (Result, error) {
	status, err = r.agreeToStop(ctx, status, err)

	// After a divergence, or a step that failed half way, the last checkpoint is the better one.
	if r.saver.active && status != Diverged && !r.descent.broken && !r.saver.failed {
		if unsaved := r.save(); unsaved != nil && err == nil {
			status, err = Failed, unsaved
		} else if unsaved != nil {
			err = errors.Join(err, unsaved)
		}
	}

	x, iterations := r.descent.answer(), r.progress.Iteration
	if guard := r.descent.guard; status == Diverged && guard.blamesX(err) {
		x, iterations = guard.good, guard.iteration
	}
	// This last look comes after the save, so that a longer budget goes on as if unbroken.
	if err == nil && r.monitor.unseen(iterations) {
		if unscored := r.watch(ctx); unscored != nil {
			status, err = r.classify(ctx, unscored)
		}
	}
	result := Result{Iterations: iterations, Status: status, Counts: r.progress.Counts, Elapsed: r.progress.Elapsed}
	if m := r.monitor; m.hasBest() {
		x, result.BestIteration, result.BestMetric = m.best, m.bestIteration, m.bestValue
	}
	result.X = r.model.X.View(x).Clone()
	if auto, ok := r.estimator.(*auto); ok {
		result.Choices, result.Findings = auto.choices(), auto.findings()
	}
	return r.shareResult(result, err)
}
