package prim

import "math"

func unchanged(g pullback) node { return g.d }
func negated(g pullback) node   { return g.Do(Neg, g.d) }

// adjoint is the rule of an op that is linear in a, given b.
func adjoint(kind Kind) rule {
	return func(g pullback) node {
		g.op.Kind = kind
		return g.Apply(g.op, g.d, g.b)
	}
}

// erfRule is 2/√π·exp(−a²).
func erfRule(g pullback) node {
	return g.Do(Mul, g.Scale(2/math.SqrtPi, g.d), g.Do(Exp, g.Do(Neg, g.Do(Square, g.a))))
}

func cumsumRule(g pullback) node {
	g.op.Reverse = !g.op.Reverse
	return g.Apply(g.op, g.d)
}

func scaledCumsumRule(g pullback) node {
	g.op.Reverse = !g.op.Reverse
	return g.Apply(g.op, g.d, g.Do(Neg, g.b))
}

func whereUnchanged(g pullback) node { return g.Do(Select, g.d, g.Do(Equal, g.out, g.a)) }

// normRootRule divides by 1 at 0, so that the second derivative is finite too.
func normRootRule(g pullback) node {
	nonzero := g.Do(Add, g.out, g.isZero(g.out))
	return g.Do(Mask, g.Do(Div, g.Scale(0.5, g.d), nonzero), g.out)
}

// logSoftplusRule is sigmoid(a)/softplus(a), as the difference of their logarithms.
func logSoftplusRule(g pullback) node {
	return g.times(g.Do(Exp, g.Do(Neg, g.Do(Add, g.Do(Softplus, g.Do(Neg, g.a)), g.out))))
}

func divisorRule(g pullback) node { return g.Do(Neg, g.Do(Div, g.times(g.out), g.b)) }

// baseRule is b·a^(b−1), with a^0 for b = 0 so that a = 0 gives 0.
func baseRule(g pullback) node {
	exponent := g.Do(Add, g.Do(Sub, g.b, g.Scalar(1)), g.isZero(g.b))
	return g.Do(Mul, g.times(g.b), g.Do(Pow, g.a, exponent))
}

// exponentRule is a^b·log a, with log 1 for a = 0.
func exponentRule(g pullback) node {
	base := g.Do(Add, g.a, g.isZero(g.a))
	return g.Do(Mul, g.times(g.out), g.Do(Log, base))
}

func whereALarger(g pullback) node { return g.whereLess(g.b, g.a) }
func whereBLarger(g pullback) node { return g.whereLess(g.a, g.b) }

// whereLess is d where low < high, and half of d at a tie.
func (g pullback) whereLess(low, high node) node {
	return g.Do(Mul, g.Scale(0.5, g.d), g.Do(Add, g.Do(Less, low, high), g.Do(LessEq, low, high)))
}

func leftFactorRule(g pullback) node {
	if g.op.TransA {
		return g.Product(g.b, g.op.TransB, g.d, true)
	}
	return g.Product(g.d, false, g.b, !g.op.TransB)
}

func rightFactorRule(g pullback) node {
	if g.op.TransB {
		return g.Product(g.d, true, g.a, g.op.TransA)
	}
	return g.Product(g.a, !g.op.TransA, g.d, false)
}

// maxRule shares the gradient among ties.
func maxRule(g pullback) node {
	top := g.Do(Equal, g.a, g.out)
	return g.Do(Mul, top, g.over(g.sum(top)))
}

func softmaxRule(g pullback) node { return g.Do(Mul, g.out, g.Do(Sub, g.d, g.sum(g.times(g.out)))) }

func logSoftmaxRule(g pullback) node {
	return g.Do(Sub, g.d, g.Do(Mul, g.Along(Softmax, g.op.Axis, g.a), g.sum(g.d)))
}

func logSumExpRule(g pullback) node { return g.times(g.Along(Softmax, g.op.Axis, g.a)) }
func sumRule(g pullback) node       { return g.Broadcast(g.d, g.Shape(g.a)) }
func reshapeRule(g pullback) node   { return g.Reshape(g.d, g.Shape(g.a)) }
func broadcastRule(g pullback) node { return g.SumTo(g.d, g.Shape(g.a)) }

func transposeRule(g pullback) node {
	inverse := make([]int, len(g.op.Dims))
	for to, from := range g.op.Dims {
		inverse[from] = to
	}
	return g.Transpose(g.d, inverse...)
}

func sliceRule(adjoint Kind) rule {
	return func(g pullback) node {
		g.op.Kind, g.op.Length = adjoint, g.Shape(g.a)[g.op.Axis]
		return g.Apply(g.op, g.d)
	}
}

func concatRule(g pullback) node {
	return g.Slice(g.d, g.op.Axis, g.starts[g.i], g.Shape(g.args[g.i])[g.op.Axis])
}

func gatherRule(g pullback) node {
	return g.Apply(Op{Kind: Scatter, Axis: g.op.Axis, Length: g.Shape(g.a)[g.op.Axis]}, g.d, g.b)
}

func scatterRule(g pullback) node { return g.Along(Gather, g.op.Axis, g.d, g.b) }
