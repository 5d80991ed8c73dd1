package main

import (
	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/losses"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/ops"
)

// newPolicy is the network that maps a context to an order between 0 and 10.
func newPolicy(features int) model.MLP {
	return model.MLP{Sizes: []int{features, 64, 32, 1}, Output: model.ScaledSigmoid(10)}
}

// newProblem is the paper's Eq. 10. An adversary moves the context ξ to the y at
// which the policy's order costs most, and pays γ₁‖y − ξ‖² for the move.
func newProblem(policy model.MLP, costs losses.Costs, gamma float64) model.Problem {
	f := func(x, y, eta, xi model.Inputs) *gorgonia.Node {
		cost := costOf(policy.Apply(x, y.Get("context")), eta.Get("demand"), costs)
		return ops.Sub(cost, ops.Scale(2*gamma, losses.Proximal(y.Get("context"), xi.Get("context"))))
	}
	return model.Problem{
		X: policy.Vars(),
		Y: []model.Var{{Name: "context", Init: model.FromXi("context")}},
		F: f,
		G: func(x, y, eta, xi model.Inputs) *gorgonia.Node { return ops.Neg(f(x, y, eta, xi)) },
	}
}

// costOf is the smoothed newsvendor cost of one order, over a context's demands.
func costOf(order, demands *gorgonia.Node, costs losses.Costs) *gorgonia.Node {
	return losses.Newsvendor(ops.Broadcast(order, demands.Shape()...), demands, costs)
}
