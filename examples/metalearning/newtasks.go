package main

import (
	"cmp"
	"context"
	"fmt"

	"github.com/csbo/csbo/examples/internal/cli"
	"github.com/csbo/csbo/heldout"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/report"
	"github.com/csbo/csbo/solvers"
)

// heldOutScorer scores x on tasks that it was not learned on.
func heldOutScorer(problem model.Problem, data *tasks, which split) (*heldout.Scorer, error) {
	training, errTraining := data.take(which.training, "")
	test, errTest := data.take(which.test, "val_")
	if err := cmp.Or(errTraining, errTest); err != nil {
		return nil, err
	}
	var list []heldout.Task
	for i := range test {
		list = append(list, heldout.Task{Training: training[i], Test: test[i]})
	}
	return heldout.NewScorer(problem, list, heldout.Settings{
		Lower: solvers.LowerSettings{Tolerance: 1e-6}, Metrics: map[string]solvers.Metric{"error": errorRate},
	})
}

// conclude shows what the learned x and the adaptation each contribute.
func conclude(ctx context.Context, held *heldout.Scorer, count int, x model.Values) (cli.Conclusion, error) {
	zero := x.Clone()
	clear(zero.Get("w"))
	c := cli.Conclusion{Text: fmt.Sprintf("On %d held-out tasks:\tcross-entropy\terror", count)}
	for _, way := range []struct {
		suffix, text string
		score        func() (heldout.Score, error)
	}{
		{"", "adapted from the learned x", func() (heldout.Score, error) { return held.Score(ctx, x) }},
		{"_from_zero", "adapted from zero", func() (heldout.Score, error) { return held.Score(ctx, zero) }},
		{"_unadapted", "the learned x, unadapted", func() (heldout.Score, error) { return held.Unadapted(x, x) }},
	} {
		score, err := way.score()
		if err != nil {
			return cli.Conclusion{}, fmt.Errorf("held-out tasks, %s: %w", way.text, err)
		}
		loss, rate := score.Objective, score.Metrics["error"]
		c.Metrics = append(c.Metrics,
			report.Metric{Name: "new_task_loss" + way.suffix, Value: loss}, report.Metric{Name: "new_task_error" + way.suffix, Value: rate})
		c.Text += fmt.Sprintf("\n  %s\t%.4f\t%.1f%%", way.text, loss, 100*rate)
	}
	return c, nil
}
