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

// ShrinkageOptimum is F*, whatever the features' variances.
const ShrinkageOptimum = 0.767971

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

// Scaled multiplies a problem's f and g.
func Scaled(p model.Problem, f, g float64) model.Problem {
	scaled := func(scale float64, build model.Func) model.Func {
		return func(x, y, eta, xi model.Inputs) *gorgonia.Node { return ops.Scale(scale, build(x, y, eta, xi)) }
	}
	p.F, p.G = scaled(f, p.F), scaled(g, p.G)
	return p
}

// ShrinkageData draws contexts (w, v) round fixed means, and samples a ~ N(0, diag(Variances)),
// b = a·w + noise and target = v + noise, with noise of deviation 0.3.
type ShrinkageData struct {
	Variances [4]float64
	// Spread is the deviation of w and v.
	Spread float64
	// ShowW puts w in ξ, for a basis to read.
	ShowW bool
}

// The usual data, and that with ill-conditioned features.
var (
	PlainShrinkage = ShrinkageData{Variances: [4]float64{1, 1, 1, 1}, Spread: 0.5}
	IllShrinkage   = ShrinkageData{Variances: [4]float64{10, 1, 0.3, 0.1}, Spread: 0.5}
)

var meanW, meanV = [4]float64{1, -2, 1.5, 0.8}, [4]float64{0.5, -0.5, 1, 0.2}

// Source draws the data.
func (d ShrinkageData) Source() model.Source {
	schema := model.Schema{Eta: []model.Field{{Name: "a", Shape: tensor.Shape{4}}, {Name: "b"}, {Name: "target", Shape: tensor.Shape{4}}}}
	if d.ShowW {
		schema.Xi = []model.Field{{Name: "w", Shape: tensor.Shape{4}}}
	}
	var deviations [4]float64
	for i, variance := range d.Variances {
		deviations[i] = math.Sqrt(variance)
	}
	return datasets.FromFunc(schema, func(rng *rand.Rand, xi model.Values) (model.Sampler, error) {
		var w, v [4]float64
		for i := range w {
			w[i], v[i] = meanW[i]+d.Spread*rng.NormFloat64(), meanV[i]+d.Spread*rng.NormFloat64()
		}
		copy(xi.Get("w"), w[:])
		return model.SamplerFunc(func(rng *rand.Rand, eta model.Values) error {
			a, b, target := eta[0].Data, eta[1].Data, eta[2].Data
			b[0] = 0.3 * rng.NormFloat64()
			for i := range w {
				a[i], target[i] = deviations[i]*rng.NormFloat64(), v[i]+0.3*rng.NormFloat64()
				b[0] += a[i] * w[i]
			}
			return nil
		}), nil
	})
}

// Exact gives F and ∇F in closed form: y*ᵢ = cᵢwᵢ with cᵢ = sᵢ/(sᵢ + exp(xᵢ)), for variances s.
func (d ShrinkageData) Exact(x []float64) (f float64, gradient []float64) {
	spread := d.Spread * d.Spread
	for i, w := range meanW {
		v, c := meanV[i], d.Variances[i]/(d.Variances[i]+math.Exp(x[i]))
		f += 0.5 * (c*c*(w*w+spread) - 2*c*w*v + v*v + spread + 0.09)
		gradient = append(gradient, -(c*(w*w+spread)-w*v)*c*(1-c))
	}
	return f, gradient
}
