package model_test

import (
	"math"
	"testing"

	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/autodiff"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/ops"
)

func TestLayersComputeTheirFormulas(t *testing.T) {
	network := func(hidden, output model.Activation) model.MLP {
		return model.MLP{Name: "net_", Sizes: []int{2, 3, 1}, Hidden: hidden, Output: output}
	}
	sigmoid := func(a float64) float64 { return 1 / (1 + math.Exp(-a)) }
	// Every weight and bias is ½, and the input is (1, −4), so each first unit gets −1.
	for name, c := range map[string]struct {
		layer interface {
			Vars() []model.Var
			Apply(model.Inputs, *gorgonia.Node) *gorgonia.Node
		}
		want float64
	}{
		"linear":          {model.Linear{In: 2, Out: 1}, -1},
		"no bias":         {model.Linear{In: 2, Out: 1, NoBias: true}, -1.5},
		"ReLU by default": {network(nil, nil), 0.5},
		"tanh":            {network(ops.Tanh, nil), 1.5*math.Tanh(-1) + 0.5},
		"sigmoids":        {network(ops.Sigmoid, model.ScaledSigmoid(10)), 10 * sigmoid(1.5*sigmoid(-1)+0.5)},
	} {
		var x model.Values
		for _, v := range c.layer.Vars() {
			x = append(x, model.NewValues(model.Field{Name: v.Name, Shape: v.Shape})...)
			if err := model.Constant(0.5)(nil, x[len(x)-1]); err != nil {
				t.Fatal(err)
			}
		}
		got, err := autodiff.NewFunction(func(x, _, _, _ model.Inputs) *gorgonia.Node {
			return c.layer.Apply(x, ops.Constant([]float64{1, -4}))
		}).Eval(x, nil, nil, nil)
		if err != nil || len(got.Data) != 1 || math.Abs(got.Data[0]-c.want) > 1e-14 {
			t.Errorf("%s: got %v, %v; want %v", name, got.Data, err, c.want)
		}
	}
}

func TestCloneSharesNothing(t *testing.T) {
	original := model.NewValues(model.Field{Name: "a", Shape: []int{2}})
	clone := original.Clone()
	clone.Get("a")[0], clone[0].Shape[0] = 1, 5
	if original.Get("a")[0] != 0 || original[0].Shape[0] != 2 || original.Get("b") != nil {
		t.Errorf("the original became %v", original)
	}
}
