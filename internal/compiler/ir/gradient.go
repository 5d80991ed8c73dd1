package ir

import (
	"fmt"
	"slices"

	"github.com/csbo/csbo/internal/compiler/prim"
)

// Gradients differentiates a scalar in reverse mode. The gradient in an input
// that the scalar does not depend on is zeros.
func Gradients(scalar *Node, inputs []*Node) ([]*Node, error) {
	order := Sort(scalar)
	active := influenced(order, inputs)
	adjoint := map[*Node]*Node{scalar: Build.Broadcast(Build.Scalar(1), scalar.Shape)}
	guarded := map[*Node]bool{}
	for _, n := range slices.Backward(order) {
		d := adjoint[n]
		if d == nil || !active[n] || len(n.Args) == 0 {
			continue
		}
		gradient := Build.Gradient(n.Op, n.Args, n, d, guarded[n])
		if n.Form == Foreign {
			all, err := n.Foreign.Gradients(n, d)
			if err != nil {
				return nil, fmt.Errorf("differentiating %v: %w", n.Foreign, err)
			}
			gradient = func(i int) *Node {
				if guarded[n] && all[i].Shape.Equal(d.Shape) {
					return Build.Do(prim.Discard, all[i], d)
				}
				return all[i]
			}
		}
		for i, arg := range n.Args {
			if guarded[n] || active[arg] && n.differentiable(i) && origin.Guards(n.Op.Kind, arg) {
				guarded[arg] = true
			}
			switch {
			case !active[arg] || !n.differentiable(i):
			case adjoint[arg] == nil:
				adjoint[arg] = gradient(i)
			default:
				adjoint[arg] = Build.Do(prim.Add, adjoint[arg], gradient(i))
			}
		}
	}
	gradients := make([]*Node, len(inputs))
	for i, input := range inputs {
		if gradients[i] = adjoint[input]; gradients[i] == nil {
			gradients[i] = Build.Zeros(input.Shape)
		}
	}
	return gradients, nil
}

var origin prim.Origin[*Node] = func(n *Node) (prim.Kind, []*Node, bool) { return n.Op.Kind, n.Args, n.Form == Constant }

// Influenced returns the nodes under root into which a gradient from the inputs can flow.
func Influenced(root *Node, inputs ...*Node) map[*Node]bool { return influenced(Sort(root), inputs) }

// Influencing returns the nodes from which a gradient can flow into root.
func Influencing(root *Node) map[*Node]bool {
	reached := map[*Node]bool{root: true}
	for _, n := range slices.Backward(Sort(root)) {
		for i, arg := range n.Args {
			if reached[n] && n.differentiable(i) {
				reached[arg] = true
			}
		}
	}
	return reached
}

func influenced(order, inputs []*Node) map[*Node]bool {
	active := map[*Node]bool{}
	for _, input := range inputs {
		active[input] = true
	}
	for _, n := range order {
		for i, arg := range n.Args {
			if active[arg] && n.differentiable(i) {
				active[n] = true
			}
		}
	}
	return active
}

func (n *Node) differentiable(i int) bool {
	if n.Form == Foreign {
		return n.Foreign.Differentiable(i)
	}
	return n.Op.Kind.Differentiable(i)
}
