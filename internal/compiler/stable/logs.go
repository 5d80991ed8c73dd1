package stable

import (
	"math"

	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/prim"
)

// plusConstant matches k + sign·term for a constant k that is not 0, and gives a nil term otherwise.
func plusConstant(n *ir.Node) (k, sign float64, term *ir.Node) {
	if !n.Is(prim.Add, prim.Sub) {
		return 0, 0, nil
	}
	signs := [2]float64{1, 1}
	if n.Is(prim.Sub) {
		signs[1] = -1
	}
	for i := range 2 {
		if k, ok := uniform(n.Args[i]); ok && k != 0 {
			return signs[i] * k, signs[1-i], n.Args[1-i]
		}
	}
	return 0, 0, nil
}

// complement rewrites k·(1 ± s) where s saturates at ∓1, so that the difference is not lost.
func complement(n *ir.Node) *ir.Node {
	k, sign, term := plusConstant(n)
	if term == nil {
		return nil
	}
	if sum := onePlus(sign/k, term); sum != nil {
		return build.Scale(k, sum)
	}
	return nil
}

// onePlus returns 1 + scale·term without the addition, or nil.
func onePlus(scale float64, term *ir.Node) *ir.Node {
	c, s, wrap := peel(term)
	if c *= scale; math.Abs(c) != 1 {
		return nil
	}
	sigmoid := func(c float64, of *ir.Node) *ir.Node { return do(prim.Sigmoid, build.Scale(c, of.Args[0])) }
	switch base, p := power(s); {
	case s.Is(prim.Tanh):
		return wrap(build.Scale(2, sigmoid(2*c, s)))
	case c == 1:
	case s.Is(prim.Sigmoid):
		return wrap(sigmoid(-1, s))
	case s.Is(prim.Exp):
		return wrap(do(prim.Neg, do(prim.Expm1, s.Args[0])))
	case p == 2 && base.Is(prim.Tanh):
		return wrap(build.Scale(4, do(prim.Mul, sigmoid(2, base), sigmoid(-2, base))))
	}
	return nil
}

// log rewrites log(a), or returns nil.
func (fs forms) log(a *ir.Node) *ir.Node {
	if k, sign, term := plusConstant(a); k == 1 {
		if sign < 0 {
			term = do(prim.Neg, term)
		}
		if better := fs.log1p(term); better != nil {
			return better
		}
		if fs.of(a).kind == plain {
			return do(prim.Log1p, term)
		}
	}
	switch f := fs.of(a); {
	case f.kind == plain:
		return nil
	case f.w == nil:
		return f.l
	default:
		return do(prim.Add, do(prim.Log, f.w), f.l)
	}
}

// log1p rewrites log(1 + a), or returns nil.
func (fs forms) log1p(a *ir.Node) *ir.Node {
	if f := fs.of(a); f.kind == growing && f.w == nil {
		return do(prim.Softplus, f.l)
	}
	switch c, s, wrap := peel(a); {
	case c == -1 && s.Is(prim.Softmax):
		return wrap(logOneMinusSoftmax(s))
	case !s.Is(prim.Exp): // log(1 − eᵃ) is as the user wants it
		if sum := onePlus(1, a); sum != nil {
			return fs.log(sum)
		}
	}
	return nil
}

// logOneMinusSoftmax takes 1 − p, where p is above ¾, as the sum of the other probabilities.
func logOneMinusSoftmax(p *ir.Node) *ir.Node {
	small := do(prim.LessEq, p, build.Scalar(0.75))
	logs := build.Along(prim.LogSoftmax, p.Op.Axis, p.Args[0])
	others := build.Along(prim.LogSumExp, p.Op.Axis, do(prim.Add, logs, do(prim.Log, small)))
	return do(prim.Add, do(prim.Log1p, do(prim.Neg, do(prim.Mask, p, small))), do(prim.Mask, others, do(prim.Sub, build.Scalar(1), small)))
}
