package lift

import (
	"slices"

	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/prim"
	"github.com/csbo/csbo/internal/compiler/proof"
)

// trend says how g and the constraints may change as a node's elements grow. A slack may stand
// above a convex kink only if they never fall, since nothing is then gained by leaving it loose.
type trend uint8

const (
	rising trend = 1 << iota
	falling
	either = rising | falling
)

// times composes two trends.
func (t trend) times(other trend) trend {
	switch {
	case t == either || other == either:
		return either
	case t == other:
		return rising
	}
	return falling
}

// weight is a factor of user's that is taken not to be negative, and the node that it multiplies.
type weight struct{ factor, of *ir.Node }

// trends gives that of each node that holds a kink, and the weights on which those rest.
func (p *Program) trends(moves, kinked map[*ir.Node]bool) (trends map[*ir.Node]trend, weights []weight) {
	trends = map[*ir.Node]trend{p.G: rising}
	for _, b := range p.Blocks {
		if trends[b.Node] |= rising; b.Relation == Zero || b.Relation == Cone {
			trends[b.Node] = either
		}
	}
	for _, n := range slices.Backward(ir.Sort(p.Roots()...)) {
		for i, arg := range n.Args {
			if !kinked[arg] {
				continue
			}
			t := trendIn(n, i)
			if other := n.Args[len(n.Args)-1-i]; n.Is(prim.Mul, prim.MatMul, prim.Div) && n.LinearIn(func(i int) bool { return moves[n.Args[i]] }) {
				var assumed *ir.Node
				if t, assumed = signOf(other); assumed != nil {
					weights = append(weights, weight{assumed, arg})
				}
			}
			trends[arg] |= trends[n].times(t)
		}
	}
	return trends, weights
}

// trendIn is that of an op in one operand.
func trendIn(n *ir.Node, i int) trend {
	switch {
	case n.Is(prim.Neg), n.Is(prim.Sub) && i == 1:
		return falling
	case n.Is(prim.Add, prim.Sub, prim.Sum, prim.Cumsum, prim.Reshape, prim.Broadcast, prim.Transpose, prim.Slice, prim.Unslice, prim.Concat,
		prim.Exp, prim.Expm1, prim.Softplus, prim.LogSumExp, prim.Sqrt, prim.NormRoot, prim.ReLU, prim.Max, prim.Maximum, prim.Minimum),
		n.Is(prim.Gather, prim.Scatter, prim.Mask, prim.Select) && i == 0:
		return rising
	case n.Is(prim.SparseProduct):
		return signOfNumbers(n.Op.Sparse.Matrix(false).Value)
	case n.Is(prim.Square, prim.Abs), n.Is(prim.Mul) && n.Args[0] == n.Args[1], n.Is(prim.Pow) && i == 0 && atLeastOne(n.Args[1]):
		if proof.NonNegative(n.Args[0]) {
			return rising
		}
	}
	return either
}

func atLeastOne(n *ir.Node) bool { return n.Form == ir.Constant && slices.Min(n.Data) >= 1 }

// signOf is the trend of a product in what a factor multiplies. A part of the factor whose sign only the data can tell is assumed not to be negative.
func signOf(factor *ir.Node) (_ trend, assumed *ir.Node) {
	switch {
	case factor.Form == ir.Constant:
		return signOfNumbers(factor.Data), nil
	case factor.Is(prim.Reshape, prim.Broadcast, prim.Transpose):
		return signOf(factor.Args[0])
	case factor.Is(prim.Neg):
		t, assumed := signOf(factor.Args[0])
		return t.times(falling), assumed
	case factor.Is(prim.Mul, prim.Div) && (factor.Args[0].Form == ir.Constant || factor.Args[1].Form == ir.Constant):
		a, ofA := signOf(factor.Args[0])
		b, ofB := signOf(factor.Args[1])
		if ofA == nil {
			ofA = ofB
		}
		return a.times(b), ofA
	case proof.NonNegative(factor):
		return rising, nil
	}
	return rising, factor
}

func signOfNumbers(data []float64) trend {
	switch {
	case !slices.ContainsFunc(data, func(v float64) bool { return v < 0 }):
		return rising
	case !slices.ContainsFunc(data, func(v float64) bool { return v > 0 }):
		return falling
	}
	return either
}
