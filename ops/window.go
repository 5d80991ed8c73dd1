package ops

import (
	"fmt"
	"slices"

	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/internal/compiler/prim"
)

// WindowOption shapes the window of a convolution or a pooling. Each takes one
// number for all axes, or one for each.
type WindowOption func(*window)

type window struct{ size, stride, padding, dilation []int }

// KernelSize is the size of a pooling's window. The default is 2.
func KernelSize(n ...int) WindowOption { return func(w *window) { w.size = n } }

// Stride is how far the window moves. The default is 1 for a convolution, and
// the window's size for a pooling.
func Stride(n ...int) WindowOption { return func(w *window) { w.stride = n } }

// Padding adds elements at both ends of an axis: zeros, or −∞ for a maximum. The default is 0.
func Padding(n ...int) WindowOption { return func(w *window) { w.padding = n } }

// Dilation is how far apart the window's elements lie. The default is 1.
func Dilation(n ...int) WindowOption { return func(w *window) { w.dilation = n } }

// Conv1D is [Conv2D] for a of shape (count, in, length) and filters of shape (out, in, size).
func Conv1D(a, filters, bias *gorgonia.Node, options ...WindowOption) *gorgonia.Node {
	return convolve("conv1d", 1, a, filters, bias, options)
}

// Conv2D slides filters of shape (out, in, rows, columns) over images of shape
// (count, in, height, width), without flipping them, as PyTorch's conv2d does.
// The bias has shape (out), and may be nil. In the place of count there may be
// any number of axes, or none.
func Conv2D(a, filters, bias *gorgonia.Node, options ...WindowOption) *gorgonia.Node {
	return convolve("conv2d", 2, a, filters, bias, options)
}

// MaxPool1D is [MaxPool2D] for a of shape (count, channels, length).
func MaxPool1D(a *gorgonia.Node, options ...WindowOption) *gorgonia.Node {
	return pool("maxpool1d", 1, a, options, nodes.MaxPool)
}

// MaxPool2D takes the largest element of each window, in images of shape
// (count, channels, height, width). Of equal elements, the first gets the gradient.
func MaxPool2D(a *gorgonia.Node, options ...WindowOption) *gorgonia.Node {
	return pool("maxpool2d", 2, a, options, nodes.MaxPool)
}

// MeanPool1D is [MeanPool2D] for a of shape (count, channels, length).
func MeanPool1D(a *gorgonia.Node, options ...WindowOption) *gorgonia.Node {
	return pool("meanpool1d", 1, a, options, nodes.MeanPool)
}

// MeanPool2D averages each window, padding included, in images of shape (count, channels, height, width).
func MeanPool2D(a *gorgonia.Node, options ...WindowOption) *gorgonia.Node {
	return pool("meanpool2d", 2, a, options, nodes.MeanPool)
}

func convolve(name string, axes int, a, filters, bias *gorgonia.Node, options []WindowOption) *gorgonia.Node {
	shape, w := nodes.Shape(filters), window{stride: []int{1}}.with(options)
	switch {
	case len(shape) != axes+2:
		panic(fmt.Errorf("%s: shape mismatch: the filters are %v, and must have %d axes, the first two for the channels out and in", name, shape, axes+2))
	case w.size != nil:
		panic(fmt.Errorf("%s: the filters' shape %v gives the window's size: leave KernelSize out", name, shape))
	}
	w.size = shape[2:]
	return w.slide(name, axes, a, func(images *gorgonia.Node, w prim.Window) *gorgonia.Node {
		out := nodes.Convolve(images, Reshape(filters, shape[0], shape[1], w.Rows.Size, w.Cols.Size), w)
		if bias == nil {
			return out
		}
		return Add(out, perChannel(name, "bias", bias, shape[0], 1, 1))
	})
}

type windowOp = func(images *gorgonia.Node, w prim.Window) *gorgonia.Node

func pool(name string, axes int, a *gorgonia.Node, options []WindowOption, op windowOp) *gorgonia.Node {
	w := window{size: []int{2}}.with(options)
	if w.stride == nil {
		w.stride = w.size
	}
	return w.slide(name, axes, a, op)
}

func (w window) with(options []WindowOption) window {
	w.padding, w.dilation = []int{0}, []int{1}
	for _, option := range options {
		option(&w)
	}
	return w
}

// slide applies op to a as images of four axes. A signal is an image of one row.
func (w window) slide(name string, axes int, a *gorgonia.Node, op windowOp) *gorgonia.Node {
	shape := nodes.Shape(a)
	channel := len(shape) - axes - 1
	if channel < 0 {
		panic(fmt.Errorf("%s: shape mismatch: the input is %v, and needs an axis of channels and then %d more", name, shape, axes))
	}
	spans := [2]prim.Span{{Size: 1, Stride: 1, Dilation: 1}}
	for i := range axes {
		pick := func(option string, n []int) int {
			if len(n) != 1 && len(n) != axes {
				panic(fmt.Errorf("%s: %s is %v, and must be one number, or one for each axis", name, option, n))
			}
			return n[i%len(n)]
		}
		padding := pick("Padding", w.padding)
		spans[2-axes+i] = prim.Span{
			Size: pick("KernelSize", w.size), Stride: pick("Stride", w.stride), Dilation: pick("Dilation", w.dilation), Before: padding, After: padding,
		}
	}
	plane := shape[channel+1:].Padded(2)
	out := op(Reshape(a, -1, shape[channel], plane[0], plane[1]), prim.Window{Rows: spans[0], Cols: spans[1]})
	result := nodes.Shape(out)
	return nodes.Reshape(out, slices.Concat(shape[:channel], result[1:2], result[4-axes:]))
}

// perChannel gives the shape to a vector of as many elements.
func perChannel(name, role string, vector *gorgonia.Node, shape ...int) *gorgonia.Node {
	if channels := prim.Shape(shape).Size(); !nodes.Shape(vector).Equal(prim.Shape{channels}) {
		panic(fmt.Errorf("%s: shape mismatch: the %s is %v, and must be (%d), a number for each channel", name, role, nodes.Shape(vector), channels))
	}
	return Reshape(vector, shape...)
}
