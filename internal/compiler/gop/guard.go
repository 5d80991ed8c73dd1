package gop

import "gorgonia.org/gorgonia"

// guard marks the ops that lead to node, so that SymDiff guards their gradients: see [prim.Kind.Selects].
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
