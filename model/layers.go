package model

import (
	"fmt"
	"math"
	"strconv"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/csbo/csbo/ops"
)

// Linear is the layer input·w + b. Its variables are Name+"w", of shape
// (In, Out) and starting uniform in ±1/√In, and Name+"b", starting at 0.
type Linear struct {
	Name    string
	In, Out int
	NoBias  bool
}

// Vars declares the layer's variables, for a problem's X or Y.
func (l Linear) Vars() []Var { return l.vars("") }

// Apply maps an input whose last axis has size In, with the variables in params.
func (l Linear) Apply(params Inputs, input *gorgonia.Node) *gorgonia.Node {
	return l.apply("", params, input)
}

func (l Linear) vars(suffix string) []Var {
	bound := 1 / math.Sqrt(float64(l.In))
	vars := []Var{{Name: l.Name + "w" + suffix, Shape: tensor.Shape{l.In, l.Out}, Init: Uniform(-bound, bound)}}
	if !l.NoBias {
		vars = append(vars, Var{Name: l.Name + "b" + suffix, Shape: tensor.Shape{l.Out}})
	}
	return vars
}

func (l Linear) apply(suffix string, params Inputs, input *gorgonia.Node) *gorgonia.Node {
	output := ops.MatMul(input, params.Get(l.Name+"w"+suffix))
	if l.NoBias {
		return output
	}
	return ops.Add(output, params.Get(l.Name+"b"+suffix))
}

// Activation maps a layer's output: ops.ReLU, ops.Tanh, ops.Sigmoid,
// [ScaledSigmoid] or a function of one's own.
type Activation func(*gorgonia.Node) *gorgonia.Node

// ScaledSigmoid is the activation top·sigmoid(a), whose range is (0, top).
func ScaledSigmoid(top float64) Activation {
	return func(a *gorgonia.Node) *gorgonia.Node { return ops.Scale(top, ops.Sigmoid(a)) }
}

// MLP is a chain of [Linear] layers. Its variables are Name+"w1", Name+"b1",
// Name+"w2" and so on.
type MLP struct {
	Name string
	// Sizes lists the widths of the input, of each hidden layer and of the output.
	Sizes []int
	// Hidden follows each layer but the last; nil means ops.ReLU. Output
	// follows the last; nil means none.
	Hidden, Output Activation
}

// Vars declares the network's variables, for a problem's X or Y.
func (m MLP) Vars() []Var {
	var vars []Var
	for i := 1; i < len(m.Sizes); i++ {
		vars = append(vars, m.layer(i).vars(strconv.Itoa(i))...)
	}
	return vars
}

// Apply maps an input whose last axis has size Sizes[0], with the variables in params.
func (m MLP) Apply(params Inputs, input *gorgonia.Node) *gorgonia.Node {
	if len(m.Sizes) < 2 {
		panic(fmt.Errorf("MLP sizes %v must list at least the input's and the output's", m.Sizes))
	}
	if m.Hidden == nil {
		m.Hidden = ops.ReLU
	}
	for i := 1; i < len(m.Sizes); i++ {
		if i > 1 {
			input = m.Hidden(input)
		}
		input = m.layer(i).apply(strconv.Itoa(i), params, input)
	}
	if m.Output == nil {
		return input
	}
	return m.Output(input)
}

func (m MLP) layer(i int) Linear { return Linear{Name: m.Name, In: m.Sizes[i-1], Out: m.Sizes[i]} }
