package main

import (
	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/losses"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/ops"
)

// problem fits outcome = slope·treatment + intercept through an instrument, which is
// the context. y* is the line's mean prediction at one value of the instrument, and
// x is judged by how near that is to the outcomes there.
var problem = model.Problem{
	X: []model.Var{{Name: "slope"}, {Name: "intercept"}},
	Y: []model.Var{{Name: "mean"}},
	F: func(_, y, eta, _ model.Inputs) *gorgonia.Node {
		return distance(y.Get("mean"), eta.Get("outcome"))
	},
	G: func(x, y, eta, _ model.Inputs) *gorgonia.Node {
		return distance(y.Get("mean"), ops.Add(ops.Mul(x.Get("slope"), eta.Get("treatment")), x.Get("intercept")))
	},
}

// distance is the squared loss of one number against every row.
func distance(number, rows *gorgonia.Node) *gorgonia.Node {
	return losses.Squared(ops.Broadcast(number, rows.Shape()...), rows)
}
