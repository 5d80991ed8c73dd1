package compare

import (
	"context"
	"fmt"
	"math"

	"github.com/csbo/csbo/internal/protect"
	"github.com/csbo/csbo/report"
	"github.com/csbo/csbo/solvers"
)

// run solves and scores one job, and tells of its share done. It reports false if ctx cut it short.
func (c *comparison) run(ctx context.Context, j job, tell func(share float64)) (record, bool) {
	trial := Trial{Seed: j.seed, Status: Finished, History: report.History{{Metrics: j.start.metrics}}}
	snapshots, status, err := c.solve(ctx, j, func(spent float64) { tell(spent / 2) })
	switch {
	case status == solvers.Diverged:
		trial.end(Diverged, err)
	case err != nil && ctx.Err() != nil:
		return record{}, false
	case err != nil:
		trial.end(Failed, err)
	}

	for i, s := range snapshots {
		if ctx.Err() != nil {
			return record{}, false
		}
		if s.Metrics, err = c.scores.of(ctx, s.x); err != nil {
			if ctx.Err() != nil {
				return record{}, false
			}
			trial.end(Failed, fmt.Errorf("scoring iteration %d: %w", s.Iteration, err))
			break
		}
		trial.History = append(trial.History, s.Point)
		tell(0.5 + 0.5*float64(i)/float64(len(snapshots)))
	}

	last := trial.last()
	for _, m := range j.start.metrics {
		if value, ok := last.Metric(m.Name); ok && finite(m.Value) && !finite(value) {
			trial.end(Diverged, fmt.Errorf("%s is %v at iteration %d", m.Name, value, last.Iteration))
		}
	}
	return newRecord(j.key, c.entries[j.entry].Name, trial), true
}

// solve returns the iterates on the grid, up to the last good one.
func (c *comparison) solve(ctx context.Context, j job, tell func(spent float64)) ([]snapshot, solvers.Status, error) {
	sampler := newSampler(c.options.grid(), j.start.x)
	settings := c.options.settings(c.entries[j.entry])
	settings.Seed, settings.Start = j.seed, j.start.x.Clone()
	settings.Callback = func(p solvers.Progress) error {
		passed, err := sampler.observe(p)
		if passed && settings.Time > 0 {
			tell(min(p.Elapsed.Seconds()/settings.Time.Seconds(), 1))
		} else if passed {
			tell(float64(p.Iteration) / float64(settings.Iterations))
		}
		return err
	}
	var result solvers.Result
	err := protect.Call(func() (err error) {
		result, err = solvers.Minimize(ctx, c.problem, c.source, settings)
		return err
	})
	return sampler.snapshots(result.Iterations), result.Status, err
}

// end keeps the first thing that went wrong.
func (t *Trial) end(status Status, reason error) {
	if t.Status == Finished {
		t.Status, t.Reason = status, reason.Error()
	}
}

func finite(v float64) bool { return math.Abs(v) <= math.MaxFloat64 }
