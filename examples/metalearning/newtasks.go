package main

import (
	"context"
	"fmt"

	"github.com/csbo/csbo/examples/internal/cli"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/report"
	"github.com/csbo/csbo/solvers"
)

// newTasks are tasks that x was not learned on.
type newTasks struct {
	problem        model.Problem
	training, test rows
}

func (n newTasks) count() int { return n.test.tasks[n.test.len()-1] + 1 }

// compare shows what the learned x and the adaptation each contribute.
func (n newTasks) compare(ctx context.Context, x model.Values) (cli.Conclusion, error) {
	adapter, err := solvers.NewAdapter(n.problem, solvers.LowerSettings{})
	if err != nil {
		return cli.Conclusion{}, err
	}
	adaptedFrom := func(start model.Values) func(rows) (model.Values, error) {
		return func(training rows) (model.Values, error) {
			solution, err := adapter.Adapt(ctx, start, nil, training.values(""))
			return solution.Y, err
		}
	}
	zero := x.Clone()
	clear(zero.Get("w"))

	c := cli.Conclusion{Text: fmt.Sprintf("Test error on %d new tasks, with %d rows each to adapt on:", n.count(), n.training.of(0).len())}
	for _, way := range []struct {
		metric, text string
		fit          func(rows) (model.Values, error)
	}{
		{"new_task_error", "adapted from the learned x", adaptedFrom(x)},
		{"new_task_error_from_zero", "adapted from zero", adaptedFrom(zero)},
		{"new_task_error_unadapted", "the learned x, unadapted", func(rows) (model.Values, error) { return x, nil }},
	} {
		rate, err := n.meanError(way.fit)
		if err != nil {
			return cli.Conclusion{}, fmt.Errorf("new tasks, %s: %w", way.text, err)
		}
		c.Metrics = append(c.Metrics, report.Metric{Name: way.metric, Value: rate})
		c.Text += fmt.Sprintf("\n  %-28s %5.1f%%", way.text, 100*rate)
	}
	return c, nil
}

func (n newTasks) meanError(fit func(training rows) (model.Values, error)) (mean float64, err error) {
	for task := range n.count() {
		classifier, err := fit(n.training.of(task))
		if err != nil {
			return 0, err
		}
		rate, err := errorOn(n.test.of(task), classifier)
		if err != nil {
			return 0, err
		}
		mean += rate / float64(n.count())
	}
	return mean, nil
}
