package model_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/autodiff"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/ops"
)

func randomValues(vars ...model.Var) (values model.Values) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, v := range vars {
		t := model.NewValues(model.Field{Name: v.Name, Shape: v.Shape})[0]
		_ = model.Normal(0, 0.5)(rng, t)
		values = append(values, t)
	}
	return values
}

func TestLayersInSequenceAreTheirOps(t *testing.T) {
	type node = *gorgonia.Node
	network := model.Sequential{Name: "net", Layers: []model.Layer{
		model.Embedding{Count: 2, Size: 6},
		model.Conv2D{In: 2, Out: 4, Size: 3, Padding: 2, Dilation: 2},
		model.Sequential{Layers: []model.Layer{model.GroupNorm{Groups: 2, Channels: 4}, model.Activation(ops.GELU)}},
		model.MaxPool2D{Stride: 1}, model.MeanPool2D{Padding: 1}, model.BatchNorm{Channels: 4},
		model.Conv1D{In: 2, Out: 3, Size: 1, Stride: 2, NoBias: true}, model.MaxPool1D{Size: 3, Stride: 1, Padding: 1}, model.MeanPool1D{},
		model.Flatten{}, model.LayerNorm{Size: 12}, model.Linear{In: 12, Out: 2},
	}}
	byHand := func(x model.Inputs, a node) node {
		get := func(name string) node { return x.Get("net" + name) }
		a = ops.Conv2D(ops.Gather(get("0.w"), a), get("1.w"), get("1.b"), ops.Padding(2), ops.Dilation(2))
		a = ops.MaxPool2D(ops.GELU(ops.GroupNorm(a, 2, get("2.0.scale"), get("2.0.shift"))), ops.Stride(1))
		a = ops.BatchNorm(ops.MeanPool2D(a, ops.Padding(1)), get("5.scale"), get("5.shift"))
		a = ops.MaxPool1D(ops.Conv1D(a, get("6.w"), nil, ops.Stride(2)), ops.KernelSize(3), ops.Stride(1), ops.Padding(1))
		a = ops.LayerNorm(ops.Reshape(ops.MeanPool1D(a), 2, -1), get("10.scale"), get("10.shift"))
		return ops.Add(ops.MatMul(a, get("11.w")), get("11.b"))
	}
	eval := func(apply func(model.Inputs, node) node) (model.Tensor, error) {
		return autodiff.NewFunction(func(x, _, _, _ model.Inputs) node {
			return apply(x, ops.Constant([]float64{0, 1, 1, 0, 0, 1, 1, 1, 0, 1, 0, 0}, 2, 2, 3))
		}).Eval(randomValues(network.Vars()...), nil, nil, nil)
	}
	got, err := eval(network.Apply)
	want, _ := eval(byHand)
	if err != nil || !slices.Equal(got.Shape, []int{2, 2}) || !floats.Equal(got.Data, want.Data) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}

	network.Layers[1] = model.Conv2D{In: 3, Out: 4, Size: 3}
	const message = "layer net1 (model.Conv2D): conv: shape mismatch: the input has 2 channels"
	if _, err := eval(network.Apply); err == nil || !strings.Contains(err.Error(), message) {
		t.Errorf("got the error %v, want %q", err, message)
	}
}
