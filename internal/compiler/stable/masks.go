package stable

import (
	"math"
	"slices"

	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/prim"
)

// infinities remembers which nodes may be infinite by design: masks, logarithms
// and what is made of them. Inputs are always finite.
type infinities map[*ir.Node]bool

func (in infinities) has(n *ir.Node) bool {
	if n.Form == ir.Input || n.Is(prim.Exp, prim.Sigmoid, prim.Tanh, prim.Softmax, prim.Maximum, prim.Minimum,
		prim.MatMul, prim.Less, prim.LessEq, prim.Equal, prim.StopGradient) {
		return false
	}
	infinite, ok := in[n]
	if !ok {
		infinite = mayBeLogOfZero(n) || slices.ContainsFunc(n.Args, in.has) || slices.ContainsFunc(n.Data, isInf)
		in[n] = infinite
	}
	return infinite
}

func isInf(v float64) bool { return math.IsInf(v, 0) }

// mayBeLogOfZero leaves out log(p + ε) and log(1 + a), but not log(1 − p).
func mayBeLogOfZero(n *ir.Node) bool {
	if n.Is(prim.Log) {
		k, sign, _ := plusConstant(n.Args[0])
		return k <= 0 || sign < 0
	}
	return n.Is(prim.Log1p) && n.Args[0].Is(prim.Neg)
}

// guardProduct makes 0·∞ equal 0, as in x·log x, or in a label times a masked log-probability.
func (in infinities) guardProduct(n *ir.Node) *ir.Node {
	if !n.Is(prim.Mul, prim.MatMul) || !slices.ContainsFunc(n.Args, in.has) {
		return nil
	}
	a, b := factors(n)
	if a == nil {
		return nil
	}
	if safeA, safeB := in.guard(a, b, reach), in.guard(b, a, reach); safeA != a || safeB != b {
		return summedLike(n, do(prim.Mul, safeA, safeB))
	}
	return nil
}

// guard returns n, but finite where weight is 0. It guards a logarithm's operand
// where it can, because the logarithm's derivative would be 0/0 there.
func (in infinities) guard(n, weight *ir.Node, depth int) *ir.Node {
	if !in.has(n) || weight.Form == ir.Constant && !slices.Contains(weight.Data, 0) {
		return n
	}
	inner := func(i int) *ir.Node { return in.guard(n.Args[i], weight, depth-1) }
	common, _ := prim.BroadcastShapes(n.Shape, weight.Shape)
	switch {
	case mayBeLogOfZero(n):
		p := n.Args[0]
		if n.Is(prim.Log1p) {
			p = do(prim.Add, build.Scalar(1), p)
		} else if p.Is(prim.Div) {
			p = do(prim.Div, p.Args[0], do(prim.Guard, p.Args[1], weight))
		}
		return do(prim.Log, do(prim.Guard, p, weight))
	case depth == 0:
	case n.Is(prim.Neg):
		return do(prim.Neg, inner(0))
	case n.Is(prim.Add, prim.Sub, prim.Mul, prim.Div):
		return do(n.Op.Kind, inner(0), inner(1))
	case n.Is(prim.Reshape) && common.Size() == n.Size():
		weight = build.Reshape(build.Broadcast(weight, common), n.Args[0].Shape)
		return build.Reshape(inner(0), n.Shape)
	case n.Is(prim.Broadcast):
		return build.Broadcast(inner(0), common)
	}
	return do(prim.Guard, n, weight)
}

// scaledMask writes (a + mask)·t as a·t + mask·t, for a temperature t and a mask
// of 0 and ±∞. The mask has no part in the gradient in t, where it would give 0·∞.
func scaledMask(n *ir.Node) *ir.Node {
	if !n.Is(prim.Mul, prim.Div) {
		return nil
	}
	for i, sum := range n.Args {
		t := n.Args[1-i]
		if !sum.Is(prim.Add) || t.Size() > 1 || t.Form == ir.Constant || n.Is(prim.Div) && i == 1 {
			continue
		}
		for j, mask := range sum.Args {
			if slices.ContainsFunc(mask.Data, isInf) && !slices.ContainsFunc(mask.Data, func(v float64) bool { return v != 0 && !isInf(v) }) {
				return do(prim.Add, do(n.Op.Kind, sum.Args[1-j], t), do(prim.Mul, mask, nonzero(t)))
			}
		}
	}
	return nil
}
