package ops

import (
	"fmt"
	"math"
	"slices"

	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/internal/compiler/prim"
)

// Sum adds along the axes and drops them. With none, it adds all elements.
func Sum(a *gorgonia.Node, axes ...int) *gorgonia.Node { return reduce(prim.Sum, a, axes) }

// Mean averages along the axes and drops them. With none, it averages all elements.
func Mean(a *gorgonia.Node, axes ...int) *gorgonia.Node {
	sum := Sum(a, axes...)
	return Div(sum, Scalar(float64(nodes.Shape(a).Size()/nodes.Shape(sum).Size())))
}

// Max takes the largest along the axes, or of all elements. Ties share the gradient.
func Max(a *gorgonia.Node, axes ...int) *gorgonia.Node { return reduce(prim.Max, a, axes) }

// LogSumExp returns log Σ eᵃ along the axes, or over all elements, without overflow.
func LogSumExp(a *gorgonia.Node, axes ...int) *gorgonia.Node {
	return reduce(prim.LogSumExp, a, axes)
}

// Norm returns (Σ|a|ᵖ)^(1/p) along the axes, or over all elements, for p from
// 1 to +Inf. Its gradient at 0 is 0. In a model, the powers never overflow.
func Norm(a *gorgonia.Node, p float64, axes ...int) *gorgonia.Node {
	switch {
	case p == 1:
		return Sum(Abs(a), axes...)
	case p == 2:
		return nodes.Do(prim.NormRoot, Sum(Square(a), axes...))
	case math.IsInf(p, 1):
		return Max(Abs(a), axes...)
	case p > 1: // the root is taken of 1 where the sum is 0, to keep its slope finite
		sum := Sum(Pow(Abs(a), Scalar(p)), axes...)
		return nodes.Do(prim.Mask, Pow(Add(sum, Equal(sum, Scalar(0))), Scalar(1/p)), sum)
	}
	panic(fmt.Errorf("norm: p is %v, and must be at least 1", p))
}

// Softmax returns eᵃ / Σ eᵃ along an axis, without overflow.
func Softmax(a *gorgonia.Node, axis int) *gorgonia.Node {
	return nodes.Along(prim.Softmax, axisOf(prim.Softmax, a, axis), a)
}

// LogSoftmax returns a − log Σ eᵃ along an axis, without overflow.
func LogSoftmax(a *gorgonia.Node, axis int) *gorgonia.Node {
	return nodes.Along(prim.LogSoftmax, axisOf(prim.LogSoftmax, a, axis), a)
}

func reduce(kind prim.Kind, a *gorgonia.Node, axes []int) *gorgonia.Node {
	if len(axes) == 0 {
		return nodes.Reduce(kind, a, prim.Axes(len(nodes.Shape(a)))...)
	}
	return nodes.Reduce(kind, a, axesOf(kind, a, axes)...)
}

func axesOf(kind prim.Kind, a *gorgonia.Node, axes []int) []int {
	var checked []int
	for _, axis := range axes {
		axis = axisOf(kind, a, axis)
		if slices.Contains(checked, axis) {
			panic(fmt.Errorf("%v: axis %d is given twice", kind, axis))
		}
		checked = append(checked, axis)
	}
	return checked
}

func axisOf(kind prim.Kind, a *gorgonia.Node, axis int) int {
	axis, err := nodes.Shape(a).Axis(axis)
	if err != nil {
		panic(fmt.Errorf("%v: %w", kind, err))
	}
	return axis
}
