package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/autodiff"
	"github.com/csbo/csbo/examples/internal/cli"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/report"
	"github.com/csbo/csbo/solvers"
)

// scorer measures a policy's weights x.
type scorer struct {
	data             *demandData
	costs            costs
	yardstick        *solvers.Yardstick
	policy           *autodiff.Function
	bestConstantLoss float64
}

func newScorer(problem model.Problem, policy model.MLP, data *demandData, c costs, workers int) (*scorer, error) {
	// A solve that ends on a ReLU's kink gains nothing from further steps.
	lower := solvers.LowerSettings{Tolerance: 1e-4, MaxSteps: 50}
	yardstick, err := solvers.NewYardstick(problem, data.probe, solvers.YardstickSettings{Lower: lower, Workers: workers})
	constant := slices.Repeat([]float64{c.bestConstant(data.trainingDemands)}, data.test.contexts.Shape[0])
	return &scorer{
		data: data, costs: c, yardstick: yardstick, bestConstantLoss: c.mean(data.test, constant),
		policy: autodiff.NewFunction(func(x, _, _, xi model.Inputs) *gorgonia.Node { return policy.Apply(x, xi.Get("context")) }),
	}, err
}

func (s *scorer) score(ctx context.Context, x model.Values) (cli.Score, error) {
	measured, err := s.yardstick.Score(ctx, x)
	if err != nil {
		return cli.Score{}, err
	}
	orders, err := s.orders(x, s.data.test)
	if err != nil {
		return cli.Score{}, err
	}
	metrics := []report.Metric{
		{Name: "test_loss", Value: s.costs.mean(s.data.test, orders)},
		{Name: "stationarity", Value: measured.Stationarity},
		{Name: "best_constant_loss", Value: s.bestConstantLoss},
	}
	if unseen := s.data.newContexts; len(unseen.demands) > 0 {
		if orders, err = s.orders(x, unseen); err != nil {
			return cli.Score{}, err
		}
		metrics = append(metrics, report.Metric{Name: "test_loss_new_contexts", Value: s.costs.mean(unseen, orders)})
	}
	return cli.Score{Metrics: metrics, Yardstick: measured}, nil
}

// orders gives the order for each context as it is, in the user's units.
func (s *scorer) orders(x model.Values, test testSet) ([]float64, error) {
	outputs, err := s.policy.Eval(x, nil, nil, model.Values{test.contexts})
	for i, output := range outputs.Data {
		outputs.Data[i] = s.data.units.toUser(output)
	}
	return outputs.Data, err
}

func (s *scorer) saveOrders(folder string, x model.Values) error {
	orders, err := s.orders(x, s.data.test)
	if err != nil {
		return err
	}
	text := []byte("order\n")
	for _, order := range orders {
		text = fmt.Appendln(text, order)
	}
	return os.WriteFile(filepath.Join(folder, "orders.csv"), text, 0o666)
}

func panels(data *demandData) []report.Panel {
	loss := report.Panel{Title: "Newsvendor cost on test demands", Metrics: []string{"test_loss", "best_constant_loss"}}
	if len(data.newContexts.demands) > 0 {
		loss.Metrics = append(loss.Metrics, "test_loss_new_contexts")
	}
	return []report.Panel{loss, {Title: "Stationarity", Metrics: []string{"stationarity"}, Log: true}}
}
