package ir

import "github.com/csbo/csbo/internal/compiler/prim"

// LinearIn reports whether n is affine in the arguments that vary, with the others held fixed.
func (n *Node) LinearIn(varies func(i int) bool) bool {
	switch {
	case n.Is(prim.Add, prim.Sub, prim.Neg, prim.Sum, prim.Cumsum, prim.Reshape, prim.Broadcast, prim.Transpose, prim.Slice, prim.Unslice, prim.Concat, prim.SparseProduct):
		return true
	case n.Is(prim.Mul, prim.MatMul, prim.Conv):
		return !varies(0) || !varies(1)
	case n.Is(prim.Div, prim.Gather, prim.Scatter, prim.Mask, prim.Select, prim.RowsProduct):
		return !varies(1)
	case n.Is(prim.Solve):
		return !varies(0)
	}
	return false
}

// Dependents returns the nodes under root whose values may change with the inputs.
func Dependents(root *Node, inputs ...*Node) map[*Node]bool {
	moves := map[*Node]bool{}
	for _, input := range inputs {
		moves[input] = true
	}
	for _, n := range Sort(root) {
		for _, arg := range n.Args {
			if moves[arg] {
				moves[n] = true
			}
		}
	}
	return moves
}
