package main

import (
	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/datasets/digits"
	"github.com/csbo/csbo/losses"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/ops"
)

// ridge keeps g strongly convex.
const ridge = 0.01

// newProblem gives each training row a weight in x. The classifier y is fitted to
// the weighted rows, and x is judged by how it does on clean validation rows.
func newProblem(rows int) model.Problem {
	return model.Problem{
		X: []model.Var{{Name: "trust", Shape: []int{rows}, Init: model.Constant(1), Within: model.Box(0, 1)}},
		Y: []model.Var{{Name: "w", Shape: []int{digits.Pixels, digits.Classes}}},
		F: func(_, y, eta, _ model.Inputs) *gorgonia.Node {
			return losses.CrossEntropy(ops.MatMul(eta.Get("val_features"), y.Get("w")), eta.Get("val_labels"))
		},
		G: func(x, y, eta, _ model.Inputs) *gorgonia.Node {
			trust := ops.Gather(x.Get("trust"), eta.Get("row"))
			fit := losses.CrossEntropy(ops.MatMul(eta.Get("features"), y.Get("w")), eta.Get("labels"), losses.Weights(trust))
			return ops.Add(fit, ops.Scale(ridge, losses.L2(y.Get("w"))))
		},
	}
}

// errorRate is the share of f's rows that y gets wrong.
func errorRate(_, y, eta, _ model.Inputs) *gorgonia.Node {
	return losses.ErrorRate(ops.MatMul(eta.Get("val_features"), y.Get("w")), eta.Get("val_labels"))
}
