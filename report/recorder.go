package report

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/solvers"
)

const (
	defaultPoints = 50
	// allowance is the time that scoring may take beyond half of the solver's,
	// so that a short run has curves too.
	allowance = 3 * time.Second
	// grace is how long the last score may take once the context has ended.
	grace = 250 * time.Millisecond
)

// Recorder builds the [History] of one run. Call [Recorder.Start] before
// [solvers.Minimize], and [Recorder.Finish] after it. It leaves the run's result as it is.
type Recorder struct {
	// Score measures x, which it must not modify or keep. It is required.
	Score func(ctx context.Context, x model.Values) ([]Metric, error)
	// Points is how many equal shares of the budget end with a score, 50 by
	// default. With 1, or with a Patience as the only budget, just the first and
	// last x are scored. Points are skipped where scoring would take more than
	// 3 s plus half of the solver's time.
	Points int
	// Progress, if set, is told after each iteration how much of the budget is
	// spent, from 0 to 1. [Progress.Update] fits.
	Progress func(fraction float64, status string)

	// History is what has been scored. A checkpoint saves and restores it.
	History History

	// passed counts the shares of the budget that are spent, and cost is the time of their scores.
	passed float64
	cost   time.Duration
}

// Start scores the first x, and attaches the recorder to the settings' Callback
// and Checkpoint. Call it once they are complete. Their own Callback still runs.
func (r *Recorder) Start(ctx context.Context, problem model.Problem, settings *solvers.Settings) (err error) {
	switch {
	case r.Score == nil:
		return errors.New("report: the Recorder has no Score: give it one")
	case r.Points < 0:
		return fmt.Errorf("report: the Recorder's Points is negative (%d)", r.Points)
	case settings.Checkpoint.History != nil:
		return errors.New("report: the settings already have a Checkpoint.History, or a Recorder: a run can keep only one")
	}
	given, x := *settings, settings.Start
	if x == nil {
		if x, err = solvers.InitialX(problem, given.Seed); err != nil {
			return err
		}
	}
	r.History, r.passed, r.cost = nil, 0, 0
	if err := r.record(ctx, solvers.Progress{X: x}); err != nil {
		return err
	}
	settings.Checkpoint.History = &r.History
	settings.Callback = func(p solvers.Progress) error {
		if err := r.observe(ctx, &given, p); err != nil || given.Callback == nil {
			return err
		}
		return given.Callback(p)
	}
	return nil
}

// Finish ends the history with the x that the run returned, even if it diverged
// or was cancelled. Once ctx has ended, that score gets a quarter of a second.
func (r *Recorder) Finish(ctx context.Context, result solvers.Result) error {
	if r.Score == nil || result.X == nil {
		return errors.New("report: there is no run to finish: check the errors of Start and Minimize")
	}
	scoring, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })()
	// After a divergence, the last good x lies before some that were scored.
	r.History = slices.DeleteFunc(r.History, func(p Point) bool { return p.Iteration >= result.Iterations })
	return r.record(scoring, solvers.Progress{Iteration: result.Iterations, X: result.X, Counts: result.Counts, Elapsed: result.Elapsed})
}

// observe scores the first iterate past each share of the budget, unless
// scoring is ahead of its time. The last share is left to Finish.
func (r *Recorder) observe(ctx context.Context, settings *solvers.Settings, p solvers.Progress) error {
	spent := budgetSpent(settings, pointAt(p))
	if r.Progress != nil {
		r.Progress(spent, fmt.Sprintf("iteration %d", p.Iteration))
	}
	points := float64(cmp.Or(r.Points, defaultPoints))
	shares := func(spent float64) float64 { return math.Floor(spent*points + 1e-9) }
	if len(r.History) > 0 { // It may come from a checkpoint.
		r.passed = max(r.passed, shares(budgetSpent(settings, r.History[len(r.History)-1])))
	}
	if shares(spent) <= r.passed || shares(spent) >= points {
		return nil
	}
	r.passed = shares(spent)
	if r.cost > p.Elapsed/2+time.Duration(spent*float64(allowance)) {
		return nil
	}
	began := time.Now()
	err := r.record(ctx, p)
	r.cost += time.Since(began)
	return err
}

func (r *Recorder) record(ctx context.Context, p solvers.Progress) error {
	metrics, err := r.Score(ctx, p.X)
	if err != nil {
		return fmt.Errorf("scoring iteration %d: %w", p.Iteration, err)
	}
	point := pointAt(p)
	point.Metrics = slices.Clone(metrics)
	r.History = append(r.History, point)
	return nil
}

func pointAt(p solvers.Progress) Point {
	return Point{Iteration: p.Iteration, InnerSteps: p.Counts.InnerSteps, Seconds: p.Elapsed.Seconds()}
}

// budgetSpent is the share of whichever budget is nearest its end.
func budgetSpent(settings *solvers.Settings, p Point) (share float64) {
	for axis, budget := range [...]float64{
		Iterations: float64(settings.Iterations), InnerSteps: float64(settings.InnerSteps), Seconds: settings.Time.Seconds(),
	} {
		if budget > 0 {
			share = max(share, Axis(axis).Of(p)/budget)
		}
	}
	return min(share, 1)
}
