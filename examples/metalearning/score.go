package main

import (
	"context"

	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/examples/internal/cli"
	"github.com/csbo/csbo/losses"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/ops"
	"github.com/csbo/csbo/report"
	"github.com/csbo/csbo/solvers"
)

// errorRate is the share of the validation rows that y gets wrong.
var errorRate = solvers.GraphMetric(func(_, y, eta, _ model.Inputs) *gorgonia.Node {
	return losses.ErrorRate(ops.MatMul(eta.Get("val_features"), y.Get("w")), eta.Get("val_labels"))
})

// A comparison scores 100 iterates of each run. So that this takes less time than the run, each
// task's classifier is then fitted to fewer of its training rows, and less exactly.
const roughRows, roughTolerance = 750, 1e-2

func newScorer(problem model.Problem, source model.Source, data *tasks, in cli.Input) (func(context.Context, model.Values) (cli.Score, error), error) {
	test, err := data.take(data.known.test, "val_")
	if err != nil {
		return nil, err
	}
	metrics := map[string]solvers.Metric{"error": errorRate}
	if test != nil {
		metrics["test_error"] = func(task int, x, y, _, xi model.Values) (float64, error) {
			return errorRate(task, x, y, test[task], xi)
		}
	}
	lower := solvers.LowerSettings{Tolerance: 1e-6}
	if in.Rough {
		lower.Tolerance = roughTolerance
		if source, err = data.thinned(roughRows).source(); err != nil {
			return nil, err
		}
	}
	yardstick, err := solvers.NewYardstick(problem, source, solvers.YardstickSettings{
		Metrics: metrics, Workers: in.Workers, SkipGradient: in.SkipGradient, Lower: lower,
	})
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context, x model.Values) (cli.Score, error) {
		s, err := yardstick.Score(ctx, x)
		score := cli.Score{Yardstick: s, Metrics: []report.Metric{
			{Name: "objective", Value: s.Objective},
			{Name: "stationarity", Value: s.Stationarity},
			{Name: "error", Value: s.Metrics["error"]},
		}}
		if value, ok := s.Metrics["test_error"]; ok {
			score.Metrics = append(score.Metrics, report.Metric{Name: "test_error", Value: value})
		}
		return score, err
	}, nil
}

// figures are the paper's first four.
func figures() []cli.Figure {
	metrics := []string{"objective", "stationarity", "error"}
	return []cli.Figure{
		{Number: 1, Metrics: metrics, Against: report.Iterations},
		{Number: 2, Metrics: metrics, Against: report.InnerSteps},
		{Number: 3, Metrics: metrics, Against: report.Seconds},
		{Number: 4, Metrics: metrics, Against: report.Iterations, Damping: true},
	}
}

func panels(data *tasks) []report.Panel {
	rates := report.Panel{Title: "Validation error", Metrics: []string{"error"}}
	if data.known.test != nil {
		rates = report.Panel{Title: "Validation and test error", Metrics: []string{"error", "test_error"}}
	}
	return []report.Panel{
		{Title: "Objective (validation cross-entropy)", Metrics: []string{"objective"}},
		{Title: "Stationarity", Metrics: []string{"stationarity"}, Log: true},
		rates,
	}
}
