package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/csbo/csbo/report"
	"github.com/csbo/csbo/solvers"
)

// grace is how long scoring may go on after an interrupt.
const grace = 500 * time.Millisecond

// outcome is a run that has an x, whether or not it finished.
type outcome struct {
	solvers.Result
	// final is empty if the last x could not be scored.
	initial, final Score
	history        report.History
	conclusion     Conclusion
}

// solve runs one method and scores its first and last x, and with curves those
// between. It returns nil only if the run never started.
func solve(ctx context.Context, e *Experiment, settings solvers.Settings, curves bool, stderr io.Writer) (*outcome, error) {
	bar := report.NewProgress(stderr)
	defer bar.Close()

	start, err := solvers.InitialX(e.Problem, settings.Seed)
	if err != nil {
		return nil, err
	}
	r := &recorder{score: e.Score}
	run := &outcome{}
	bar.Update(0, "scoring the start")
	if run.initial, err = r.record(ctx, solvers.Progress{X: start}); err != nil {
		return nil, explain(err, settings, 0)
	}

	settings.Callback = func(p solvers.Progress) error {
		spent := shareSpent(settings, p)
		bar.Update(spent, fmt.Sprintf("iteration %d", p.Iteration))
		if !curves {
			return nil
		}
		return r.recordIfDue(ctx, p, spent)
	}
	run.Result, err = solvers.Minimize(ctx, e.Problem, e.Source, settings)
	if run.X == nil {
		return nil, err
	}

	scoring, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })()
	r.forgetFrom(run.Iterations)
	var unscored error
	run.final, unscored = r.record(scoring, solvers.Progress{Iteration: run.Iterations, X: run.X, Counts: run.Counts, Elapsed: run.Elapsed})
	run.history = r.history
	if err == nil {
		err = unscored
	}
	if err == nil && e.Conclude != nil {
		run.conclusion, err = e.Conclude(ctx, run.X)
	}
	return run, explain(err, settings, run.Iterations)
}

// shareSpent is the share of whichever budget is nearer its end.
func shareSpent(settings solvers.Settings, p solvers.Progress) (share float64) {
	if settings.Iterations > 0 {
		share = float64(p.Iteration) / float64(settings.Iterations)
	}
	if settings.Time > 0 {
		share = max(share, p.Elapsed.Seconds()/settings.Time.Seconds())
	}
	return min(share, 1)
}

// explain puts an error in the terms of the command line.
func explain(err error, settings solvers.Settings, iterations int) error {
	var divergence *solvers.DivergenceError
	switch {
	case errors.Is(err, context.Canceled):
		return fmt.Errorf("interrupted after %d iterations", iterations)
	case !errors.As(err, &divergence):
		return err
	}
	name, size := "-outer-step", settings.OuterStep(0)
	if divergence.Setting == "InnerStep" {
		name, size = "-inner-step", settings.InnerStep(0)
	}
	return fmt.Errorf("%w: run again with %s below %.3g", err, name, size)
}
