package cli

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/report"
	"github.com/csbo/csbo/solvers"
)

const (
	// gridPoints is how many equal shares of the budget end with a score.
	gridPoints = 50
	// allowance is the time that scoring may take beyond half of the solver's,
	// so that a short run has curves too.
	allowance = 3 * time.Second
)

// recorder builds the history of one run.
type recorder struct {
	score func(context.Context, model.Values) (Score, error)
	// history is replaced by a checkpoint's when the run resumes.
	history report.History
	// passed is the last grid point reached, and cost the time of the scores on the grid.
	passed float64
	cost   time.Duration
}

func (r *recorder) record(ctx context.Context, p solvers.Progress) (Score, error) {
	score, err := r.score(ctx, p.X)
	if err != nil {
		return Score{}, fmt.Errorf("scoring iteration %d: %w", p.Iteration, err)
	}
	point := pointAt(p)
	point.Metrics = score.Metrics
	r.history = append(r.history, point)
	return score, nil
}

func (r *recorder) recordStart(ctx context.Context, problem model.Problem, seed uint64) (Score, error) {
	start, err := solvers.InitialX(problem, seed)
	if err != nil {
		return Score{}, err
	}
	return r.record(ctx, solvers.Progress{X: start})
}

// recordIfDue scores the first iterate past each grid point, unless scoring is
// ahead of its time. The last point is left to the end of the run.
func (r *recorder) recordIfDue(ctx context.Context, settings solvers.Settings, p solvers.Progress) error {
	mark := func(spent float64) float64 { return math.Floor(spent*gridPoints + 1e-9) }
	if len(r.history) > 0 {
		r.passed = max(r.passed, mark(shareSpent(settings, r.history[len(r.history)-1])))
	}
	spent := shareSpent(settings, pointAt(p))
	point := mark(spent)
	if point <= r.passed || point >= gridPoints {
		return nil
	}
	r.passed = point
	if r.cost > p.Elapsed/2+time.Duration(spent*float64(allowance)) {
		return nil
	}
	began := time.Now()
	_, err := r.record(ctx, p)
	r.cost += time.Since(began)
	return err
}

// recordEnd scores the x that a run returned, even for a moment after an interrupt.
func (r *recorder) recordEnd(ctx context.Context, result solvers.Result) (Score, error) {
	scoring, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(grace, cancel) })()
	// After a divergence, the last point lies before others.
	r.history = slices.DeleteFunc(r.history, func(p report.Point) bool { return p.Iteration >= result.Iterations })
	return r.record(scoring, solvers.Progress{Iteration: result.Iterations, X: result.X, Counts: result.Counts, Elapsed: result.Elapsed})
}

func pointAt(p solvers.Progress) report.Point {
	return report.Point{Iteration: p.Iteration, InnerSteps: p.Counts.InnerSteps, Seconds: p.Elapsed.Seconds()}
}

// shareSpent is the share of whichever budget is nearest its end.
func shareSpent(settings solvers.Settings, p report.Point) (share float64) {
	for axis, budget := range [...]float64{
		report.Iterations: float64(settings.Iterations), report.InnerSteps: float64(settings.InnerSteps), report.Seconds: settings.Time.Seconds(),
	} {
		if budget > 0 {
			share = max(share, report.Axis(axis).Of(p)/budget)
		}
	}
	return min(share, 1)
}
