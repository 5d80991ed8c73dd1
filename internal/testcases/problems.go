package testcases

import (
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/csbo/csbo/losses"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/ops"
)

// Meta is the paper's Eq. 9 with γ = 2.
func Meta(features, classes int) model.Problem {
	return model.Problem{
		X: []model.Var{{Name: "w", Shape: tensor.Shape{features, classes}, Init: model.Normal(0, 0.1)}},
		Y: []model.Var{{Name: "w", Init: model.FromX("w")}},
		F: func(_, y, eta, _ model.Inputs) *gorgonia.Node {
			return losses.CrossEntropy(ops.MatMul(eta.Get("val_features"), y.Get("w")), eta.Get("val_labels"))
		},
		G: func(x, y, eta, _ model.Inputs) *gorgonia.Node {
			fit := losses.CrossEntropy(ops.MatMul(eta.Get("features"), y.Get("w")), eta.Get("labels"))
			return ops.Add(fit, ops.Scale(2, losses.Proximal(y.Get("w"), x.Get("w"))))
		},
	}
}

// WDRO is the paper's Eq. 10 with γ₁ = 10, for a network of the given widths.
func WDRO(sizes ...int) model.Problem {
	network := model.MLP{Sizes: sizes, Output: model.ScaledSigmoid(10)}
	f := func(x, y, eta, xi model.Inputs) *gorgonia.Node {
		order, demand := network.Apply(x, y.Get("delta")), eta.Get("demand")
		if rows := demand.Shape().TotalSize(); rows > 1 {
			order = ops.Broadcast(order, rows)
		}
		cost := losses.Newsvendor(order, demand, losses.Costs{Holding: 1, Shortage: 5, Sharpness: 5})
		return ops.Sub(cost, ops.Scale(20, losses.Proximal(y.Get("delta"), xi.Get("context"))))
	}
	return model.Problem{
		X: network.Vars(),
		Y: []model.Var{{Name: "delta", Init: model.FromXi("context")}},
		F: f,
		G: func(x, y, eta, xi model.Inputs) *gorgonia.Node { return ops.Neg(f(x, y, eta, xi)) },
	}
}
