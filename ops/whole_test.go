package ops_test

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/autodiff"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/ops"
	"github.com/csbo/csbo/solvers"
)

// expProduct is exp(scale·(matrix·vector)), whose inputs and result have four different shapes.
var expProduct = ops.DefineWhole("expProduct",
	func(in [][]int) []int { return in[0][:1] },
	func(out ops.Array, in []ops.Array) error {
		n := in[0].Shape[1]
		for i := range out.Data {
			out.Data[i] = math.Exp(in[2].Data[0] * floats.Dot(in[0].Data[i*n:][:n], in[1].Data))
		}
		return nil
	},
	func(gradients []ops.Array, outGradient, out ops.Array, in []ops.Array) error {
		n, scale := in[0].Shape[1], in[2].Data[0]
		for i, d := range outGradient.Data {
			row, d := in[0].Data[i*n:][:n], d*out.Data[i]
			floats.AddScaled(gradients[0].Data[i*n:][:n], d*scale, in[1].Data)
			floats.AddScaled(gradients[1].Data, d*scale, row)
			gradients[2].Data[0] += d * floats.Dot(row, in[1].Data)
		}
		return nil
	})

func problemOf(op func(...*gorgonia.Node) *gorgonia.Node) model.Problem {
	fit := func(x, y, _, _ model.Inputs) *gorgonia.Node {
		return ops.Sum(ops.Square(op(y.Get("matrix"), x.Get("vector"), x.Get("scale"))))
	}
	return model.Problem{
		X: []model.Var{{Name: "vector", Shape: []int{3}, Init: model.Normal(0, 1)}, {Name: "scale", Init: model.Constant(0.3)}},
		Y: []model.Var{{Name: "matrix", Shape: []int{2, 3}, Init: model.Normal(0, 1)}},
		F: fit,
		G: func(x, y, eta, xi model.Inputs) *gorgonia.Node {
			return ops.Add(fit(x, y, eta, xi), ops.Sum(ops.Square(y.Get("matrix"))))
		},
	}
}

func TestAWholeOpAgreesWithTheSameInOps(t *testing.T) {
	own, plain := problemOf(expProduct), problemOf(func(in ...*gorgonia.Node) *gorgonia.Node {
		return ops.Exp(ops.Mul(in[2], ops.MatMul(in[0], in[1])))
	})
	for _, engine := range []autodiff.Engine{autodiff.Compiled, autodiff.Tape} {
		if _, err := autodiff.CheckGradients(own, nil, autodiff.CheckOptions{Engine: engine}); err != nil {
			t.Errorf("%v: %v", engine, err)
		}
	}
	// StocBiO takes second derivatives, and several contexts run side by side.
	for _, method := range []solvers.Method{solvers.Penalty{}, solvers.StocBiO{}} {
		var found [2][]float64
		for i, problem := range []model.Problem{own, plain} {
			result, err := solvers.Minimize(t.Context(), problem, nil, solvers.Settings{Method: method, Iterations: 5, Contexts: 4, OuterStep: solvers.Constant(0.1)})
			if err != nil {
				t.Fatalf("%T: %v", method, err)
			}
			found[i] = append(result.X.Get("scale"), result.X.Get("vector")...)
		}
		if !floats.EqualApprox(found[0], found[1], 1e-6) || found[0][0] == 0.3 {
			t.Errorf("%T found %v, and with ops %v", method, found[0], found[1])
		}
	}
}

func ExampleDefineWhole() {
	product := ops.DefineWhole("product",
		func([][]int) []int { return nil }, // The result is a scalar.
		func(out ops.Array, in []ops.Array) error {
			out.Data[0] = floats.Prod(in[0].Data)
			return nil
		},
		func(inGradients []ops.Array, outGradient, out ops.Array, in []ops.Array) error {
			for i, a := range in[0].Data {
				inGradients[0].Data[i] = outGradient.Data[0] * out.Data[0] / a
			}
			return nil
		})
	slope := autodiff.NewFunction(func(x, _, _, _ model.Inputs) *gorgonia.Node { return ops.Grad(product(x.Get("a")), x.Get("a")) })
	found, err := slope.Eval(model.Values{{Name: "a", Shape: []int{3}, Data: []float64{2, 3, 4}}}, nil, nil, nil)
	fmt.Println(found.Data, err)
	// Output: [12 8 6] <nil>
}

func TestAWholeOpsFaultsNameIt(t *testing.T) {
	noGradient := func([]ops.Array, ops.Array, ops.Array, []ops.Array) error { return nil }
	for want, op := range map[string]func(...*gorgonia.Node) *gorgonia.Node{
		"op mine needs":   ops.DefineWhole("mine", nil, nil, noGradient),
		"op mine: failed": ops.DefineWhole("mine", nil, func(ops.Array, []ops.Array) error { return errors.New("failed") }, noGradient),
		"op mine: panic":  ops.DefineWhole("mine", nil, func(out ops.Array, _ []ops.Array) error { out.Data[6] = 1; return nil }, noGradient),
		"op expProduct: it has no derivative of order 3": func(in ...*gorgonia.Node) *gorgonia.Node {
			return ops.Grad(ops.Sum(ops.Grad(ops.Sum(expProduct(in...)), in[0])), in[0])
		},
	} {
		if _, err := autodiff.CheckGradients(problemOf(op), nil, autodiff.CheckOptions{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
