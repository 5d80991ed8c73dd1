package ops

import (
	"errors"
	"fmt"
	"slices"

	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/internal/compiler/prim"
)

// Reshape gives a another shape of the same size. One axis may be −1, for
// whatever fits, which keeps a model independent of its number of rows.
func Reshape(a *gorgonia.Node, shape ...int) *gorgonia.Node {
	to := prim.Shape(slices.Clone(shape))
	if free := slices.Index(to, -1); free >= 0 {
		size, rest := nodes.Shape(a).Size(), to.Without(free)
		if rest.Check() != nil || size%rest.Size() != 0 {
			panic(fmt.Errorf("reshape: shape mismatch: %v cannot become %v", nodes.Shape(a), to))
		}
		to[free] = size / rest.Size()
	}
	return nodes.Reshape(a, to)
}

// Broadcast repeats a along new leading axes and along axes of size 1.
func Broadcast(a *gorgonia.Node, shape ...int) *gorgonia.Node {
	return nodes.Broadcast(a, slices.Clone(shape))
}

// Transpose puts the axes in the given order, or reverses them if none is given.
func Transpose(a *gorgonia.Node, order ...int) *gorgonia.Node {
	if len(order) > 0 {
		return nodes.Transpose(a, axesOf(prim.Transpose, a, order)...)
	}
	order = prim.Axes(len(nodes.Shape(a)))
	slices.Reverse(order)
	return nodes.Transpose(a, order...)
}

// Slice takes the elements from start up to but excluding end along an axis,
// and keeps that axis even if one element is left.
func Slice(a *gorgonia.Node, axis, start, end int) *gorgonia.Node {
	return SliceStep(a, axis, start, end, 1)
}

// SliceStep is [Slice] for every step-th element.
func SliceStep(a *gorgonia.Node, axis, start, end, step int) *gorgonia.Node {
	axis = axisOf(prim.Slice, a, axis)
	if shape := nodes.Shape(a); start < 0 || start >= end || end > shape[axis] || step < 1 {
		panic(fmt.Errorf("slice: %d:%d:%d is empty or outside axis %d of shape %v", start, end, step, axis, shape))
	}
	length := (end-start-1)/step + 1
	return nodes.Apply(prim.Op{Kind: prim.Slice, Axis: axis, Start: start, Step: step, Length: length}, a)
}

// Concat joins tensors along an axis that they already have.
func Concat(axis int, parts ...*gorgonia.Node) *gorgonia.Node {
	if len(parts) == 0 {
		panic(errors.New("concat: there is nothing to join"))
	}
	return nodes.Along(prim.Concat, axisOf(prim.Concat, parts[0], axis), parts...)
}

// Gather returns a[indices]: the shape of indices replaces axis 0 of a. The
// indices may come from η or ξ. One that is fractional or out of range is an
// error when the graph runs.
func Gather(a, indices *gorgonia.Node) *gorgonia.Node {
	return nodes.Gather(a, axisOf(prim.Gather, a, 0), indices)
}

// OneHot adds a last axis to labels, with 1 at each label and 0 elsewhere. A
// label that is not one of 0, …, classes−1 is an error when the graph runs.
func OneHot(labels *gorgonia.Node, classes int) *gorgonia.Node {
	rows := nodes.Apply(prim.Op{Kind: prim.OneHot, Length: classes}, Reshape(labels, -1))
	return nodes.Reshape(rows, append(nodes.Shape(labels), classes))
}
