package main

import (
	"context"

	"github.com/csbo/csbo/examples/internal/cli"
	"github.com/csbo/csbo/examples/internal/presets"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/report"
	"github.com/csbo/csbo/solvers"
)

// scorer measures a policy's weights under one γ₁.
type scorer struct {
	data             *demandData
	costs            costs
	gamma            float64
	yardstick        *solvers.Yardstick
	orderer          orderer
	bestConstantLoss float64
}

func newScorer(data *demandData, c costs, gamma float64, in cli.Input) (*scorer, error) {
	probe, err := data.table(data.probe)
	if err != nil {
		return nil, err
	}
	yardstick, err := solvers.NewYardstick(newProblem(newPolicy(data.features()), c.forTraining(), gamma), probe, solvers.YardstickSettings{
		// A solve that ends on a ReLU's kink gains nothing from further steps.
		Lower: solvers.LowerSettings{Tolerance: 1e-4, MaxSteps: 50}, Workers: in.Workers, SkipGradient: in.SkipGradient,
	})
	if err != nil {
		return nil, err
	}
	constantLoss, err := c.of(c.bestConstant(data.training.demands), data.test)
	return &scorer{data, c, gamma, yardstick, newOrderer(data.features(), data.units), constantLoss}, err
}

func (s *scorer) score(ctx context.Context, weights model.Values) (cli.Score, error) {
	measured, err := s.yardstick.Score(ctx, weights)
	if err != nil {
		return cli.Score{}, err
	}
	loss, err := s.costs.of(s.orderer.rule(weights), s.data.test)
	if err != nil {
		return cli.Score{}, err
	}
	metrics := []report.Metric{
		{Name: "test_loss", Value: loss},
		{Name: "objective", Value: measured.Objective},
		{Name: "stationarity", Value: measured.Stationarity},
		{Name: "best_constant_loss", Value: s.bestConstantLoss},
	}
	if unseen := s.data.newContexts; len(unseen.demands) > 0 {
		loss, err = s.costs.of(s.orderer.rule(weights), unseen)
		metrics = append(metrics, report.Metric{Name: "test_loss_new_contexts", Value: loss})
	} else {
		metrics = append(metrics, report.Metric{Name: "gamma", Value: s.gamma})
	}
	return cli.Score{Metrics: metrics, Yardstick: measured}, err
}

// figures are the paper's last two.
func figures() []cli.Figure {
	metrics := []string{"test_loss", "stationarity"}
	return []cli.Figure{
		{Number: 5, Metrics: metrics, Against: report.Iterations},
		{Number: 6, Metrics: metrics, Against: report.Seconds, Detail: presets.Penalty},
	}
}

func panels(data *demandData) []report.Panel {
	other := "validation_loss"
	if len(data.newContexts.demands) > 0 {
		other = "test_loss_new_contexts"
	}
	return []report.Panel{
		{Title: "Newsvendor cost", Metrics: []string{"test_loss", "best_constant_loss", other}},
		{Title: "Stationarity", Metrics: []string{"stationarity"}, Log: true},
	}
}
