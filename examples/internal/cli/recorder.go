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
	score   func(context.Context, model.Values) (Score, error)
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
	r.history = append(r.history, report.Point{
		Iteration: p.Iteration, InnerSteps: p.Counts.InnerSteps, Seconds: p.Elapsed.Seconds(), Metrics: score.Metrics,
	})
	return score, nil
}

// recordIfDue scores the first iterate past each grid point, unless scoring is
// ahead of its time. The last point is left to the end of the run.
func (r *recorder) recordIfDue(ctx context.Context, p solvers.Progress, spent float64) error {
	point := math.Floor(spent*gridPoints + 1e-9)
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

// forgetFrom makes room for the last point, which after a divergence lies before others.
func (r *recorder) forgetFrom(iteration int) {
	r.history = slices.DeleteFunc(r.history, func(p report.Point) bool { return p.Iteration >= iteration })
}
