package proof

import (
	"slices"

	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/prim"
)

// shape is what the rules of disciplined convex programming know of every element of a node.
type shape struct {
	// A node that is both convex and concave is affine.
	convex, concave bool
	// positive says above 0, and nonNegative at least 0.
	positive, nonNegative bool
	// copied is the input whose elements the node holds, each once, plus a constant and times one that is not 0.
	copied *ir.Node
	// curved lists the inputs in which the sum of the node's elements is strongly convex, if the node is
	// convex, or strongly concave.
	curved []*ir.Node
}

func (s shape) negated() shape {
	return shape{convex: s.concave, concave: s.convex, copied: s.copied, curved: s.curved}
}

// StronglyConvex reports whether a scalar is strongly convex in the inputs, so that it has one minimiser.
func StronglyConvex(root *ir.Node, inputs []*ir.Node) bool {
	s := shapeOf(root, inputs)
	return s.convex && !slices.ContainsFunc(inputs, func(n *ir.Node) bool { return !slices.Contains(s.curved, n) })
}

// Concave reports whether every element of a node is concave in the inputs.
func Concave(root *ir.Node, inputs []*ir.Node) bool { return shapeOf(root, inputs).concave }

// Convex reports whether every element of a node is convex in the inputs.
func Convex(root *ir.Node, inputs []*ir.Node) bool { return shapeOf(root, inputs).convex }

// NonNegative reports whether no element of a node is ever below 0.
func NonNegative(root *ir.Node) bool { return shapeOf(root, nil).nonNegative }

func shapeOf(root *ir.Node, inputs []*ir.Node) shape {
	moves, known := ir.Dependents(root, inputs...), map[*ir.Node]shape{}
	for _, n := range ir.Sort(root) {
		var args []shape
		for _, arg := range n.Args {
			args = append(args, known[arg])
		}
		s := shape{convex: true, concave: true}
		if n.Form == ir.Input && moves[n] {
			s.copied = n
		} else if moves[n] {
			s = curvature(n, args, moves)
		}
		s.positive, s.nonNegative = sign(n, args)
		known[n] = s
	}
	return known[root]
}

func sign(n *ir.Node, args []shape) (positive, nonNegative bool) {
	switch {
	case n.Form == ir.Constant:
		return slices.Min(n.Data) > 0, slices.Min(n.Data) >= 0
	case n.Is(prim.Exp, prim.Softplus, prim.Sigmoid, prim.Softmax):
		return true, true
	case n.Is(prim.Square, prim.Abs, prim.ReLU, prim.NormRoot, prim.OneHot, prim.Probability),
		n.Is(prim.Sub) && n.Args[0].Equals(1) && n.Args[1].Is(prim.Probability):
		return false, true
	case n.Is(prim.Add, prim.Mul, prim.Div, prim.Sum, prim.Reshape, prim.Broadcast, prim.Slice, prim.Transpose, prim.Gather):
		if n.Is(prim.Gather) {
			args = args[:1]
		}
		return !slices.ContainsFunc(args, func(s shape) bool { return !s.positive }), !slices.ContainsFunc(args, func(s shape) bool { return !s.nonNegative })
	}
	return false, false
}

func curvature(n *ir.Node, args []shape, moves map[*ir.Node]bool) shape {
	a, b := args[0], args[len(args)-1]
	affine := !slices.ContainsFunc(args, func(s shape) bool { return !s.convex || !s.concave })
	switch arg, factor := scaled(n, moves); {
	case n.Is(prim.Reshape, prim.Transpose):
		return a
	case n.Is(prim.Sum):
		return shape{convex: a.convex, concave: a.concave, curved: a.curved}
	case n.Is(prim.Neg):
		return a.negated()
	case n.Is(prim.Add, prim.Sub):
		if n.Is(prim.Sub) {
			b = b.negated()
		}
		s := shape{convex: a.convex && b.convex, concave: a.concave && b.concave, curved: slices.Concat(a.curved, b.curved)}
		if !moves[n.Args[1]] {
			s.copied = a.copied
		} else if !moves[n.Args[0]] {
			s.copied = b.copied
		}
		return s
	case arg != nil:
		if arg != n.Args[0] {
			a, b = b, a
		}
		number, _ := factor.Number()
		switch {
		case b.positive:
			return a
		case number < 0:
			return a.negated()
		}
		return shape{convex: affine || a.convex && b.nonNegative, concave: affine || a.concave && b.nonNegative}
	case affine && n.LinearIn(func(i int) bool { return moves[n.Args[i]] }):
		return shape{convex: true, concave: true}
	case n.Is(prim.Square) && a.copied != nil:
		return shape{convex: true, curved: []*ir.Node{a.copied}}
	case n.Is(prim.Square, prim.Abs):
		return shape{convex: affine || a.convex && a.nonNegative}
	case n.Is(prim.Exp, prim.Softplus, prim.ReLU, prim.LogSumExp, prim.Max, prim.Maximum):
		return shape{convex: a.convex && b.convex}
	case n.Is(prim.LogSoftmax):
		return shape{concave: affine}
	}
	return shape{}
}
