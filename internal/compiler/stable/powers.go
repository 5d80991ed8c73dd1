package stable

import (
	"slices"

	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/prim"
)

// squaredRoot rewrites the square of a root or of |a|. The kink at 0 goes, which
// would give ‖a‖² no curvature there.
func squaredRoot(n *ir.Node) *ir.Node {
	if base, p := power(n); p == 2 {
		return squared(base, reach)
	}
	a, b := factors(n)
	if a == nil {
		return nil
	}
	all := slices.Concat(flattened(a, 2), flattened(b, 2))
	for i, root := range all {
		j := slices.IndexFunc(all[:i], func(other *ir.Node) bool {
			return same(other, root) || root.Size() == 1 && same(other.Unshaped(), root.Unshaped())
		})
		if j < 0 {
			continue
		}
		if product := squared(root, reach); product != nil {
			for _, other := range slices.Concat(all[:j], all[j+1:i], all[i+1:]) {
				product = do(prim.Mul, other, product)
			}
			return summedLike(n, product)
		}
	}
	return nil
}

// flattened lists the factors of a product.
func flattened(n *ir.Node, depth int) []*ir.Node {
	if depth == 0 || !n.Is(prim.Mul) {
		return []*ir.Node{n}
	}
	return append(flattened(n.Args[0], depth-1), flattened(n.Args[1], depth-1)...)
}

// squared returns n² if a root or an absolute value is a factor of n, or else nil.
func squared(n *ir.Node, depth int) *ir.Node {
	if base, p := power(n); p == 0.5 {
		return base
	}
	switch {
	case n.Is(prim.Abs):
		return do(prim.Square, n.Args[0])
	case depth == 0:
	case n.Is(prim.Neg):
		return squared(n.Args[0], depth-1)
	case n.Is(prim.Reshape, prim.Broadcast, prim.Transpose, prim.Slice, prim.Gather):
		if square := squared(n.Args[0], depth-1); square != nil {
			return n.With(append([]*ir.Node{square}, n.Args[1:]...)...)
		}
	case n.Is(prim.Mul, prim.Div):
		if square := squared(n.Args[0], depth-1); square != nil {
			return n.With(n.With(square, n.Args[1]), n.Args[1])
		}
		if square := squared(n.Args[1], depth-1); square != nil && n.Is(prim.Mul) {
			return n.With(n.Args[0], n.With(n.Args[0], square))
		}
	}
	return nil
}

// scaledPowers divides the bases by the largest of them, s, under a root or a
// logarithm: (Σ aᵖ)^q = s^pq·(Σ (a/s)ᵖ)^q, and log Σ aᵖ = p·log s + log Σ (a/s)ᵖ.
func scaledPowers(n *ir.Node) *ir.Node {
	sum, q := power(n)
	if n.Is(prim.Log) {
		sum = n.Args[0]
	} else if n.Is(prim.Mask) { // as ops.Norm writes it
		base, p := power(n.Args[0])
		if base != nil && base.Is(prim.Add) && base.Args[0] == n.Args[1] && base.Args[1].Is(prim.Equal) {
			sum, q = n.Args[1], p
		}
	}
	if sum == nil || q >= 1 {
		return nil
	}
	h := powersIn(sum, 2*reach)
	if h.p == 0 {
		return nil
	}
	s := nonzero(h.largest)
	switch sum = h.divided(s); {
	case n.Is(prim.Log):
		return do(prim.Add, build.Scale(h.p, do(prim.Log, s)), do(prim.Log, sum))
	case h.p*q < 1-1e-15:
		return do(prim.Mul, do(prim.Pow, s, build.Scalar(h.p*q)), do(prim.Pow, sum, build.Scalar(q)))
	case h.p*q > 1+1e-15:
		s = do(prim.Pow, s, build.Scalar(h.p*q))
	}
	return do(prim.Mul, s, root(sum, q))
}

// root returns sum^q with slope 0 at 0, as a norm has.
func root(sum *ir.Node, q float64) *ir.Node {
	if q == 0.5 {
		return do(prim.NormRoot, sum)
	}
	zero := do(prim.Equal, sum, build.Scalar(0))
	return do(prim.Sub, do(prim.Pow, do(prim.Add, sum, zero), build.Scalar(q)), zero)
}

// powers describes a sum of p-th powers, each times a constant. p is 0 for any other node.
type powers struct {
	p float64
	// largest is the largest size of a base in each element of the sum.
	largest *ir.Node
	// divided returns the sum with each base divided by s, which has the sum's shape.
	divided func(s *ir.Node) *ir.Node
}

func powersIn(n *ir.Node, depth int) powers {
	if base, p := power(n); p > 1 {
		return powers{p, do(prim.Abs, base), func(s *ir.Node) *ir.Node {
			return do(prim.Pow, do(prim.Div, base, s), build.Scalar(p))
		}}
	}
	if depth == 0 {
		return powers{}
	}
	if a, b := factors(n); n.Is(prim.MatMul) && a != nil {
		return powersIn(summedLike(n, do(prim.Mul, a, b)), depth+2)
	}
	if c, core, wrap := peel(n); core != n && core.Size() == n.Size() && c > 0 {
		if h := powersIn(core, depth-1); h.p != 0 {
			return powers{h.p, wrap(h.largest), func(s *ir.Node) *ir.Node {
				return build.Scale(c, wrap(h.divided(build.Reshape(s, core.Shape))))
			}}
		}
	}
	if !n.Is(prim.Sum, prim.Add) {
		return powers{}
	}
	a := powersIn(n.Args[0], depth-1)
	if a.p == 0 {
		return a
	}
	if n.Is(prim.Sum) {
		return powers{a.p, build.Along(prim.Max, n.Op.Axis, a.largest), func(s *ir.Node) *ir.Node {
			return n.With(a.divided(build.Broadcast(s, n.Args[0].Shape)))
		}}
	}
	if b := powersIn(n.Args[1], depth-1); a.p == b.p && n.Args[0].Shape.Equal(n.Args[1].Shape) {
		return powers{a.p, do(prim.Maximum, a.largest, b.largest), func(s *ir.Node) *ir.Node { return n.With(a.divided(s), b.divided(s)) }}
	}
	return powers{}
}
