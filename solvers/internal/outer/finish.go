package outer

import (
	"context"
	"errors"
	"slices"

	"github.com/csbo/csbo/internal/program"
)

// classify turns the reason for which the loop ended into a status and an error.
func classify(ctx context.Context, reason error) (Status, error) {
	var end End
	switch halted := errors.Is(reason, program.ErrHalted); {
	case errors.As(reason, &end):
		return Status(end), nil
	case ctx.Err() != nil && (halted || errors.Is(reason, ctx.Err())):
		return Cancelled, ctx.Err()
	case halted:
		return TimeLimit, nil
	case errors.As(reason, new(*Divergence)):
		return Diverged, reason
	}
	return Failed, reason
}

// audit passes on the reason for which the budgets end a run. A monitor chooses x by its own measure.
func (r *Run) audit(reason error) error {
	auditor, can := r.Estimator.(Auditor)
	if !can || r.Monitor != nil || !errors.As(reason, new(End)) {
		return reason
	}
	answer, err := auditor.Audit()
	if err != nil {
		return err
	}
	r.audited = answer
	return reason
}

// finish saves the run, and picks the x to return.
func (r *Run) finish(ctx context.Context, status Status, err error) (Result, error) {
	status, err = r.Peers.AgreeToStop(ctx, r.progress.Iteration, status, err)

	// After a divergence, or a step that failed half way, the last checkpoint is the better one.
	if r.Saver.active() && status != Diverged && !r.torn && !r.Saver.failed {
		if unsaved := r.save(); unsaved != nil && err == nil {
			status, err = Failed, unsaved
		} else if unsaved != nil {
			err = errors.Join(err, unsaved)
		}
	}

	result := Result{Answer: r.audited, Progress: r.progress}
	if result.X == nil {
		result.Answer = answerOf(r.StepRule)
	}
	if divergence := new(Divergence); status == Diverged && errors.As(err, &divergence) {
		if x, iteration := r.StepRule.LastGood(divergence); x != nil {
			result.Answer, result.Iteration = Unmeasured(x), iteration
		}
	}
	// This last look comes after the save, so that a longer budget goes on as if unbroken.
	if err == nil && r.Monitor.unseen(result.Iteration) {
		if unscored := r.measure(ctx); unscored != nil {
			status, err = classify(ctx, unscored)
		}
	}
	if m := r.Monitor; m.hasBest() {
		result.Answer, result.BestIteration, result.BestMetric = m.best, m.bestIteration, m.bestValue
	}
	if reporter, ok := r.Estimator.(Reporter); ok {
		result.Report = reporter.Report()
	}
	if r.Saver.active() {
		result.Notices = r.Saver.Notices()
	}
	result.X, result.Status = slices.Clone(result.X), status
	return r.Peers.ShareResult(result, err)
}
