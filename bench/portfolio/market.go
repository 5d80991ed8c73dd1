package main

import (
	"math/rand/v2"
	"slices"

	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/losses"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/ops"
)

// The 20 constraints are the budget and 19 limits on exposures. No weight may be negative, either.
const assets, exposures, factors, signals = 50, 19, 10, 5

// market has a row of signals and of returns for each context. The covariance is riskᵀ·risk + I.
type market struct{ risk, exposures, limits, signals, returns, forecast model.Tensor }

func newMarket(contexts int) market {
	rng := rand.New(rand.NewPCG(1, 2))
	normal := func(name string, scale float64, shape ...int) model.Tensor {
		t := model.NewValues(model.Field{Name: name, Shape: shape})[0]
		for i := range t.Data {
			t.Data[i] = scale * rng.NormFloat64()
		}
		return t
	}
	return market{
		normal("risk", 0.5, factors, assets), normal("exposures", 1, exposures, assets), datasets.Vector("limits", slices.Repeat([]float64{0.15}, exposures)),
		normal("signals", 1, contexts, signals), normal("returns", 0.2, contexts, assets), normal("forecast", 0.1, signals, assets),
	}
}

func (m market) table() (*datasets.Table, error) {
	return datasets.NewTable(datasets.TableSpec{Xi: model.Values{m.signals}, Parts: []datasets.Part{{Columns: model.Values{m.returns}, Contexts: m.contexts()}}})
}

func (m market) contexts() []int {
	all := make([]int, m.signals.Shape[0])
	for i := range all {
		all[i] = i
	}
	return all
}

func (m market) problem() model.Problem {
	constant := func(t model.Tensor) *gorgonia.Node { return ops.Constant(t.Data, t.Shape...) }
	return model.Problem{
		X: []model.Var{{Name: "forecast", Shape: m.forecast.Shape}},
		Y: []model.Var{{Name: "weights", Shape: []int{assets}, Within: model.Simplex(1)}},
		F: func(_, y, eta, _ model.Inputs) *gorgonia.Node {
			return ops.Neg(ops.Mean(ops.MatMul(eta.Get("returns"), y.Get("weights"))))
		},
		G: func(x, y, _, xi model.Inputs) *gorgonia.Node {
			w := y.Get("weights")
			return ops.Sub(ops.Add(losses.L2(ops.MatMul(constant(m.risk), w)), losses.L2(w)), ops.Dot(ops.MatMul(xi.Get("signals"), x.Get("forecast")), w))
		},
		SubjectTo: func(_, y, _ model.Inputs) []model.Constraint {
			return []model.Constraint{model.AtMost(ops.MatMul(constant(m.exposures), y.Get("weights")), constant(m.limits))}
		},
	}
}
