package main

import (
	"math"

	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/ops"
)

// newProblem sets a toll x on each link, in units of time, for the least total time on the road. Each day's drivers take the
// routes that are cheapest to themselves. Their flows y, one for each origin and link, then minimise Beckmann's potential.
func newProblem(n network) model.Problem {
	totals, balance := n.matrices()
	// A link takes time·(1 + b·(flow/capacity)^power). F adds that up over the drivers, and g integrates it over the flow.
	travel := func(y model.Inputs, b func(link) float64) *gorgonia.Node {
		flow := ops.MatMul(totals.node(), y.Get("flow"))
		load := ops.Div(flow, n.each(func(l link) float64 { return l.capacity }))
		delay := ops.Pow(load, n.each(func(l link) float64 { return l.power + 1 }))
		return ops.Add(ops.Dot(flow, n.each(func(l link) float64 { return l.time })),
			ops.Dot(delay, n.each(func(l link) float64 { return l.time * l.capacity * b(l) })))
	}
	return model.Problem{
		X: []model.Var{{Name: "toll", Shape: []int{len(n.links)}, Within: model.Box(0, n.highestToll())}},
		Y: []model.Var{{Name: "flow", Shape: []int{totals.width}, Within: model.Box(0, math.Inf(1))}},
		F: func(_, y, _, _ model.Inputs) *gorgonia.Node {
			return travel(y, func(l link) float64 { return l.b })
		},
		G: func(x, y, _, _ model.Inputs) *gorgonia.Node {
			paid := ops.Dot(x.Get("toll"), ops.MatMul(totals.node(), y.Get("flow")))
			return ops.Add(travel(y, func(l link) float64 { return l.b / (l.power + 1) }), paid)
		},
		SubjectTo: func(_, y, xi model.Inputs) []model.Constraint {
			return []model.Constraint{model.Equal(ops.MatMul(balance.node(), y.Get("flow")), xi.Get("arrivals"))}
		},
	}
}
