package main

import (
	"math"

	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/ops"
)

// newProblem forecasts each road's cost from the day's features, by the weights x. The driver
// takes the route y that the forecast makes cheapest, and x is judged by what that route really costs.
func newProblem() model.Problem {
	roads := newRoads()
	// Flow out of a corner, less flow into it, is 1 at the start and −1 at the end.
	var corners, columns []int
	var signs []float64
	for i, road := range roads {
		corners, columns, signs = append(corners, road.from, road.to), append(columns, i, i), append(signs, 1, -1)
	}
	supply := make([]float64, side*side)
	supply[0], supply[side*side-1] = 1, -1

	forecast := func(x, xi model.Inputs) *gorgonia.Node { return ops.MatMul(x.Get("weights"), xi.Get("features")) }
	return model.Problem{
		X: []model.Var{{Name: "weights", Shape: []int{len(roads), features + 1}}},
		Y: []model.Var{{Name: "route", Shape: []int{len(roads)}, Within: model.Box(0, math.Inf(1))}},
		F: func(x, y, _, xi model.Inputs) *gorgonia.Node {
			// The route's cost alone overfits the dearest days. So the forecast also keeps near each road's share of the day's costs.
			costs := xi.Get("costs")
			level := ops.Mean(costs)
			miss := ops.Mean(ops.Square(ops.Sub(forecast(x, xi), ops.Div(costs, level))))
			return ops.Add(ops.Dot(costs, y.Get("route")), ops.Mul(level, miss))
		},
		G: func(x, y, _, xi model.Inputs) *gorgonia.Node { return ops.Dot(forecast(x, xi), y.Get("route")) },
		SubjectTo: func(_, y, _ model.Inputs) []model.Constraint {
			incidence := ops.Sparse(corners, columns, signs, side*side, len(roads))
			return []model.Constraint{model.Equal(ops.MatMul(incidence, y.Get("route")), ops.Constant(supply))}
		},
	}
}
