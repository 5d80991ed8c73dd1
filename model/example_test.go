package model_test

import (
	"fmt"

	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/losses"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/ops"
)

// Meta-learning a small network: each task adapts its own copy y of the shared weights x.
func Example() {
	network := model.MLP{Sizes: []int{8, 16, 1}, Hidden: ops.Tanh}
	problem := model.Problem{
		X: network.Vars(),
		F: func(_, y, eta, _ model.Inputs) *gorgonia.Node {
			return losses.Squared(network.Apply(y, eta.Get("val_inputs")), eta.Get("val_targets"))
		},
		G: func(x, y, eta, _ model.Inputs) *gorgonia.Node {
			g := losses.Squared(network.Apply(y, eta.Get("inputs")), eta.Get("targets"))
			for _, v := range network.Vars() {
				g = ops.Add(g, losses.Proximal(y.Get(v.Name), x.Get(v.Name)))
			}
			return g
		},
	}
	for _, v := range problem.X {
		problem.Y = append(problem.Y, model.Var{Name: v.Name, Init: model.FromX(v.Name)})
		fmt.Println(v.Name, v.Shape)
	}
	// Output:
	// w1 (8, 16)
	// b1 (16)
	// w2 (16, 1)
	// b2 (1)
}
