package ops

import (
	"fmt"
	"slices"

	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/internal/compiler/prim"
)

// Solve returns a⁻¹b for a square matrix a and a vector or a matrix b. Axes
// before the last two index stacks of matrices, and broadcast. A matrix that is
// singular, to within rounding, is an error when the graph runs.
//
// A matrix is singular if a pivot is no larger than its own rounding error. Solve and [LogDet] share one LU
// factorisation of a matrix, with their gradients.
func Solve(a, b *gorgonia.Node) *gorgonia.Node {
	stack, n := squareMatrices(prim.Solve, a)
	shape := nodes.Shape(b)
	right := shape
	if len(shape) == 1 {
		right = prim.Shape{shape[0], 1}
	}
	if len(right) < 2 || right[len(right)-2] != n {
		panic(fmt.Errorf("solve: shape mismatch: a is %v and b is %v, which must have as many rows", nodes.Shape(a), shape))
	}
	stack, err := prim.BroadcastShapes(stack, right[:len(right)-2])
	if err != nil {
		panic(fmt.Errorf("solve: the stacks of %v and %v differ: %w", nodes.Shape(a), shape, err))
	}
	a = nodes.Broadcast(a, slices.Concat(stack, prim.Shape{n, n}))
	x := nodes.Solve(a, false, nodes.Broadcast(nodes.Reshape(b, right), slices.Concat(stack, right[len(right)-2:])))
	if len(shape) == 1 {
		return nodes.Reshape(x, slices.Concat(stack, shape))
	}
	return x
}

// Cholesky returns the lower triangular L with L·Lᵀ = a, for a symmetric matrix
// or a stack of them; of any other it takes the symmetric part. One that is not
// positive definite is an error when the graph runs.
func Cholesky(a *gorgonia.Node) *gorgonia.Node {
	squareMatrices(prim.Cholesky, a)
	return nodes.Do(prim.Cholesky, a)
}

// LogDet returns the logarithm of the determinant of a matrix, or of each in a
// stack. A singular matrix or a negative determinant is an error when the graph runs.
//
// In a problem's f or g it is a barrier: a symmetric matrix that depends on x or
// y must stay positive definite, unless it is declared to start otherwise.
func LogDet(a *gorgonia.Node) *gorgonia.Node {
	stack, _ := squareMatrices(prim.LogDet, a)
	return nodes.Reshape(nodes.Do(prim.LogDet, a, nodes.Do(prim.LU, a)), stack)
}

func squareMatrices(kind prim.Kind, a *gorgonia.Node) (stack prim.Shape, n int) {
	shape := nodes.Shape(a)
	rows := len(shape) - 2
	if rows < 0 || shape[rows] != shape[rows+1] {
		panic(fmt.Errorf("%v: shape mismatch: %v is not a square matrix or a stack of them", kind, shape))
	}
	return slices.Clone(shape[:rows]), shape[rows]
}
