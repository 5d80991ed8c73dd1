// Package jacobi builds the diagonal of a scalar's Hessian in one backward pass (Becker and LeCun, 1988).
// It leaves out the cross terms between a node's elements. That is exact for a loss of linear
// predictions plus a separable penalty, and elsewhere an approximation that suits a preconditioner.
package jacobi

import (
	"slices"

	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/prim"
)

var build = ir.Build

// Diagonal returns ∂²root/∂vᵢ² for the elements of each input, or nil if the graph has an op with no rule here.
// Of the curvature that comes through a product with sparse rows, it counts the given share.
func Diagonal(root *ir.Node, inputs []*ir.Node, share float64) []*ir.Node {
	active := ir.Influenced(root, inputs...)
	order := slices.DeleteFunc(ir.Sort(root), func(n *ir.Node) bool { return !active[n] })
	slopes, err := ir.Gradients(root, order)
	if err != nil {
		return nil
	}
	// A node that root is linear in has no entry.
	curvature := map[*ir.Node]*ir.Node{}
	for k, n := range slices.Backward(order) {
		for i, arg := range n.Args {
			if !active[arg] || n.Form == ir.Primitive && !n.Op.Kind.Differentiable(i) {
				continue
			}
			h, known := pull(n, i, slopes[k], curvature[n], active, share)
			if !known {
				return nil
			}
			curvature[arg] = plus(curvature[arg], h)
		}
	}
	diagonal := make([]*ir.Node, len(inputs))
	for i, input := range inputs {
		diagonal[i] = plus(build.Zeros(input.Shape), curvature[input])
	}
	return diagonal
}

// pull returns J²ᵀ·h + d·∂²n/∂a² for argument a = i, where J is n's Jacobian, and d and h are root's slope and curvature in n.
func pull(n *ir.Node, i int, d, h *ir.Node, active map[*ir.Node]bool, share float64) (_ *ir.Node, known bool) {
	back := func(args []*ir.Node) *ir.Node {
		if h == nil {
			return nil
		}
		return build.Gradient(n.Op, i, args, n, h, false)
	}
	switch {
	case n.Is(prim.Add, prim.Sum, prim.Cumsum, prim.Reshape, prim.Broadcast, prim.Transpose, prim.Slice, prim.Unslice, prim.Concat, prim.Gather, prim.Scatter):
		return back(n.Args), true // J is all 0 and 1.
	case n.Is(prim.MatMul) && !active[n.Args[1-i]]:
		args := slices.Clone(n.Args)
		args[1-i] = build.Do(prim.Square, args[1-i])
		if h != nil && n.Args[1-i].Unshaped().Is(prim.SparseRows) {
			h = build.Scale(share, h)
		}
		return back(args), true
	case n.Is(prim.MatMul) && n.Size() == 1 && n.Args[0].Unshaped() == n.Args[1].Unshaped() && h == nil: // a·a, which comes here twice
		return build.Broadcast(build.Reshape(d, nil), n.Args[i].Shape), true
	case n.Is(prim.LogSoftmax) && h == nil:
		return build.Do(prim.Mul, build.Do(prim.Neg, build.Along(prim.Sum, n.Op.Axis, d)), variance(build.Do(prim.Exp, n))), true
	case n.Is(prim.LogSumExp) && h == nil:
		return build.Do(prim.Mul, d, variance(build.Along(prim.Softmax, n.Op.Axis, n.Args[0]))), true
	case n.Elementwise():
		return pullElementwise(n, i, d, h, active), true
	}
	return nil, false
}

func pullElementwise(n *ir.Node, i int, d, h *ir.Node, active map[*ir.Node]bool) (pulled *ir.Node) {
	args := make([]*ir.Node, len(n.Args))
	for j, arg := range n.Args {
		args[j] = build.Broadcast(arg, n.Shape)
	}
	slope := build.Gradient(n.Op, i, args, build.Apply(n.Op, args...), build.Broadcast(build.Scalar(1), n.Shape), false)
	if h != nil {
		pulled = build.Do(prim.Mul, build.Do(prim.Square, slope), h)
	}
	if !n.LinearIn(func(j int) bool { return active[n.Args[j]] }) {
		// The slope's own ops are primitives, which always have derivatives.
		second, _ := ir.Gradients(build.Reduce(prim.Sum, slope, prim.Axes(len(n.Shape))...), args[i:i+1])
		pulled = plus(pulled, build.Do(prim.Mul, d, second[0]))
	}
	if pulled == nil {
		return nil
	}
	return build.SumTo(pulled, n.Args[i].Shape)
}

// variance is p·(1 − p).
func variance(p *ir.Node) *ir.Node {
	return build.Do(prim.Mul, p, build.Do(prim.Sub, build.Scalar(1), p))
}

// plus takes nil for 0.
func plus(a, b *ir.Node) *ir.Node {
	switch {
	case a == nil:
		return b
	case b == nil:
		return a
	}
	return build.Do(prim.Add, a, b)
}
