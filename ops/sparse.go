package ops

import (
	"fmt"

	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/internal/compiler/gop"
	"github.com/csbo/csbo/internal/compiler/prim"
	"github.com/csbo/csbo/internal/sparse"
)

// Sparse returns a constant matrix of the given shape, with values[k] at (rows[k], columns[k])
// and zeros elsewhere. Repeated entries add. [MatMul] takes it on either side, in time that follows
// its entries, and [Transpose] keeps it sparse. Any other op makes it dense.
//
// A dense form must fit the memory limit. gorgonia's own builders refuse a sparse matrix.
func Sparse(rows, columns []int, values []float64, shape ...int) *gorgonia.Node {
	if err := sparse.CheckTriplets(shape, rows, columns, values); err != nil {
		panic(fmt.Errorf("sparse: %w", err))
	}
	const copies = 8 // of the entries and the rows' starts, while they are sorted
	prim.Reserve(copies, "the entries and rows of a sparse matrix", prim.Shape{len(values) + max(shape[0], shape[1])})
	return gop.SparseConstant(sparse.FromTriplets(shape[0], shape[1], rows, columns, values))
}

// sparseProduct is [MatMul] for operands that fit, or nil if neither is sparse.
func sparseProduct(a, b *gorgonia.Node) *gorgonia.Node {
	if s := gop.SparseOf(a); s != nil {
		return nodes.Apply(prim.Op{Kind: prim.SparseProduct, Axis: max(len(nodes.Shape(b))-2, 0), Sparse: s}, b)
	}
	if s := gop.SparseOf(b); s != nil {
		return nodes.Apply(prim.Op{Kind: prim.SparseProduct, Axis: len(nodes.Shape(a)) - 1, TransA: true, Sparse: s}, a)
	}
	return nil
}
