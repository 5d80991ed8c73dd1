package ops_test

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/autodiff"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/ops"
)

var arctan = ops.Define("arctan", math.Atan, func(a float64) float64 { return 1 / (1 + a*a) })

func definite(a node) node { return ops.Add(a, ops.Diag(ops.Constant([]float64{4, 4, 4}))) }

// referenceCases are those of testdata/ops_reference.py.
var referenceCases = map[string]func(a, b, c node) node{
	"Conv1D": func(a, b, c node) node { return ops.Conv1D(a, b, c, ops.Stride(2), ops.Padding(1), ops.Dilation(2)) },
	"Conv2D": func(a, b, c node) node { return ops.Conv2D(a, b, c, ops.Padding(1)) },
	"Conv2D strided": func(a, b, _ node) node {
		return ops.Conv2D(a, b, nil, ops.Stride(2, 1), ops.Padding(2, 0), ops.Dilation(1, 2))
	},
	"gorgonia Conv2d": func(a, b, _ node) node {
		return gorgonia.Must(gorgonia.Conv2d(a, b, []int{3, 2}, []int{2, 0}, []int{2, 1}, []int{1, 2}))
	},
	"MaxPool1D": func(a, _, _ node) node { return ops.MaxPool1D(a, ops.KernelSize(3), ops.Stride(2), ops.Padding(1)) },
	"MaxPool2D": func(a, _, _ node) node { return ops.MaxPool2D(a) },
	"gorgonia MaxPool2D": func(a, _, _ node) node {
		return gorgonia.Must(gorgonia.MaxPool2D(a, []int{3, 2}, []int{1, 0}, []int{2, 1}))
	},
	"MeanPool1D": func(a, _, _ node) node { return ops.MeanPool1D(a) },
	"MeanPool2D": func(a, _, _ node) node {
		return ops.MeanPool2D(a, ops.KernelSize(3, 2), ops.Stride(2, 1), ops.Padding(1, 0))
	},
	"gorgonia AveragePool2D": func(a, _, _ node) node {
		return gorgonia.Must(gorgonia.AveragePool2D(a, []int{3, 2}, []int{1, 0}, []int{2, 1}))
	},
	"LayerNorm": ops.LayerNorm,
	"GroupNorm": func(a, b, c node) node { return ops.GroupNorm(a, 2, b, c) },
	"BatchNorm": ops.BatchNorm,
	"Embedding": func(a, _, _ node) node { return ops.Embedding(a, ops.Constant([]float64{2, 0, 2, 1}, 2, 2)) },
	"Where": func(a, b, _ node) node {
		return ops.Where(ops.Less(ops.Scalar(0), a), ops.Mul(ops.Log(a), b), ops.Square(b))
	},
	"Clip":               func(a, _, _ node) node { return ops.Clip(a, -0.5, 0.25) },
	"Min":                func(a, _, _ node) node { return ops.Min(a, 0, 2) },
	"Cumsum":             func(a, _, _ node) node { return ops.Cumsum(a, 1) },
	"Pad":                func(a, _, _ node) node { return ops.Pad(a, -1, 2, 1) },
	"Stack":              func(a, b, _ node) node { return ops.Stack(-2, a, b, a) },
	"Diag of a vector":   func(a, _, _ node) node { return ops.Diag(a) },
	"Diag of a matrix":   func(a, _, _ node) node { return ops.Diag(a) },
	"Erf":                func(a, _, _ node) node { return ops.Erf(a) },
	"GELU":               func(a, _, _ node) node { return ops.GELU(a) },
	"StopGradient":       func(a, _, _ node) node { return ops.Mul(a, ops.StopGradient(ops.Square(a))) },
	"KeepDims":           func(a, _, _ node) node { return ops.KeepDims(ops.Mean, a, 0, -1) },
	"Solve":              func(a, b, _ node) node { return ops.Solve(a, b) },
	"Solve for a vector": func(a, b, _ node) node { return ops.Solve(a, b) },
	"Cholesky":           func(a, _, _ node) node { return ops.Cholesky(definite(a)) },
	"LogDet":             func(a, _, _ node) node { return ops.LogDet(definite(a)) },
	"Grad, three steps": func(w, rows, _ node) node {
		for range 3 {
			w = ops.Sub(w, ops.Scale(0.1, ops.Grad(ops.Sum(ops.Square(ops.Tanh(ops.MatMul(rows, w)))), w)))
		}
		return w
	},
	"Grad in a hidden node": func(a, b, _ node) node {
		hidden := ops.Mul(a, b)
		return ops.Grad(ops.Sum(gorgonia.Must(gorgonia.Exp(ops.Mul(hidden, a)))), hidden)
	},
	"Define":             func(a, _, _ node) node { return arctan(a) },
	"Define on a scalar": func(a, _, _ node) node { return arctan(a) },
}

// gradientAt differentiates a scalar function of x on an engine.
func gradientAt(x model.Values, engine autodiff.Engine, f func(x model.Inputs) node) (model.Values, error) {
	problem := model.Problem{
		Y: []model.Var{{Name: "y"}},
		F: func(x, _, _, _ model.Inputs) node { return f(x) },
		G: func(_, y, _, _ model.Inputs) node { return ops.Square(y.Get("y")) },
	}
	for _, t := range x {
		problem.X = append(problem.X, model.Var{Name: t.Name, Shape: t.Shape})
	}
	oracle, err := autodiff.NewOracle(problem, model.Schema{}, engine)
	if err != nil {
		return nil, err
	}
	y := model.Values{{Name: "y", Data: []float64{0}}}
	found, err := oracle.Gradients(autodiff.Point{X: x, Y: y, Z: y})
	return found.X, err
}

func TestOpsMatchReference(t *testing.T) {
	var saved map[string]struct{ Operands, Value, Gradient, Hessian model.Values }
	text, err := os.ReadFile("../testdata/ops.json")
	if err != nil || json.Unmarshal(text, &saved) != nil || len(saved) != len(referenceCases) {
		t.Fatalf("read %d of %d cases: %v", len(saved), len(referenceCases), err)
	}
	for name, c := range saved {
		for i := range c.Operands {
			c.Operands[i].Name = fmt.Sprint(i)
		}
		value := func(x model.Inputs) node {
			var operands [3]node
			for i, operand := range c.Operands {
				operands[i] = x.Get(operand.Name)
			}
			return referenceCases[name](operands[0], operands[1], operands[2])
		}
		cost := func(x model.Inputs) node { return ops.Sum(ops.Sin(value(x))) }
		slope := func(x model.Inputs) node {
			sum := ops.Scalar(0)
			for _, operand := range c.Operands {
				a := x.Get(operand.Name)
				sum = ops.Add(sum, ops.Sum(ops.Mul(ops.Grad(cost(x), a), ops.StopGradient(ops.Cos(a)))))
			}
			return sum
		}
		tolerance := 1e-11
		if strings.HasPrefix(name, "Define") { // its second derivative is a difference
			tolerance = 1e-8
		}
		compare := func(what string, got, want model.Values, err error) {
			if err != nil || !slices.EqualFunc(got, want, func(a, b model.Tensor) bool {
				return slices.Equal(a.Shape, b.Shape) && floats.EqualApprox(a.Data, b.Data, tolerance)
			}) {
				t.Errorf("%s: %s is %v, %v; want %v", name, what, got, err, want)
			}
		}

		got, err := autodiff.NewFunction(func(x, _, _, _ model.Inputs) node { return value(x) }).Eval(c.Operands, nil, nil, nil)
		compare("the value", model.Values{got}, c.Value, err)
		for _, engine := range []autodiff.Engine{autodiff.Compiled, autodiff.Tape} {
			if engine == autodiff.Tape && strings.HasPrefix(name, "gorgonia") && strings.Contains(name, "Pool") {
				continue // it refuses them
			}
			gradient, err := gradientAt(c.Operands, engine, cost)
			compare(fmt.Sprint("the gradient on ", engine), gradient, c.Gradient, err)
			product, err := gradientAt(c.Operands, engine, slope)
			compare(fmt.Sprint("the Hessian product on ", engine), product, c.Hessian, err)
		}
	}
}
