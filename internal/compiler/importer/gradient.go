package importer

import (
	"errors"
	"slices"

	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/internal/compiler/gop"
	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/prim"
	"github.com/csbo/csbo/internal/compiler/stable"
)

// Gradient adds the gradient of scalar in node to their graph. It reads what
// lies between the two into the IR, differentiates that, and writes the result
// back as primitives, so it relies on none of gorgonia's own derivatives.
func Gradient(scalar, node *gorgonia.Node) (_ *gorgonia.Node, err error) {
	defer Recover(&err)
	if shape := gop.Nodes.Shape(node); inspect(node).constant() {
		return nil, errors.New("the node of shape " + shape.String() + " is a constant, and what is computed from constants keeps no trace of them: " +
			"make it a variable or a part of ξ, or add ops.Scale(0, v) for a variable v")
	}
	g := &Graph{read: map[*gorgonia.Node]*ir.Node{}}
	order, rewrite := g.cutAt(scalar, node), stable.Rewriter()
	gradients, err := ir.Gradients(rewrite(g.translate(scalar)), []*ir.Node{g.read[node]})
	if err != nil {
		return nil, err
	}
	// The gradient uses the graph's own nodes, not copies, so that it can be differentiated in them.
	written := map[*ir.Node]*gorgonia.Node{}
	for _, known := range slices.Backward(order) {
		if n := g.read[known]; n != nil { // the inside of a gorgonia.Conv2d is never read
			written[rewrite(n)] = known
		}
	}
	return write(gradients[0], written), nil
}

// cutAt makes an input of node, and of all that scalar needs and that does not
// depend on node. It lists the nodes that it met, constants aside.
func (g *Graph) cutAt(scalar, node *gorgonia.Node) []*gorgonia.Node {
	input := func(n *gorgonia.Node) *ir.Node { return ir.NewInput("", prim.Shape(n.Shape()), ir.Inner, false) }
	g.read[node] = input(node)
	order, depends := []*gorgonia.Node{node}, map[*gorgonia.Node]bool{node: true}
	var visit func(n *gorgonia.Node) bool
	visit = func(n *gorgonia.Node) bool {
		_, literal := n.Op().(*gop.Literal)
		if _, seen := depends[n]; seen || literal || inspect(n).constant() {
			return depends[n]
		}
		depends[n] = false
		if n.ID() > node.ID() { // an earlier node cannot depend on it
			for _, child := range inspect(n).children() {
				depends[n] = visit(child) || depends[n]
			}
		}
		if order = append(order, n); !depends[n] {
			g.read[n] = input(n)
		}
		return depends[n]
	}
	visit(scalar)
	return order
}

// write builds n on the graph of the nodes already written.
func write(n *ir.Node, written map[*ir.Node]*gorgonia.Node) *gorgonia.Node {
	if written[n] != nil {
		return written[n]
	}
	if n.Form == ir.Constant {
		return gop.Constant(prim.Tensor{Shape: n.Shape, Data: n.Data})
	}
	args := make([]*gorgonia.Node, len(n.Args))
	for i, arg := range n.Args {
		args[i] = write(arg, written)
	}
	if n.Form == ir.Foreign {
		written[n] = gorgonia.Must(gorgonia.ApplyOp(n.Foreign.(*foreign).op, args...))
	} else {
		written[n] = gop.Nodes.Apply(n.Op, args...)
	}
	return written[n]
}
