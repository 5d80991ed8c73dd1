package ir

import (
	"fmt"
	"slices"

	"github.com/csbo/csbo/internal/compiler/prim"
)

// Verify checks that each node's shape follows from its arguments'.
func (p Program) Verify() error {
	for _, n := range Sort(p.Roots()...) {
		if !n.wellShaped() {
			return fmt.Errorf("%s of shape %v has arguments of shapes %v", n.Label(), n.Shape, shapes(n.Args))
		}
	}
	return nil
}

func (n *Node) wellShaped() bool {
	switch n.Form {
	case Primitive, View:
		shape, err := n.Op.Infer(shapes(n.Args)...)
		return err == nil && shape.Equal(n.Shape)
	case Constant:
		return len(n.Data) == n.Size()
	case Combine:
		return n.covers(n.Args)
	case ScatterAdd:
		for pair := range slices.Chunk(n.Args[1:], 2) {
			if !pair[0].Shape.Equal(n.Shape.With(n.Op.Axis, pair[1].Size())) {
				return false
			}
		}
		return n.Args[0].Equals(0) || n.Args[0].Shape.Equal(n.Shape)
	case Gemm:
		products, addends := n.Operands()
		for i, pair := range products {
			shape, err := prim.Op{Kind: prim.MatMul, TransA: n.TransA[i]}.Infer(shapes(pair)...)
			if err != nil || !shape.Equal(n.Shape) {
				return false
			}
		}
		for _, pair := range addends {
			if pair[0].Size() != 1 || !n.covers(pair[1:]) {
				return false
			}
		}
	}
	return true
}

// covers reports whether the nodes broadcast to n's shape.
func (n *Node) covers(nodes []*Node) bool {
	for _, arg := range nodes {
		if arg.Size() > 1 && !arg.Shape.BroadcastsTo(n.Shape) {
			return false
		}
	}
	return true
}
