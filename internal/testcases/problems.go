package testcases

import (
	"math"
	"math/rand/v2"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/csbo/csbo/datasets"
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
		cost := losses.Newsvendor(network.Apply(x, y.Get("delta")), eta.Get("demand"), losses.Costs{Holding: 1, Shortage: 5, Sharpness: 5})
		return ops.Sub(cost, ops.Scale(20, losses.Proximal(y.Get("delta"), xi.Get("context"))))
	}
	return model.Problem{
		X: network.Vars(),
		Y: []model.Var{{Name: "delta", Init: model.FromXi("context")}},
		F: f,
		G: func(x, y, eta, xi model.Inputs) *gorgonia.Node { return ops.Neg(f(x, y, eta, xi)) },
	}
}

// Shrinkage has g = ½(a·y − b)² + ½Σ exp(xᵢ)yᵢ² and f = ½‖y − target‖², in R⁴.
func Shrinkage() model.Problem {
	return model.Problem{
		X: []model.Var{{Name: "log_decay", Shape: tensor.Shape{4}}},
		Y: []model.Var{{Name: "w", Shape: tensor.Shape{4}}},
		F: func(_, y, eta, _ model.Inputs) *gorgonia.Node { return losses.Proximal(y.Get("w"), eta.Get("target")) },
		G: func(x, y, eta, _ model.Inputs) *gorgonia.Node {
			fit := losses.Squared(ops.Dot(eta.Get("a"), y.Get("w")), eta.Get("b"))
			return ops.Add(fit, losses.L2(y.Get("w"), losses.Weights(ops.Exp(x.Get("log_decay")))))
		},
	}
}

var meanW, meanV = [4]float64{1, -2, 1.5, 0.8}, [4]float64{0.5, -0.5, 1, 0.2}

// ShrinkageSource draws contexts (w, v) with deviation 0.5, and samples a ~ N(0,I),
// b = a·w + noise and target = v + noise, with noise of deviation 0.3.
func ShrinkageSource() model.Source {
	schema := model.Schema{Eta: []model.Field{{Name: "a", Shape: tensor.Shape{4}}, {Name: "b"}, {Name: "target", Shape: tensor.Shape{4}}}}
	return datasets.FromFunc(schema, func(rng *rand.Rand, _ model.Values) (model.Sampler, error) {
		var w, v [4]float64
		for i := range w {
			w[i], v[i] = meanW[i]+0.5*rng.NormFloat64(), meanV[i]+0.5*rng.NormFloat64()
		}
		return model.SamplerFunc(func(rng *rand.Rand, eta model.Values) error {
			a, b, target := eta[0].Data, eta[1].Data, eta[2].Data
			b[0] = 0.3 * rng.NormFloat64()
			for i := range w {
				a[i], target[i] = rng.NormFloat64(), v[i]+0.3*rng.NormFloat64()
				b[0] += a[i] * w[i]
			}
			return nil
		}), nil
	})
}

// ShrinkageExact gives F and ∇F in closed form: y*ᵢ = cᵢwᵢ with cᵢ = 1/(1 + exp(xᵢ)).
func ShrinkageExact(x []float64) (f float64, gradient []float64) {
	for i, w := range meanW {
		v, c := meanV[i], 1/(1+math.Exp(x[i]))
		f += 0.5 * (c*c*(w*w+0.25) - 2*c*w*v + v*v + 0.25 + 0.09)
		gradient = append(gradient, -(c*(w*w+0.25)-w*v)*math.Exp(x[i])*c*c)
	}
	return f, gradient
}
