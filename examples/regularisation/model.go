package main

import (
	"math"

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

// newClassifier learns one ridge weight for each feature of a linear classifier, which y fits to
// the training rows and f judges on others. The features may be sparse: the model is the same.
func newClassifier(features, classes int, ridge float64) model.Problem {
	const biasRidge = 1e-4 // Without one, any constant could be added to all the biases.
	return model.Problem{
		X: []model.Var{{Name: "log_ridge", Shape: []int{features, 1}, Init: model.Constant(math.Log(ridge))}},
		Y: []model.Var{{Name: "w", Shape: []int{features, classes}}, {Name: "b", Shape: []int{classes}}},
		F: func(_, y, eta, _ model.Inputs) *gorgonia.Node {
			return losses.CrossEntropy(logits(y, eta.Get("val_features")), eta.Get("val_labels"))
		},
		G: func(x, y, eta, _ model.Inputs) *gorgonia.Node {
			fit := losses.CrossEntropy(logits(y, eta.Get("features")), eta.Get("labels"))
			penalty := losses.L2(y.Get("w"), losses.Weights(ops.Exp(x.Get("log_ridge"))))
			return ops.Add(ops.Add(fit, penalty), ops.Scale(biasRidge, losses.L2(y.Get("b"))))
		},
	}
}

func logits(y model.Inputs, features *gorgonia.Node) *gorgonia.Node {
	return ops.Add(ops.MatMul(features, y.Get("w")), y.Get("b"))
}

func errorRate(_, y, eta, _ model.Inputs) *gorgonia.Node {
	return losses.ErrorRate(logits(y, eta.Get("val_features")), eta.Get("val_labels"))
}
