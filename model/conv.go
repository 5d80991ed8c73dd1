package model

import (
	"cmp"
	"math"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/csbo/csbo/ops"
)

// Conv2D is the layer [ops.Conv2D], from In channels to Out, with a square
// window. Its variables are Name+"w", of shape (Out, In, Size, Size), and
// Name+"b". Both start uniform in ±1/√(In·Size²), as PyTorch's do.
type Conv2D struct {
	Name          string
	In, Out, Size int
	// Stride and Dilation are 1 by default.
	Stride, Padding, Dilation int
	NoBias                    bool
}

// Conv1D is [Conv2D] for one axis: Name+"w" has shape (Out, In, Size).
type Conv1D Conv2D

// Vars declares the filters and the bias.
func (c Conv2D) Vars() []Var { return c.vars(c.Out, c.In, c.Size, c.Size) }

// Vars declares the filters and the bias.
func (c Conv1D) Vars() []Var { return Conv2D(c).vars(c.Out, c.In, c.Size) }

// Apply maps an input of shape (count, In, height, width).
func (c Conv2D) Apply(params Inputs, input *gorgonia.Node) *gorgonia.Node {
	return ops.Conv2D(input, params.Get(c.Name+"w"), c.bias(params), c.options()...)
}

// Apply maps an input of shape (count, In, length).
func (c Conv1D) Apply(params Inputs, input *gorgonia.Node) *gorgonia.Node {
	return ops.Conv1D(input, params.Get(c.Name+"w"), Conv2D(c).bias(params), Conv2D(c).options()...)
}

func (c Conv2D) vars(shape ...int) []Var {
	bound := 1 / math.Sqrt(float64(tensor.Shape(shape[1:]).TotalSize()))
	vars := []Var{{Name: c.Name + "w", Shape: shape, Init: Uniform(-bound, bound)}}
	if !c.NoBias {
		vars = append(vars, Var{Name: c.Name + "b", Shape: tensor.Shape{c.Out}, Init: Uniform(-bound, bound)})
	}
	return vars
}

func (c Conv2D) bias(params Inputs) *gorgonia.Node {
	if c.NoBias {
		return nil
	}
	return params.Get(c.Name + "b")
}

func (c Conv2D) options() []ops.WindowOption {
	return []ops.WindowOption{ops.Stride(cmp.Or(c.Stride, 1)), ops.Padding(c.Padding), ops.Dilation(cmp.Or(c.Dilation, 1))}
}

// MaxPool2D is the layer [ops.MaxPool2D], with a square window. By default Size
// is 2, and Stride is Size.
type MaxPool2D struct{ Size, Stride, Padding int }

// MaxPool1D is the layer [ops.MaxPool1D], with the fields of [MaxPool2D].
type MaxPool1D MaxPool2D

// MeanPool2D is the layer [ops.MeanPool2D], with the fields of [MaxPool2D].
type MeanPool2D MaxPool2D

// MeanPool1D is the layer [ops.MeanPool1D], with the fields of [MaxPool2D].
type MeanPool1D MaxPool2D

func (p MaxPool2D) options() []ops.WindowOption {
	size := cmp.Or(p.Size, 2)
	return []ops.WindowOption{ops.KernelSize(size), ops.Stride(cmp.Or(p.Stride, size)), ops.Padding(p.Padding)}
}

// Vars returns none.
func (MaxPool2D) Vars() []Var { return nil }

// Vars returns none.
func (MaxPool1D) Vars() []Var { return nil }

// Vars returns none.
func (MeanPool2D) Vars() []Var { return nil }

// Vars returns none.
func (MeanPool1D) Vars() []Var { return nil }

// Apply pools the last two axes.
func (p MaxPool2D) Apply(_ Inputs, input *gorgonia.Node) *gorgonia.Node {
	return ops.MaxPool2D(input, p.options()...)
}

// Apply pools the last axis.
func (p MaxPool1D) Apply(_ Inputs, input *gorgonia.Node) *gorgonia.Node {
	return ops.MaxPool1D(input, MaxPool2D(p).options()...)
}

// Apply pools the last two axes.
func (p MeanPool2D) Apply(_ Inputs, input *gorgonia.Node) *gorgonia.Node {
	return ops.MeanPool2D(input, MaxPool2D(p).options()...)
}

// Apply pools the last axis.
func (p MeanPool1D) Apply(_ Inputs, input *gorgonia.Node) *gorgonia.Node {
	return ops.MeanPool1D(input, MaxPool2D(p).options()...)
}
