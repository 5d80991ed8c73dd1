package ops

import (
	"errors"
	"fmt"
	"slices"

	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/internal/compiler/prim"
)

// Min takes the smallest along the axes, or of all elements. Ties share the gradient.
func Min(a *gorgonia.Node, axes ...int) *gorgonia.Node { return Neg(Max(Neg(a), axes...)) }

// KeepDims applies a reduction, such as [Sum] or [Max], and keeps the reduced
// axes with size 1, so that the result broadcasts against a.
func KeepDims(reduce func(*gorgonia.Node, ...int) *gorgonia.Node, a *gorgonia.Node, axes ...int) *gorgonia.Node {
	reduced, shape := reduce(a, axes...), slices.Clone(nodes.Shape(a))
	for axis := range shape {
		if len(axes) == 0 || slices.Contains(axes, axis) || slices.Contains(axes, axis-len(shape)) {
			shape[axis] = 1
		}
	}
	return nodes.Reshape(reduced, shape)
}

// Cumsum returns the running sums along an axis.
func Cumsum(a *gorgonia.Node, axis int) *gorgonia.Node {
	return nodes.Along(prim.Cumsum, axisOf(prim.Cumsum, a, axis), a)
}

// Pad adds zeros before and after a's elements along an axis.
func Pad(a *gorgonia.Node, axis, before, after int) *gorgonia.Node {
	shape := nodes.Shape(a)
	axis, err := shape.Axis(axis)
	if err != nil {
		panic(fmt.Errorf("pad: %w", err))
	}
	if min(before, after) < 0 || max(before, after) > 1<<30 {
		panic(fmt.Errorf("pad: the widths are %d and %d, and must be from 0 to 2^30: use Slice to cut", before, after))
	}
	return nodes.Apply(prim.Op{Kind: prim.Unslice, Axis: axis, Start: before, Step: 1, Length: before + shape[axis] + after}, a)
}

// Stack joins tensors of one shape along a new axis.
func Stack(axis int, parts ...*gorgonia.Node) *gorgonia.Node {
	if len(parts) == 0 {
		panic(errors.New("stack: there is nothing to join"))
	}
	shape := nodes.Shape(parts[0])
	at, err := shape.Padded(len(shape) + 1).Axis(axis)
	if err != nil {
		panic(fmt.Errorf("stack: parts of shape %v cannot have a new axis %d", shape, axis))
	}
	layers := make([]*gorgonia.Node, len(parts))
	for i, part := range parts {
		if !nodes.Shape(part).Equal(shape) {
			panic(fmt.Errorf("stack: shape mismatch: %v and %v", shape, nodes.Shape(part)))
		}
		layers[i] = nodes.Reshape(part, slices.Concat(shape[:at], prim.Shape{1}, shape[at:]))
	}
	return Concat(at, layers...)
}

// Diag returns the square matrix with a vector on its diagonal, or the diagonal of a matrix.
func Diag(a *gorgonia.Node) *gorgonia.Node {
	switch shape := nodes.Shape(a); len(shape) {
	case 1:
		n := shape[0]
		return Reshape(nodes.Apply(prim.Op{Kind: prim.Unslice, Step: n + 1, Length: n * n}, a), n, n)
	case 2:
		return nodes.Apply(prim.Op{Kind: prim.Slice, Step: shape[1] + 1, Length: slices.Min(shape)}, Reshape(a, -1))
	default:
		panic(fmt.Errorf("diag: shape %v is neither a vector's nor a matrix's", shape))
	}
}

// Embedding looks up a row of a table of shape (count, size) for each index, in a new last axis.
func Embedding(table, indices *gorgonia.Node) *gorgonia.Node {
	if shape := nodes.Shape(table); len(shape) != 2 {
		panic(fmt.Errorf("embedding: the table is %v, and must be a matrix: the indices come second", shape))
	}
	return Gather(table, indices)
}
