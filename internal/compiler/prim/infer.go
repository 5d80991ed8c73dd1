package prim

import (
	"fmt"
	"slices"
)

// Infer checks the operands' shapes and returns the result's.
func (op Op) Infer(args ...Shape) (Shape, error) {
	shape, err := op.infer(args)
	// Sparse rows may never be held, so they and their other arrangements may pass the limit.
	if err == nil && op.Kind != SparseRows {
		err = shape.check(max(mostElements, float64(args[0].Size())))
	}
	if err != nil {
		return nil, fmt.Errorf("%v: %w", op.Kind, err)
	}
	return shape, nil
}

func (op Op) infer(args []Shape) (Shape, error) {
	row := &table[op.Kind]
	if err := op.checkAttributes(); err != nil {
		return nil, err
	}
	if row.attributes&hasAxis != 0 && (op.Axis < 0 || op.Axis >= len(args[0])) {
		return nil, fmt.Errorf("shape %v has no axis %d", args[0], op.Axis)
	}
	return row.shape(op, args)
}

func sameShape(_ Op, args []Shape) (Shape, error)     { return args[0], nil }
func secondShape(_ Op, args []Shape) (Shape, error)   { return args[1], nil }
func givenShape(op Op, _ []Shape) (Shape, error)      { return op.Dims, nil }
func commonShape(_ Op, args []Shape) (Shape, error)   { return BroadcastShapes(args[0], args[1]) }
func reducedShape(op Op, args []Shape) (Shape, error) { return args[0].With(op.Axis, 1), nil }
func resizedShape(op Op, args []Shape) (Shape, error) { return args[0].With(op.Axis, op.Length), nil }
func oneHotShape(op Op, args []Shape) (Shape, error)  { return Shape{args[0].Size(), op.Length}, nil }

func gatherShape(op Op, args []Shape) (Shape, error) {
	return args[0].With(op.Axis, args[1].Size()), nil
}

func reshapeShape(op Op, args []Shape) (Shape, error) {
	if Shape(op.Dims).Size() != args[0].Size() {
		return nil, fmt.Errorf("shape mismatch: %v and %v differ in their number of elements", args[0], Shape(op.Dims))
	}
	return op.Dims, nil
}

func broadcastShape(op Op, args []Shape) (Shape, error) {
	if !args[0].BroadcastsTo(op.Dims) {
		return nil, fmt.Errorf("shape mismatch: %v does not broadcast to %v", args[0], Shape(op.Dims))
	}
	return op.Dims, nil
}

func transposeShape(op Op, args []Shape) (Shape, error) {
	a := args[0]
	out := make(Shape, len(a))
	for axis, n := range a {
		to := slices.Index(op.Dims, axis)
		if to < 0 || len(op.Dims) != len(a) {
			return nil, fmt.Errorf("%v is not an order of the axes of shape %v", op.Dims, a)
		}
		out[to] = n
	}
	return out, nil
}

func concatShape(op Op, args []Shape) (Shape, error) {
	a, length := args[0], 0
	for _, b := range args {
		if len(b) != len(a) || !b.Without(op.Axis).Equal(a.Without(op.Axis)) {
			return nil, fmt.Errorf("shape mismatch: %v and %v may differ only along axis %d", a, b, op.Axis)
		}
		length += b[op.Axis]
	}
	return a.With(op.Axis, length), nil
}

func productShape(op Op, args []Shape) (Shape, error) {
	a, b := args[0], args[1]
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

// LastAxesSwapped is the order of axes that transposes each matrix of a stack.
func LastAxesSwapped(rank int) []int {
	order := Axes(rank)
	slices.Reverse(order[rank-2:])
	return order
}
