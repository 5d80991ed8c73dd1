package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/csbo/csbo/examples/internal/cli"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/report"
	"github.com/csbo/csbo/solvers"
)

// newTasks are tasks that x was not learned on.
type newTasks struct {
	adapter      *solvers.Adapter
	crossEntropy solvers.Metric
	// training and test hold the rows of each task.
	training, test []model.Values
}

func prepareNewTasks(problem model.Problem, data *tasks, which split) (*newTasks, error) {
	adapter, errAdapter := solvers.NewAdapter(problem, solvers.LowerSettings{Tolerance: 1e-6})
	training, errTraining := data.take(which.training, "")
	test, errTest := data.take(which.test, "val_")
	return &newTasks{adapter, solvers.GraphMetric(problem.F), training, test}, errors.Join(errAdapter, errTraining, errTest)
}

// assess returns the means over the tasks' test rows, after adapting from x or with x as it is.
func (n *newTasks) assess(ctx context.Context, x model.Values, adapt bool) (crossEntropy, errorShare float64, err error) {
	for task, test := range n.test {
		classifier := x
		if adapt {
			solution, err := n.adapter.Adapt(ctx, x, nil, n.training[task])
			if err != nil {
				return 0, 0, err
			}
			classifier = solution.Y
		}
		loss, errLoss := n.crossEntropy(task, x, classifier, test, nil)
		rate, errRate := errorRate(task, x, classifier, test, nil)
		if err := errors.Join(errLoss, errRate); err != nil {
			return 0, 0, err
		}
		crossEntropy, errorShare = crossEntropy+loss/float64(len(n.test)), errorShare+rate/float64(len(n.test))
	}
	return crossEntropy, errorShare, nil
}

// monitor stops a run once x no longer helps these tasks.
func (n *newTasks) monitor() solvers.Monitor {
	return solvers.Monitor{Patience: 20, Metric: func(ctx context.Context, x model.Values) (float64, error) {
		crossEntropy, _, err := n.assess(ctx, x, true)
		return crossEntropy, err
	}}
}

// compare shows what the learned x and the adaptation each contribute.
func (n *newTasks) compare(ctx context.Context, x model.Values) (cli.Conclusion, error) {
	zero := x.Clone()
	clear(zero.Get("w"))
	c := cli.Conclusion{Text: fmt.Sprintf("On %d held-out tasks:\tcross-entropy\terror", len(n.test))}
	for _, way := range []struct {
		suffix, text string
		start        model.Values
		adapt        bool
	}{
		{"", "adapted from the learned x", x, true},
		{"_from_zero", "adapted from zero", zero, true},
		{"_unadapted", "the learned x, unadapted", x, false},
	} {
		loss, rate, err := n.assess(ctx, way.start, way.adapt)
		if err != nil {
			return cli.Conclusion{}, fmt.Errorf("held-out tasks, %s: %w", way.text, err)
		}
		c.Metrics = append(c.Metrics,
			report.Metric{Name: "new_task_loss" + way.suffix, Value: loss}, report.Metric{Name: "new_task_error" + way.suffix, Value: rate})
		c.Text += fmt.Sprintf("\n  %s\t%.4f\t%.1f%%", way.text, loss, 100*rate)
	}
	return c, nil
}
