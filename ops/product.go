package ops

import (
	"fmt"
	"slices"

	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/internal/compiler/prim"
)

// MatMul is NumPy's matmul. A vector counts as a row on the left and as a
// column on the right, and that axis is dropped from the result. Axes before
// the last two index stacks of matrices, and broadcast.
func MatMul(a, b *gorgonia.Node) *gorgonia.Node {
	shapeA, shapeB := nodes.Shape(a), nodes.Shape(b)
	const mismatch = "matmul: shape mismatch: cannot multiply %v by %v"
	if len(shapeA) == 0 || len(shapeB) == 0 {
		panic(fmt.Errorf(mismatch+"; use Mul for a scalar", shapeA, shapeB))
	}
	left, right := shapeA.Padded(max(2, len(shapeA))), shapeB
	if len(right) == 1 {
		right = prim.Shape{right[0], 1}
	}
	m, k := prim.MatrixSize(left, false)
	rows, n := prim.MatrixSize(right, false)
	stack, err := prim.BroadcastShapes(left[:len(left)-2], right[:len(right)-2])
	if err != nil || rows != k {
		panic(fmt.Errorf(mismatch, shapeA, shapeB))
	}
	if product := sparseProduct(a, b); product != nil {
		return product
	}

	if len(right) == 2 { // one matrix serves the whole stack, so it is one product
		a, b = nodes.Reshape(a, prim.Shape{left.Size() / k, k}), nodes.Reshape(b, right)
	} else {
		a = nodes.Broadcast(a, slices.Concat(stack, prim.Shape{m, k}))
		b = nodes.Broadcast(b, slices.Concat(stack, prim.Shape{k, n}))
	}
	if len(shapeA) > 1 {
		stack = append(stack, m)
	}
	if len(shapeB) > 1 {
		stack = append(stack, n)
	}
	return nodes.Reshape(nodes.Product(a, false, b, false), stack)
}

// Dot returns Σ aᵢbᵢ over all elements of two tensors of one shape.
func Dot(a, b *gorgonia.Node) *gorgonia.Node {
	if !nodes.Shape(a).Equal(nodes.Shape(b)) {
		panic(fmt.Errorf("dot: shape mismatch: %v and %v", nodes.Shape(a), nodes.Shape(b)))
	}
	return MatMul(Reshape(a, -1), Reshape(b, -1))
}

// Outer returns the matrix aᵢbⱼ of the flattened operands.
func Outer(a, b *gorgonia.Node) *gorgonia.Node {
	return MatMul(Reshape(a, -1, 1), Reshape(b, 1, -1))
}
