package prim

import (
	"fmt"
	"slices"
)

// Infer checks the operands' shapes and returns the result's.
func (op Op) Infer(args ...Shape) (Shape, error) {
	shape, err := op.infer(args)
	if err == nil {
		err = shape.Check()
	}
	if err != nil {
		return nil, fmt.Errorf("%v: %w", op.Kind, err)
	}
	return shape, nil
}

func (op Op) infer(args []Shape) (Shape, error) {
	a := args[0]
	switch {
	case op.Kind.Unary(), op.Kind == Probability:
		return a, nil
	case op.Kind.Binary():
		return BroadcastShapes(a, args[1])
	}
	switch op.Kind {
	case MatMul:
		return op.inferProduct(a, args[1])
	case Reshape:
		if Shape(op.Dims).Size() != a.Size() {
			return nil, fmt.Errorf("shape mismatch: %v and %v differ in their number of elements", a, Shape(op.Dims))
		}
		return op.Dims, nil
	case Broadcast:
		if out, err := BroadcastShapes(a, op.Dims); err != nil || !out.Equal(op.Dims) {
			return nil, fmt.Errorf("shape mismatch: %v does not broadcast to %v", a, Shape(op.Dims))
		}
		return op.Dims, nil
	case Transpose:
		if !slices.Equal(slices.Sorted(slices.Values(op.Dims)), Axes(len(a))) {
			return nil, fmt.Errorf("%v is not an order of the axes of shape %v", op.Dims, a)
		}
		out := make(Shape, len(a))
		for i, axis := range op.Dims {
			out[i] = a[axis]
		}
		return out, nil
	case OneHot:
		return Shape{a.Size(), op.Length}, nil
	}
	if op.Axis < 0 || op.Axis >= len(a) {
		return nil, fmt.Errorf("shape %v has no axis %d", a, op.Axis)
	}
	return op.inferAlongAxis(a, args[1:])
}

func (op Op) inferAlongAxis(a Shape, rest []Shape) (Shape, error) {
	switch op.Kind {
	case Sum, Max, LogSumExp:
		return a.With(op.Axis, 1), nil
	case Slice, Unslice, Scatter:
		return a.With(op.Axis, op.Length), nil
	case Gather:
		return a.With(op.Axis, rest[0].Size()), nil
	case Concat:
		length := a[op.Axis]
		for _, b := range rest {
			if len(b) != len(a) || !b.Without(op.Axis).Equal(a.Without(op.Axis)) {
				return nil, fmt.Errorf("shape mismatch: %v and %v may differ only along axis %d", a, b, op.Axis)
			}
			length += b[op.Axis]
		}
		return a.With(op.Axis, length), nil
	}
	return a, nil
}

func (op Op) inferProduct(a, b Shape) (Shape, error) {
	batch := len(a) - 2
	if batch >= 0 && len(b) == len(a) && a[:batch].Equal(b[:batch]) {
		m, k := MatrixSize(a, op.TransA)
		if rows, n := MatrixSize(b, op.TransB); rows == k {
			return slices.Concat(a[:batch], Shape{m, n}), nil
		}
	}
	return nil, fmt.Errorf("shape mismatch: cannot multiply %v by %v", a, b)
}

// MatrixSize gives the last two axes of s, swapped if transposed.
func MatrixSize(s Shape, transposed bool) (rows, cols int) {
	rows, cols = s[len(s)-2], s[len(s)-1]
	if transposed {
		return cols, rows
	}
	return rows, cols
}

// Axes returns 0, 1, …, rank−1.
func Axes(rank int) []int {
	axes := make([]int, rank)
	for i := range axes {
		axes[i] = i
	}
	return axes
}
