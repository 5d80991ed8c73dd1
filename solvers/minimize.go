// Package solvers minimises contextual stochastic bilevel problems. [Minimize]
// needs only a budget, and then runs the fully first-order method [Auto]. The
// paper's algorithms and baselines are other values of [Method]. A [Yardstick]
// scores any x, an [Adapter] solves the lower level for new contexts, and
// [Diagnose] looks for what makes a problem hard.
package solvers

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/csbo/csbo/internal/engine"
	"github.com/csbo/csbo/model"
)

// Minimize runs the outer loop x ← x − α_k·estimate until a budget is spent. The
// source may be nil if the problem has no data.
//
// A run that fails, diverges or is cancelled returns its last good x with the
// error. Cancellation and the time budget take effect inside an inner loop.
func Minimize(ctx context.Context, problem model.Problem, source model.Source, settings Settings) (Result, error) {
	r, err := newRun(problem, source, settings)
	if err = r.agreeToStart(settings, err); err == nil {
		err = r.resume()
	}
	switch {
	case r == nil:
		return Result{}, err
	case err != nil:
		return Result{X: r.model.X.View(r.x).Clone()}, err
	}
	r.listen(ctx)
	status, err := r.classify(ctx, r.loop(ctx))
	return r.finish(ctx, status, err)
}

// run is the state of the outer loop.
type run struct {
	*setup
	estimator estimator
	descent   *descent
	monitor   *monitor
	saver     saver
	progress  Progress
	// identity is set if a checkpoint or a cluster needs it.
	identity []trait
}

// newRun returns nil only if there is no x yet.
func newRun(problem model.Problem, source model.Source, settings Settings) (*run, error) {
	if settings.Iterations == 0 && settings.InnerSteps == 0 && settings.Time == 0 && settings.Monitor.Patience == 0 {
		return nil, invalid(errors.New("there is no budget: set Iterations, InnerSteps or Time"))
	}
	s, err := newSetup(problem, source, settings)
	if s == nil {
		return nil, err
	}
	r := &run{setup: s, monitor: newMonitor(s)}
	if err == nil && (settings.Checkpoint.Path != "" || s.transport != nil) {
		r.identity, err = identify(s)
	}
	if err == nil {
		r.estimator, err = s.settings.Method.start(s)
	}
	if err != nil {
		return r, err
	}
	var pilot *pilot
	if auto, ok := r.estimator.(*auto); ok {
		pilot = auto.pilot
	}
	if r.descent, err = newDescent(s, pilot); err == nil {
		r.progress.X = s.model.X.View(r.descent.answer())
	}
	return r, err
}

// loop returns why it ended: an error, or the [Status] of a budget.
func (r *run) loop(ctx context.Context) error {
	defer r.haltWith(ctx)()
	clock := startClock(r.timeBudget(), r.progress.Elapsed, r.requestHalt)
	defer func() { r.progress.Elapsed = clock.stop() }()
	unclocked := func(work func(context.Context) error) error {
		r.progress.Elapsed = clock.pause()
		defer clock.resume()
		return work(ctx)
	}

	for {
		if r.monitor.due(r.progress.Iteration) {
			if err := unclocked(r.watch); err != nil {
				return err
			}
		}
		if err := r.checkBudgets(ctx); err != nil {
			return err
		}
		err := r.iterate(r.progress.Iteration + 1)
		if r.backsOff(err) {
			continue
		}
		if err == nil && (r.settings.Callback != nil || r.saver.active) {
			err = unclocked(r.report)
		}
		if err != nil {
			return err
		}
	}
}

// ended is a reason to stop that is no error.
type ended Status

func (e ended) Error() string { return Status(e).String() }

func (r *run) checkBudgets(ctx context.Context) error {
	s := &r.settings
	switch {
	case s.Iterations > 0 && r.progress.Iteration >= s.Iterations:
		return ended(IterationLimit)
	case s.InnerSteps > 0 && r.progress.Counts.InnerSteps >= s.InnerSteps:
		return ended(InnerStepLimit)
	case r.monitor.outOfPatience():
		return ended(OutOfPatience)
	case ctx.Err() != nil || r.requested.Load():
		return engine.ErrHalted
	}
	return nil
}

// iterate takes outer step k. If it is halted, it leaves the run as it was.
func (r *run) iterate(k int) error {
	if k == 1 {
		if err := r.estimator.checkInnerStep(0); err != nil {
			return inIteration(k, err)
		}
	}
	counts, guard := r.progress.Counts, r.descent.guard
	e, err := r.estimator.estimate(k, &counts)
	length := length2(e.gradient)
	switch {
	case errors.Is(err, errNotFinite), !(length <= math.MaxFloat64):
		return explainNotFinite(r.estimator, k, k > 1)
	case err != nil:
		return inIteration(k, err)
	case length > surprise*guard.checked:
		if err := r.estimator.checkInnerStep(k); err != nil {
			return inIteration(k, err)
		}
		guard.checked = length
	}

	if err := r.descent.step(k, e, length); err != nil {
		return err
	}
	if e.accept != nil {
		e.accept()
	}
	r.progress.Iteration, r.progress.Level, r.progress.Counts = k, e.level, counts
	return nil
}

func inIteration(k int, err error) error {
	if errors.As(err, new(*DivergenceError)) {
		return err
	}
	return fmt.Errorf("iteration %d: %w", k, err)
}

// backsOff lets [Auto] answer a divergence with shorter steps.
func (r *run) backsOff(err error) bool {
	if err == nil {
		return false
	}
	auto, ok := r.estimator.(*auto)
	var divergence *DivergenceError
	return ok && errors.As(err, &divergence) && auto.backOff(divergence, r.descent)
}

// report follows each iteration, off the clock.
func (r *run) report(context.Context) error {
	if r.settings.Callback != nil {
		if err := engine.Protect(func() error { return r.settings.Callback(r.progress) }); err != nil {
			return fmt.Errorf("the callback after iteration %d: %w", r.progress.Iteration, err)
		}
	}
	if r.saver.due() {
		return r.save()
	}
	return nil
}
