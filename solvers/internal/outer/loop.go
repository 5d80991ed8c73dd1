package outer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/internal/protect"
	"github.com/csbo/csbo/solvers/internal/checkpoint"
)

// Run is one call of the outer loop.
type Run struct {
	Method
	Peers Peers
	Halt  *Halt

	// Iterations, InnerSteps and Time are budgets, and zero means no limit.
	Iterations int
	InnerSteps int64
	Time       time.Duration
	// Callback, Monitor and Saver may be nil. The callback ends a run with [End].
	Callback func(Progress) error
	Monitor  *Monitor
	Saver    *Saver

	progress Progress
	// audited has no X unless an [Auditor] chose it.
	audited Answer
	// checked is the longest estimate for which the inner step was checked.
	checked float64
	// torn says that a step changed its rule's state and then failed.
	torn bool
}

// Minimize goes on from any checkpoint until a budget is spent. Its result has no X if the run could not begin.
func (r *Run) Minimize(ctx context.Context) (Result, error) {
	if r.Saver != nil {
		defer r.Saver.Release()
	}
	if err := r.resume(); err != nil {
		return Result{}, err
	}
	r.Peers.Listen(ctx)
	status, err := classify(ctx, r.loop(ctx))
	return r.finish(ctx, status, err)
}

// loop returns why it ended: an error, or an [End].
func (r *Run) loop(ctx context.Context) error {
	defer r.Halt.With(ctx)()
	budget := r.Time
	if !r.Peers.Leads() { // The others cannot tell when the leader is off the clock.
		budget = 0
	}
	clock := startClock(budget, r.progress.Elapsed, r.Halt.Request)
	defer func() { r.progress.Elapsed = clock.stop() }()
	unclocked := func(work func(context.Context) error) error {
		r.progress.Elapsed = clock.pause()
		defer clock.resume()
		return work(ctx)
	}

	for {
		if r.Monitor.due(r.progress.Iteration, cmp.Or(r.MonitorEvery, 10)) && !r.waiting() {
			if err := unclocked(r.measure); err != nil {
				return err
			}
		}
		if err := r.checkBudgets(ctx); err != nil {
			return r.audit(err)
		}
		err := r.iterate(r.progress.Iteration + 1)
		if err != nil && r.recovers(err) {
			continue
		}
		if err == nil && (r.Callback != nil || r.Saver.active()) {
			err = unclocked(r.report)
		}
		if err != nil {
			return err
		}
	}
}

func (r *Run) waiting() bool {
	waiter, can := r.Estimator.(Waiter)
	return can && waiter.Waiting()
}

func (r *Run) checkBudgets(ctx context.Context) error {
	switch {
	case r.Iterations > 0 && r.progress.Iteration >= r.Iterations:
		return End(IterationLimit)
	case r.InnerSteps > 0 && r.progress.Counts.InnerSteps >= r.InnerSteps:
		return End(InnerStepLimit)
	case r.Monitor.outOfPatience():
		return End(OutOfPatience)
	case ctx.Err() != nil || r.Halt.Requested():
		return program.ErrHalted
	}
	return nil
}

// iterate takes outer step k. If it is halted, it leaves the run as it was.
func (r *Run) iterate(k int) error {
	if k == 1 {
		if err := r.Estimator.CheckInnerStep(0); err != nil {
			return InIteration(k, err)
		}
	}
	counts := r.progress.Counts
	e, err := r.Estimator.Estimate(k, &counts)
	switch length := Length(e.Gradient); {
	case errors.Is(err, ErrNotFinite), !(length <= math.MaxFloat64):
		return ExplainNotFinite(r.Estimator, k, k > 1, err)
	case err != nil:
		return InIteration(k, err)
	case length > Surprise*r.checked:
		if err := r.Estimator.CheckInnerStep(k); err != nil {
			return InIteration(k, err)
		}
		r.checked = length
	}

	if !e.Idle {
		if err := r.StepRule.Step(k, e); err != nil {
			r.torn = errors.As(err, new(tornStep))
			return err
		}
	}
	if e.Accept != nil {
		e.Accept()
	}
	r.progress.Iteration, r.progress.Level, r.progress.Counts = k, e.Level, counts
	return nil
}

// InIteration says where an error arose, unless it says so itself.
func InIteration(k int, err error) error {
	if errors.As(err, new(*Divergence)) {
		return err
	}
	return fmt.Errorf("iteration %d: %w", k, err)
}

func (r *Run) recovers(err error) bool {
	recoverer, can := r.Estimator.(Recoverer)
	var divergence *Divergence
	return can && errors.As(err, &divergence) && recoverer.Recover(divergence)
}

// report follows each iteration, off the clock.
func (r *Run) report(context.Context) error {
	if r.Callback != nil {
		if err := protect.Call(func() error { return r.Callback(r.progress) }); err != nil {
			return fmt.Errorf("the callback after iteration %d: %w", r.progress.Iteration, err)
		}
	}
	if r.Saver.due() {
		return r.save()
	}
	return nil
}

func (r *Run) measure(ctx context.Context) error {
	return r.Monitor.measure(ctx, r.progress.Iteration, r.StepRule)
}

// Persist covers everything that the next iteration depends on.
func (r *Run) Persist(s *checkpoint.State) {
	checkpoint.Count(s, "iteration", &r.progress.Iteration)
	checkpoint.Count(s, "nanoseconds", &r.progress.Elapsed)
	s.Work("counts/", &r.progress.Counts)
	if r.Monitor != nil && s.Has("monitor/last") {
		r.Monitor.persist(s, r.StepRule.Answer())
	} else {
		s.LikeX("x", r.StepRule.Answer())
	}
	s.Private("loop", 1, func(s *checkpoint.State) { s.Number("checked", &r.checked) })
	r.StepRule.Persist(s)
	r.Estimator.Persist(s)
}
