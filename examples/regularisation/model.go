package main

import (
	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/losses"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/ops"
)

// newProblem learns one ridge weight for each feature, as its logarithm so that it
// stays positive. A task fits y to its training rows, which are its context, and x
// is judged by how that fit does on new rows of the task.
func newProblem(features int) model.Problem {
	return model.Problem{
		X: []model.Var{{Name: "log_ridge", Shape: []int{features}}},
		Y: []model.Var{{Name: "w", Shape: []int{features}}},
		F: func(_, y, eta, _ model.Inputs) *gorgonia.Node {
			return losses.Squared(ops.MatMul(eta.Get("features"), y.Get("w")), eta.Get("targets"))
		},
		G: func(x, y, _, xi model.Inputs) *gorgonia.Node {
			fit := losses.Squared(ops.MatMul(xi.Get("features"), y.Get("w")), xi.Get("targets"))
			return ops.Add(fit, losses.L2(y.Get("w"), losses.Weights(ops.Exp(x.Get("log_ridge")))))
		},
	}
}
