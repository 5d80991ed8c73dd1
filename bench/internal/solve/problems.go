// Package solve times the default method, compiling included, until only a share of the gap F(x₀) − F* is left.
package solve

import (
	"gonum.org/v1/gonum/mat"
	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/losses"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/ops"
)

// problem has f = loss on f's rows, and g = loss on g's rows + penalty, as in solve_models.py.
type problem struct {
	name, about string
	// loss takes the inputs a and the outputs b of some rows.
	loss    func(x, y, a, b *gorgonia.Node) *gorgonia.Node
	penalty func(data arrays, x, y *gorgonia.Node) *gorgonia.Node
	source  func(arrays) (model.Source, error)
	// inXi says that the rows are in ξ, not in η.
	inXi bool
	// exact is f at one context's y*(x).
	exact func(data arrays, x []float64, g, f rows) float64
}

const (
	speakerPull = 0.003
	headRidge   = 0.1
)

var problems = []problem{
	{name: "yaz", about: "a ridge weight for each raw feature", loss: linear(losses.Squared), penalty: learnedRidge, source: table, exact: exactLearnedRidge},

	{name: "logistic", about: "the same for logistic regression", loss: linear(losses.Logistic), penalty: learnedRidge, source: table,
		exact: func(_ arrays, x []float64, g, f rows) float64 {
			return f.classificationLoss(g.fitClassifier(1, quadratic{weight: exp(x), centre: constant(0)}), nil)
		}},

	{name: "vowels", about: "each speaker's classifier, weakly drawn to a shared one", loss: linear(losses.CrossEntropy), source: table,
		penalty: func(_ arrays, x, y *gorgonia.Node) *gorgonia.Node {
			return ops.Scale(speakerPull, losses.Proximal(y, x))
		},
		exact: func(data arrays, x []float64, g, f rows) float64 {
			pull := quadratic{weight: constant(speakerPull), centre: func(i int) float64 { return x[i] }}
			return f.classificationLoss(g.fitClassifier(data["y0"].Shape[1], pull), nil)
		}},

	{name: "fewshot", about: "a linear representation under ridge heads", source: episodes, inXi: true,
		loss: func(x, y, a, b *gorgonia.Node) *gorgonia.Node {
			return losses.Squared(ops.MatMul(ops.MatMul(a, x), y), b)
		},
		penalty: func(_ arrays, _, y *gorgonia.Node) *gorgonia.Node { return ops.Scale(headRidge, losses.L2(y)) },
		exact: func(data arrays, x []float64, g, f rows) float64 {
			w := mat.NewDense(data["x0"].Shape[0], data["x0"].Shape[1], x)
			g.a, f.a = product(g.a, w), product(f.a, w)
			return f.squaredLoss(g.fitRidge(quadratic{weight: constant(headRidge), centre: constant(0)}))
		}},

	{name: "stream", about: "ridge weights for a simulator with correlated features", loss: linear(losses.Squared), penalty: learnedRidge, source: simulator, exact: exactLearnedRidge},

	{name: "scales", about: "a centre whose elements have unlike units", loss: linear(losses.Squared), source: table,
		penalty: func(data arrays, x, y *gorgonia.Node) *gorgonia.Node {
			return losses.Proximal(y, ops.Mul(ops.Constant(data["units"].Data), x))
		},
		exact: func(data arrays, x []float64, g, f rows) float64 {
			return f.squaredLoss(g.fitRidge(quadratic{weight: constant(1), centre: func(i int) float64 { return data["units"].Data[i] * x[i] }}))
		}},
}

func linear(loss func(prediction, b *gorgonia.Node, options ...losses.Option) *gorgonia.Node) func(x, y, a, b *gorgonia.Node) *gorgonia.Node {
	return func(_, y, a, b *gorgonia.Node) *gorgonia.Node { return loss(ops.MatMul(a, y), b) }
}

func learnedRidge(_ arrays, x, y *gorgonia.Node) *gorgonia.Node {
	return losses.L2(y, losses.Weights(ops.Exp(x)))
}

func exactLearnedRidge(_ arrays, x []float64, g, f rows) float64 {
	return f.squaredLoss(g.fitRidge(quadratic{weight: exp(x), centre: constant(0)}))
}

func (p problem) model(data arrays) model.Problem {
	loss := func(prefix string, x, y, eta, xi model.Inputs) *gorgonia.Node {
		rows := eta
		if p.inXi {
			rows = xi
		}
		return p.loss(x.Get("x"), y.Get("y"), rows.Get(prefix+"a"), rows.Get(prefix+"b"))
	}
	return model.Problem{
		X: []model.Var{{Name: "x", Shape: data["x0"].Shape, Init: model.Given(data["x0"].Data...)}},
		Y: []model.Var{{Name: "y", Shape: data["y0"].Shape}},
		F: func(x, y, eta, xi model.Inputs) *gorgonia.Node { return loss("f_", x, y, eta, xi) },
		G: func(x, y, eta, xi model.Inputs) *gorgonia.Node {
			return ops.Add(loss("g_", x, y, eta, xi), p.penalty(data, x.Get("x"), y.Get("y")))
		},
	}
}
