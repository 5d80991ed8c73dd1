package main

import (
	"context"
	"fmt"

	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/ops"
	"github.com/csbo/csbo/solvers"
)

// fitLinear is linear quantile regression with no penalty, on the training rows. Quasi-Newton
// steps stall on a kink, so the cost is smoothed less and less, and each fit starts from the last.
func fitLinear(ctx context.Context, data *demandData, c costs) (rule, error) {
	line := model.Linear{In: data.features(), Out: 1}
	source, err := datasets.NewTable(datasets.TableSpec{Parts: []datasets.Part{{
		Columns: model.Values{data.training.contexts, data.units.column(data.training.demands)},
	}}})
	if err != nil {
		return nil, err
	}
	smoothed, fit := c.forTraining(), solvers.Result{}
	for _, smoothed.Sharpness = range []float64{10, 100, 1000} {
		problem := model.Problem{X: line.Vars(), F: func(x, _, eta, _ model.Inputs) *gorgonia.Node {
			demands := eta.Get("demand")
			return costOf(ops.Reshape(line.Apply(x, eta.Get("context")), demands.Shape()...), demands, smoothed)
		}}
		if fit, err = solvers.Minimize(ctx, problem, source, solvers.Settings{Iterations: 500, Start: fit.X}); err != nil {
			return nil, fmt.Errorf("linear quantile regression: %w", err)
		}
	}
	return ordererOf(line, data.units).rule(fit.X), nil
}
