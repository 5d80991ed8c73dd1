package passes

import (
	"slices"

	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/prim"
)

// compress has each product with rows of a sparse column read their entries, so that they are never made dense.
// It comes after the proofs and the derivatives, which therefore treat a sparse column just as a dense one.
func compress(p ir.Program) ir.Program { return p.BottomUp(compressed) }

// Compressed returns an expression with only the dense rows that a compiled program would hold.
func Compressed(n *ir.Node) *ir.Node {
	if !slices.ContainsFunc(ir.Sort(n), func(n *ir.Node) bool { return n.Is(prim.SparseRows) }) {
		return n
	}
	return ir.BottomUp(compressed)(ir.BottomUp(simplified)(n))
}

func compressed(n *ir.Node) *ir.Node {
	if n.Is(prim.Square) && n.Args[0].Unshaped().Is(prim.SparseRows) {
		rows := n.Args[0].Unshaped()
		return build.Reshape(build.Apply(prim.Op{Kind: prim.SparseRows, Sparse: rows.Op.Sparse.Squared()}, rows.Args[0]), n.Shape)
	}
	if !n.Is(prim.MatMul) || len(n.Shape) != 2 {
		return n
	}
	a, b := n.Args[0], n.Args[1]
	if product := rowsProduct(a, n.Op.TransA, b, n.Op.TransB); product != nil {
		return product
	}
	if product := rowsProduct(b, !n.Op.TransB, a, !n.Op.TransA); product != nil {
		return transposed(product)
	}
	return n
}

// rowsProduct returns nil unless the matrix a is sparse rows, or one such row as a column.
func rowsProduct(a *ir.Node, transA bool, b *ir.Node, transB bool) *ir.Node {
	rows := a.Unshaped()
	if !rows.Is(prim.SparseRows) {
		return nil
	}
	switch width := rows.Shape[len(rows.Shape)-1]; {
	case a.Shape[1] == width:
	case a.Shape[0] == width && a.Shape[1] == 1:
		transA = !transA
	default:
		return nil
	}
	if transB {
		b = transposed(b)
	}
	return build.Apply(prim.Op{Kind: prim.RowsProduct, TransA: transA, Sparse: rows.Op.Sparse}, b, rows.Args[0])
}
