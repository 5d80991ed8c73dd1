package main

import (
	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/losses"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/ops"
)

// No asset may have more than assetLimit of the money, nor the first half of them more than sectorLimit.
const assetLimit, sectorLimit, aversion = 0.35, 0.6, 2

// newProblem learns a linear forecast x of the returns. Each day, y is the portfolio that is
// best if the forecast is right, and x is judged by how that portfolio does, not by its own error.
func newProblem() model.Problem {
	loss := func(weights, returns *gorgonia.Node) *gorgonia.Node {
		return ops.Sub(ops.Scale(aversion, losses.L2(weights)), ops.Mean(ops.MatMul(returns, weights)))
	}
	return model.Problem{
		X: []model.Var{{Name: "forecast", Shape: []int{signals, assets}}},
		Y: []model.Var{{Name: "weights", Shape: []int{assets}, Within: model.Box(0, assetLimit)}},
		F: func(_, y, eta, _ model.Inputs) *gorgonia.Node { return loss(y.Get("weights"), eta.Get("returns")) },
		G: func(x, y, _, xi model.Inputs) *gorgonia.Node {
			return loss(y.Get("weights"), ops.MatMul(xi.Get("signals"), x.Get("forecast")))
		},
		SubjectTo: func(_, y, _ model.Inputs) []model.Constraint {
			return []model.Constraint{
				model.Equal(ops.Sum(y.Get("weights")), ops.Scalar(1)),
				model.AtMost(ops.Sum(ops.Slice(y.Get("weights"), 0, 0, assets/2)), ops.Scalar(sectorLimit)),
			}
		},
	}
}
