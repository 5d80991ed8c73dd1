package main

import (
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/internal/testcases"
	"github.com/csbo/csbo/losses"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/ops"
)

// contest is a problem with a target.
type contest struct {
	name  string
	build func() (model.Problem, model.Source, error)
	// exact is F, where there is a closed form; optimum is then F*.
	exact   func(x []float64) (float64, []float64)
	optimum float64
	// left is the share of F(x₀) − F* that may remain.
	left float64
}

var contests = []contest{
	shrinkage("shrinkage", testcases.PlainShrinkage),
	shrinkage("ill-conditioned", testcases.IllShrinkage),
	{name: "quadratic", left: 0.01, build: func() (model.Problem, model.Source, error) { return testcases.Quadratic(1, 20, 100, 1), nil, nil }},
	classes("meta-1", 1), classes("meta-10", 10),
	{name: "huber-decay", left: 0.05, build: huberDecay},
	{name: "row-weights", left: 0.05, build: rowWeights},
}

func shrinkage(name string, data testcases.ShrinkageData) contest {
	return contest{name: name, left: 0.01, exact: data.Exact, optimum: testcases.ShrinkageOptimum,
		build: func() (model.Problem, model.Source, error) { return testcases.Shrinkage(), data.Source(), nil }}
}

func classes(name string, length float64) contest {
	return contest{name: name, left: 0.01, build: func() (model.Problem, model.Source, error) {
		return testcases.OverlappingClasses(64, 5, length)
	}}
}

// regression has one context, whose outputs come from the first few features, and noise as given for training rows.
func regression(training, features int, noise func(rng *rand.Rand) float64) (model.Source, error) {
	rng := rand.New(rand.NewPCG(7, 7))
	truth := testcases.Draw(rng, "", 1, features).Data
	clear(truth[min(5, features):])
	part := func(prefix string, rows int, noise func(*rand.Rand) float64) datasets.Part {
		inputs, outputs := testcases.Draw(rng, "input", 1, rows, features), make([]float64, rows)
		for i := range outputs {
			outputs[i] = floats.Dot(truth, inputs.Data[i*features:][:features]) + noise(rng)
		}
		return datasets.Part{Columns: model.Values{inputs, datasets.Vector("output", outputs)}, Prefix: prefix, Batch: 8, RowID: prefix + "row"}
	}
	return datasets.NewTable(datasets.TableSpec{Parts: []datasets.Part{part("", training, noise), part("val_", 400, (*rand.Rand).NormFloat64)}})
}

func linear(features int, x model.Var, g func(x, w, fit, output, row *gorgonia.Node) *gorgonia.Node) model.Problem {
	return model.Problem{
		X: []model.Var{x},
		Y: []model.Var{{Name: "w", Shape: tensor.Shape{features}}},
		F: func(_, y, eta, _ model.Inputs) *gorgonia.Node {
			return losses.Squared(ops.MatMul(eta.Get("val_input"), y.Get("w")), eta.Get("val_output"))
		},
		G: func(upper, y, eta, _ model.Inputs) *gorgonia.Node {
			return g(upper.Get(x.Name), y.Get("w"), ops.MatMul(eta.Get("input"), y.Get("w")), eta.Get("output"), eta.Get("row"))
		},
	}
}

// huberDecay tunes a weight decay for each of 30 features, under a loss with kinks.
func huberDecay() (model.Problem, model.Source, error) {
	source, err := regression(60, 30, (*rand.Rand).NormFloat64)
	decay := model.Var{Name: "log_decay", Shape: tensor.Shape{30}, Init: model.Constant(-2)}
	return linear(30, decay, func(x, w, fit, output, _ *gorgonia.Node) *gorgonia.Node {
		return ops.Add(losses.Huber(fit, output, 1), losses.L2(w, losses.Weights(ops.Exp(x))))
	}), source, err
}

// rowWeights learns to ignore the third of 300 rows whose outputs are far off.
func rowWeights() (model.Problem, model.Source, error) {
	source, err := regression(300, 20, func(rng *rand.Rand) float64 { return rng.NormFloat64() * []float64{1, 1, 10}[rng.IntN(3)] })
	return linear(20, model.Var{Name: "weight", Shape: tensor.Shape{300}}, func(x, w, fit, output, row *gorgonia.Node) *gorgonia.Node {
		return ops.Add(losses.Squared(fit, output, losses.Weights(ops.Sigmoid(ops.Gather(x, row)))), ops.Scale(0.01, losses.L2(w)))
	}), source, err
}
