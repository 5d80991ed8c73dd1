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

// errorOn is the share of any rows that a classifier gets wrong.
func errorOn(r rows, classifier model.Values) (float64, error) {
	return errorRate(0, nil, classifier, r.values("val_"), nil)
}

func newScorer(problem model.Problem, source model.Source, test rows, workers int) (func(context.Context, model.Values) (cli.Score, error), error) {
	metrics := map[string]solvers.Metric{"error": errorRate}
	if test.len() > 0 {
		metrics["test_error"] = func(task int, _, y, _, _ model.Values) (float64, error) { return errorOn(test.of(task), y) }
	}
	yardstick, err := solvers.NewYardstick(problem, source, solvers.YardstickSettings{
		Metrics: metrics, Workers: workers, Lower: solvers.LowerSettings{Tolerance: 1e-6},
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

func panels(data *tasks) []report.Panel {
	rates := report.Panel{Title: "Validation error", Metrics: []string{"error"}}
	if data.test.len() > 0 {
		rates = report.Panel{Title: "Validation and test error", Metrics: []string{"error", "test_error"}}
	}
	return []report.Panel{
		{Title: "Objective (validation cross-entropy)", Metrics: []string{"objective"}},
		{Title: "Stationarity", Metrics: []string{"stationarity"}, Log: true},
		rates,
	}
}
