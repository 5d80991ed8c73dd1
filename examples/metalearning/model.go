package main

import (
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/csbo/csbo/losses"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/ops"
)

// newProblem is the paper's Eq. 9. Each task fits a linear classifier y to its
// training rows, held near the shared x with strength γ, and x is judged by how
// those classifiers do on the validation rows.
func newProblem(features, classes int, gamma float64) model.Problem {
	return model.Problem{
		X: []model.Var{{Name: "w", Shape: tensor.Shape{features, classes}}},
		Y: []model.Var{{Name: "w", Init: model.FromX("w")}},
		F: func(_, y, eta, _ model.Inputs) *gorgonia.Node {
			return losses.CrossEntropy(ops.MatMul(eta.Get("val_features"), y.Get("w")), eta.Get("val_labels"))
		},
		G: func(x, y, eta, _ model.Inputs) *gorgonia.Node {
			fit := losses.CrossEntropy(ops.MatMul(eta.Get("features"), y.Get("w")), eta.Get("labels"))
			return ops.Add(fit, ops.Scale(gamma, losses.Proximal(y.Get("w"), x.Get("w"))))
		},
	}
}

// withWeightDecay adds ½·decay·‖x‖² to f.
func withWeightDecay(problem model.Problem, decay float64) model.Problem {
	f := problem.F
	problem.F = func(x, y, eta, xi model.Inputs) *gorgonia.Node {
		return ops.Add(f(x, y, eta, xi), ops.Scale(decay, losses.L2(x.Get("w"))))
	}
	return problem
}
