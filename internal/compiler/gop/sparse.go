package gop

import (
	"errors"
	"fmt"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/csbo/csbo/internal/compiler/prim"
	"github.com/csbo/csbo/internal/sparse"
)

// sparseValue has a sparse matrix's shape. gorgonia needs a tensor, so it embeds one of one element, which nothing may read.
type sparseValue struct {
	*tensor.Dense
	sparse *prim.Sparse
}

var errSparseValue = errors.New("a matrix from ops.Sparse went into one of gorgonia's own ops: use ops.MatMul")

func (v sparseValue) Shape() tensor.Shape {
	m := v.sparse.Matrix(false)
	return tensor.Shape{m.Rows(), m.Columns}
}

func (v sparseValue) Format(state fmt.State, _ rune) { _, _ = fmt.Fprint(state, v.sparse) }

// SparseConstant returns a node for a matrix that will not change.
func SparseConstant(m *sparse.Matrix) *gorgonia.Node {
	return gorgonia.NewConstant(sparseValue{Value(prim.NewTensor(prim.Shape{1, 1})).(*tensor.Dense), prim.NewSparse(m)})
}

// SparseOf returns the matrix of a [SparseConstant], or nil for any other node.
func SparseOf(node *gorgonia.Node) *prim.Sparse {
	if node == nil || !isLoose(node) {
		return nil
	}
	v, _ := node.Value().(sparseValue)
	return v.sparse
}

// dense returns an ordinary constant in the place of a sparse one.
func dense(node *gorgonia.Node) *gorgonia.Node {
	s := SparseOf(node)
	if s == nil {
		return node
	}
	shape := prim.Shape(node.Shape())
	prim.Reserve(3, "the dense form, which only ops.MatMul and ops.Transpose do without, of a sparse matrix", shape)
	return Constant(prim.Tensor{Shape: shape, Data: s.Matrix(false).Dense()})
}
