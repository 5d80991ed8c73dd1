// Package stable rewrites expressions that overflow, underflow or meet 0·∞ on
// the way to a finite result. It runs before differentiation, so gradients and
// Hessian products gain too. An expression with no such form is left as it is.
package stable

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/prim"
)

var (
	build = ir.Build
	do    = build.Do
)

// reach is how many ops a rule looks through, which keeps the work linear.
const reach = 4

// Rewrite returns a node of root's value and shape, which is root if no rule applies.
func Rewrite(root *ir.Node) *ir.Node { return Rewriter()(root) }

// Rewriter is [Rewrite] for several nodes, whose common parts stay common.
func Rewriter() ir.Mapping {
	forms, infinite := forms{}, infinities{}
	// The second sweep hides powers and logarithms that the first must still see.
	first, second := sweep(complement, squaredRoot, forms.rewrite), sweep(scaledPowers, scaledMask, infinite.guardProduct)
	return func(n *ir.Node) *ir.Node { return second(first(n)) }
}

// sweep replaces each node by the first rule that does not return nil.
// A rule's result may have another shape of the same size, or need broadcasting.
func sweep(rules ...ir.Mapping) ir.Mapping {
	return ir.BottomUp(func(n *ir.Node) *ir.Node {
		for _, rule := range rules {
			if better := rule(n); better != nil {
				if better.Size() == n.Size() {
					return build.Reshape(better, n.Shape)
				}
				return build.Broadcast(better, n.Shape)
			}
		}
		return n
	})
}

// factors returns the operands of an elementwise product or of a dot product of vectors, or nil.
func factors(n *ir.Node) (a, b *ir.Node) {
	switch {
	case n.Is(prim.Mul):
		return n.Args[0], n.Args[1]
	case n.Is(prim.MatMul) && n.Size() == 1:
		vector := prim.Shape{n.Args[0].Size()}
		return build.Reshape(n.Args[0].Unshaped(), vector), build.Reshape(n.Args[1].Unshaped(), vector)
	}
	return nil, nil
}

// summedLike sums the elementwise product of n's [factors], if n is a dot product.
func summedLike(n, product *ir.Node) *ir.Node {
	if n.Is(prim.MatMul) {
		return build.Reshape(build.Along(prim.Sum, 0, product), n.Shape)
	}
	return product
}

// uniform returns the value of a constant whose elements are all equal.
func uniform(n *ir.Node) (float64, bool) {
	for n.Is(prim.Reshape, prim.Broadcast) {
		n = n.Args[0]
	}
	if n.Form != ir.Constant {
		return 0, false
	}
	return n.Data[0], !slices.ContainsFunc(n.Data, func(v float64) bool { return v != n.Data[0] })
}

// peel writes n as c·wrap(core), where wrap only reshapes and broadcasts.
func peel(n *ir.Node) (c float64, core *ir.Node, wrap ir.Mapping) {
	c, core = 1, n
	var layers []*ir.Node
	for range 2 * reach {
		inner := 0
		if core.Is(prim.Mul, prim.Div) {
			if k, ok := uniform(core.Args[1]); ok && core.Is(prim.Div) {
				c /= k
			} else if ok {
				c *= k
			} else if k, ok := uniform(core.Args[0]); ok && core.Is(prim.Mul) {
				c, inner = c*k, 1
			} else {
				break
			}
		} else if core.Is(prim.Neg) {
			c = -c
		} else if !core.Is(prim.Reshape, prim.Broadcast) {
			break
		}
		layers, core = append(layers, core), core.Args[inner]
	}
	return c, core, func(m *ir.Node) *ir.Node {
		for _, layer := range slices.Backward(layers) {
			if layer.Is(prim.Reshape) {
				m = build.Reshape(m, layer.Shape)
			} else {
				m = build.Broadcast(m, layer.Shape)
			}
		}
		return m
	}
}

// power matches aᵖ for a constant p, and gives a nil base otherwise.
func power(n *ir.Node) (base *ir.Node, p float64) {
	switch {
	case n.Is(prim.Square), n.Is(prim.Mul) && same(n.Args[0], n.Args[1]):
		return n.Args[0], 2
	case n.Is(prim.Sqrt, prim.NormRoot):
		return n.Args[0], 0.5
	case n.Is(prim.Pow) && n.Args[0].Shape.Equal(n.Shape):
		if p, ok := uniform(n.Args[1]); ok {
			return n.Args[0], p
		}
	}
	return nil, 0
}

// same reports whether two nodes compute the same, as when a model calls ops.Norm(a, 2) twice.
func same(a, b *ir.Node) bool {
	budget := 64 // of nodes to compare
	var equal func(a, b *ir.Node) bool
	equal = func(a, b *ir.Node) bool {
		budget--
		if a == b || budget < 0 || a.Form != b.Form || a.Op.Kind != b.Op.Kind || !a.Shape.Equal(b.Shape) {
			return a == b
		}
		if a.Form == ir.Constant {
			return floats.Equal(a.Data, b.Data)
		}
		return a.Form == ir.Primitive && slices.EqualFunc(a.Args, b.Args, equal) && a.Label() == b.Label()
	}
	return equal(a, b)
}

// stack joins a and b, both broadcast to the shape, along a new axis 0.
func stack(shape prim.Shape, a, b *ir.Node) *ir.Node {
	layer := shape.Padded(len(shape) + 1)
	return build.Along(prim.Concat, 0, build.Broadcast(a, layer), build.Broadcast(b, layer))
}

// nonzero returns a finite stand-in for a that is not 0, and has no gradient.
func nonzero(a *ir.Node) *ir.Node { return do(prim.StopGradient, do(prim.Guard, a, build.Scalar(0))) }
