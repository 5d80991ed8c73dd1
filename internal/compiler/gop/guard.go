package gop

import (
	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/internal/compiler/prim"
)

var origin prim.Origin[*gorgonia.Node] = func(node *gorgonia.Node) (prim.Kind, []*gorgonia.Node, bool) {
	if op, ok := node.Op().(*Op); ok {
		return op.Prim.Kind, op.operands, false
	}
	_, literal := node.Op().(*Literal)
	return 0, nil, literal
}

// guard marks the ops that lead to node, so that SymDiff guards their gradients: see [prim.Origin.Guards].
func guard(node *gorgonia.Node, seen map[*gorgonia.Node]bool) {
	op, own := node.Op().(*Op)
	if seen[node] || node.Op() == nil || node.Graph() == nil || own && op.guarded {
		return
	}
	if seen[node] = true; own {
		op.guarded = true
	}
	for children := node.Graph().From(node.ID()); children != nil && children.Next(); {
		guard(children.Node().(*gorgonia.Node), seen)
	}
}
