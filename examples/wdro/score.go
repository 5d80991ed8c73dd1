package main

import (
	"context"
	"fmt"
	"slices"

	"github.com/csbo/csbo/examples/internal/cli"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/report"
	"github.com/csbo/csbo/solvers"
)

// scorer measures a policy's weights under one γ₁.
type scorer struct {
	data             *demandData
	costs            costs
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
	constant := slices.Repeat([]float64{c.bestConstant(data.training.demands)}, data.test.contexts.Shape[0])
	return &scorer{data, c, yardstick, newOrderer(data.features(), data.units), c.mean(data.test, constant)}, err
}

func (s *scorer) score(ctx context.Context, weights model.Values) (cli.Score, error) {
	measured, err := s.yardstick.Score(ctx, weights)
	if err != nil {
		return cli.Score{}, err
	}
	loss, err := s.orderer.loss(weights, s.data.test, s.costs)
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
		loss, err = s.orderer.loss(weights, unseen, s.costs)
		metrics = append(metrics, report.Metric{Name: "test_loss_new_contexts", Value: loss})
	}
	return cli.Score{Metrics: metrics, Yardstick: measured}, err
}

// scoreLeader scores the network that would be a contest's answer at x.
func (c *contest) scoreLeader(scorers []*scorer) func(context.Context, model.Values) (cli.Score, error) {
	return func(ctx context.Context, x model.Values) (cli.Score, error) {
		s, err := c.judge(x)
		if err != nil {
			return cli.Score{}, err
		}
		score, err := scorers[s.best].score(ctx, s.weights)
		score.Metrics = append(score.Metrics,
			report.Metric{Name: "validation_loss", Value: s.losses[s.best]}, report.Metric{Name: "gamma", Value: c.gammas[s.best]})
		return score, err
	}
}

func (c *contest) conclude(_ context.Context, x model.Values) (cli.Conclusion, error) {
	s, err := c.judge(x)
	text := fmt.Sprintf("The cost on the %d validation rows, of networks that never saw them:", len(c.validation.demands))
	for i, loss := range s.losses {
		if text += fmt.Sprintf("\n  γ₁ = %g\t%.5g", c.gammas[i], loss); i == s.best {
			text += "\tchosen"
		}
	}
	return cli.Conclusion{Text: text}, err
}

// figures are the paper's last two.
func figures() []cli.Figure {
	metrics := []string{"test_loss", "stationarity"}
	return []cli.Figure{{Number: 5, Metrics: metrics, Against: report.Iterations}, {Number: 6, Metrics: metrics, Against: report.Seconds}}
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
