package prim

import "slices"

// Graph makes nodes of type T. Where shapes do not fit, Apply panics with the
// error from [Op.Infer].
type Graph[T any] interface {
	Apply(op Op, args ...T) T
	Scalar(value float64) T
	Shape(node T) Shape
}

// Algebra adds shorthands to a graph, so that one formula serves gorgonia's
// graphs and the compiler's alike.
type Algebra[T any] struct{ Graph[T] }

// Do applies an op that has no attributes.
func (g Algebra[T]) Do(kind Kind, args ...T) T { return g.Apply(Op{Kind: kind}, args...) }

// Along applies an op whose one attribute is an axis.
func (g Algebra[T]) Along(kind Kind, axis int, args ...T) T {
	return g.Apply(Op{Kind: kind, Axis: axis}, args...)
}

// Scale returns c·a.
func (g Algebra[T]) Scale(c float64, a T) T { return g.Do(Mul, g.Scalar(c), a) }

// Reshape gives a the shape.
func (g Algebra[T]) Reshape(a T, shape Shape) T {
	if g.Shape(a).Equal(shape) {
		return a
	}
	return g.Apply(Op{Kind: Reshape, Dims: shape}, a)
}

// Broadcast repeats a to fill the shape.
func (g Algebra[T]) Broadcast(a T, shape Shape) T {
	if g.Shape(a).Equal(shape) {
		return a
	}
	return g.Apply(Op{Kind: Broadcast, Dims: shape}, a)
}

// Zeros returns a tensor of zeros.
func (g Algebra[T]) Zeros(shape Shape) T { return g.Broadcast(g.Scalar(0), shape) }

// Transpose reorders the axes of a.
func (g Algebra[T]) Transpose(a T, order ...int) T {
	return g.Apply(Op{Kind: Transpose, Dims: order}, a)
}

// Slice takes length consecutive elements along an axis.
func (g Algebra[T]) Slice(a T, axis, start, length int) T {
	return g.Apply(Op{Kind: Slice, Axis: axis, Start: start, Step: 1, Length: length}, a)
}

// Product multiplies matrices, or stacks of them.
func (g Algebra[T]) Product(a T, transA bool, b T, transB bool) T {
	return g.Apply(Op{Kind: MatMul, TransA: transA, TransB: transB}, a, b)
}

// Reduce applies Sum, Max or LogSumExp over the axes and drops them.
// Neighbouring axes are reduced as one.
func (g Algebra[T]) Reduce(kind Kind, a T, axes ...int) T {
	if kind == Max && len(axes) > 1 && slices.Max(axes)-slices.Min(axes) >= len(axes) {
		// A maximum of maxima would share the gradient unevenly among ties.
		kept := slices.DeleteFunc(Axes(len(g.Shape(a))), func(axis int) bool { return slices.Contains(axes, axis) })
		order := slices.Concat(kept, slices.Sorted(slices.Values(axes)))
		a, axes = g.Transpose(a, order...), Axes(len(order))[len(kept):]
	}
	shape := g.Shape(a)
	for end := len(shape); end > 0; end-- {
		start := end
		for start > 0 && slices.Contains(axes, start-1) {
			start--
		}
		if start < end {
			merged := slices.Concat(shape[:start], Shape{shape[start:end].Size()}, shape[end:])
			a = g.Along(kind, start, g.Reshape(a, merged))
			shape, end = merged.Without(start), start+1
		}
	}
	return g.Reshape(a, shape)
}

// SumTo undoes a broadcast from the shape.
func (g Algebra[T]) SumTo(a T, shape Shape) T {
	full := g.Shape(a)
	var axes []int
	for i, n := range shape.Padded(len(full)) {
		if n != full[i] {
			axes = append(axes, i)
		}
	}
	return g.Reshape(g.Reduce(Sum, a, axes...), shape)
}

// Gather picks along an axis by indices of any shape, which replaces that axis.
func (g Algebra[T]) Gather(a T, axis int, indices T) T {
	shape, picks := g.Shape(a), g.Shape(indices)
	picked := g.Along(Gather, axis, a, g.Reshape(indices, Shape{picks.Size()}))
	return g.Reshape(picked, slices.Concat(shape[:axis], picks, shape[axis+1:]))
}
