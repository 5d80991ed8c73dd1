package main

import (
	"math"

	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/losses"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/ops"
)

// There are three plants, and then an import with no limit. The market pays
// price·output + ½output² for each. Society pays social·output, and building·capacity.
var (
	price    = []float64{0, 0.5, 1, 3}
	social   = []float64{1, 2, 1.2, 4}
	building = []float64{1.2, 0.3, 0.5}
)

// The planner may spend a budget on building. The service level is the mean import that it will put up with.
const budget, toleratedImport = 1.8, 0.03

// newProblem has a planner choose the capacities x, knowing that the market will meet
// each demand with the outputs y that are cheapest to itself. g does not hold x at all.
func newProblem() model.Problem {
	plants := len(building)
	return model.Problem{
		X: []model.Var{{Name: "capacity", Shape: []int{plants}, Init: model.Constant(2), Within: model.Box(0, 10)}},
		Y: []model.Var{{Name: "output", Shape: []int{plants + 1}, Within: model.Box(0, math.Inf(1))}},
		F: func(x, y, _, _ model.Inputs) *gorgonia.Node {
			return ops.Add(ops.Dot(ops.Constant(social), y.Get("output")), ops.Dot(ops.Constant(building), x.Get("capacity")))
		},
		G: func(_, y, _, _ model.Inputs) *gorgonia.Node {
			return ops.Add(ops.Dot(ops.Constant(price), y.Get("output")), losses.L2(y.Get("output")))
		},
		SubjectTo: func(x, y, xi model.Inputs) []model.Constraint {
			return []model.Constraint{
				model.Equal(ops.Sum(y.Get("output")), xi.Get("demand")),
				model.AtMost(ops.Slice(y.Get("output"), 0, 0, plants), x.Get("capacity")),
			}
		},
		Require: func(x, y, _ model.Inputs) []model.Constraint {
			return []model.Constraint{
				model.AtMost(ops.Dot(ops.Constant(building), x.Get("capacity")), ops.Scalar(budget)),
				model.OnAverage(model.AtMost(ops.Slice(y.Get("output"), 0, plants, plants+1), ops.Scalar(toleratedImport))),
			}
		},
	}
}
