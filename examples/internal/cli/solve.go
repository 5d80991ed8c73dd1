package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/report"
	"github.com/csbo/csbo/solvers"
)

// outcome is a run that has an x, whether or not it finished.
type outcome struct {
	solvers.Result
	method    string
	monitored bool
	// final is empty if the last x could not be scored.
	initial, final Score
	history        report.History
	conclusion     Conclusion
	// folds are the runs that were combined, if any.
	folds []*outcome
}

// solveOnce runs one method, and reports whatever x it reaches.
func (c *call) solveOnce(ctx context.Context) error {
	var run *outcome
	var failure error
	if c.Folds != nil {
		run, failure = c.solveFolds(ctx)
	} else {
		run, failure = c.solve(ctx, c.whole(), cmp.Or(c.Checkpoint, c.input.Checkpoint))
	}
	if run == nil {
		return failure
	}
	if failure == nil && c.Conclude != nil {
		run.conclusion, failure = c.Conclude(ctx, run.X)
		failure = explain(failure, solvers.Settings{}, run.Iterations)
	}
	saved := run.save(c.out, c.Experiment)
	run.warn(c.stderr)
	var err error
	if c.json {
		run.writeChoices(c.stderr)
		err = run.writeJSON(c.stdout)
	} else {
		err = run.writeSummary(c.stdout)
	}
	switch {
	case c.out != "" && saved == nil:
		fmt.Fprintf(c.readable, "\nThe results are in %s.\n", c.out)
	case c.out == "" && !c.json:
		fmt.Fprintln(c.readable, "\nAdd -out DIR to save x, the history and its curves.")
	}
	return errors.Join(failure, saved, err)
}

// solve scores the first and last x, and those between if they will be kept. It
// returns nil if the run never started, and on the ranks that do not lead.
func (c *call) solve(ctx context.Context, data Fold, checkpoint string) (*outcome, error) {
	bar := report.NewProgress(c.stderr)
	defer bar.Close()
	var latest Score
	const points = 50
	runs := max(len(c.Folds), 1)
	recorder := report.Recorder{Points: points / runs, Progress: bar.Update, Score: func(ctx context.Context, x model.Values) (_ []report.Metric, err error) {
		latest, err = c.scoreOn(ctx, data, x)
		return latest.Metrics, err
	}}
	if c.out == "" && c.input.Checkpoint == "" {
		recorder.Points = 1
	}
	run := &outcome{method: c.single(), monitored: data.Monitor.Metric != nil}

	settings, err := c.settings(c.Presets, run.method)
	settings.Cluster, settings.Monitor, settings.Checkpoint = c.cluster, data.Monitor, solvers.Checkpoint{Path: checkpoint, Preset: c.choices()}
	settings.Time = (settings.Time + time.Duration(runs-1)) / time.Duration(runs)
	if c.hasBudget() {
		settings.Monitor.Patience = 0
	}
	if err == nil && c.leads {
		bar.Update(0, "scoring the start")
		err = recorder.Start(ctx, c.Problem, &settings)
		run.initial = latest
	}
	if err = c.agree(err); err != nil {
		return nil, explain(err, settings, 0)
	}

	run.Result, err = solvers.Minimize(ctx, c.Problem, data.Source, settings)
	// A run that was refused must not overwrite the files of an earlier one.
	if !c.leads || run.X == nil || run.Status == solvers.Failed && run.Iterations == 0 {
		return nil, explain(err, settings, run.Iterations)
	}

	unscored := recorder.Finish(ctx, run.Result)
	if unscored == nil {
		run.final = latest
	}
	run.history = recorder.History
	if err = explain(cmp.Or(err, unscored), settings, run.Iterations); run.Status == solvers.Cancelled && c.input.Checkpoint != "" {
		err = fmt.Errorf("%w; the same command goes on from %s", err, c.input.Checkpoint)
	}
	return run, err
}

// explain puts an error in the terms of the command line.
func explain(err error, settings solvers.Settings, iterations int) error {
	var divergence *solvers.DivergenceError
	switch {
	case errors.Is(err, context.Canceled):
		return errors.Join(fmt.Errorf("interrupted after %d iterations", iterations), besidesCancelled(err))
	case !errors.As(err, &divergence):
		return err
	}
	name, schedule := "-outer-step", settings.OuterStep
	if divergence.Setting == "InnerStep" {
		name, schedule = "-inner-step", settings.InnerStep
	}
	if schedule == nil || divergence.Setting == "HessianStep" {
		return err
	}
	return fmt.Errorf("%w: run again with %s below %.3g", err, name, schedule(0))
}

// besidesCancelled returns what else went wrong in an interrupted run, such as a failed save.
func besidesCancelled(err error) (others error) {
	var joined interface{ Unwrap() []error }
	if errors.As(err, &joined) {
		for _, part := range joined.Unwrap() {
			if !errors.Is(part, context.Canceled) {
				others = errors.Join(others, part)
			}
		}
	}
	return others
}
