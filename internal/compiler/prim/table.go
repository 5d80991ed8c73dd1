package prim

import "math"

// row is all that is known of one kind.
type row struct {
	name       string
	attributes attributes
	shape      shapeFunc
	value      valueFunc
	derivative rules
	smoothness smoothness
	kernel     Kernel
	// element is the value of one element, for elementwise kinds only.
	element func(a, b float64) float64
}

type (
	shapeFunc  func(op Op, args []Shape) (Shape, error)
	valueFunc  func(op *Op, out Tensor, args []Tensor) error
	smoothness uint8
)

const (
	linear smoothness = iota + 1 // its gradient only moves and adds elements
	smooth
	kinked
)

// table is filled by init, because its functions refer back to it.
var table [kindCount]row

func init() {
	table = [kindCount]row{
		Neg:      unary("neg", neg, linear, negated),
		Abs:      unary("abs", math.Abs, kinked, func(g pullback) node { return g.times(g.Do(Sign, g.a)) }),
		Sign:     unary("sign", sign, kinked, none),
		Ceil:     unary("ceil", math.Ceil, kinked, none),
		Floor:    unary("floor", math.Floor, kinked, none),
		Sin:      unary("sin", math.Sin, smooth, func(g pullback) node { return g.times(g.Do(Cos, g.a)) }),
		Cos:      unary("cos", math.Cos, smooth, func(g pullback) node { return g.Do(Neg, g.times(g.Do(Sin, g.a))) }),
		Exp:      unary("exp", math.Exp, smooth, func(g pullback) node { return g.times(g.out) }),
		Expm1:    unary("expm1", math.Expm1, smooth, func(g pullback) node { return g.times(g.Do(Exp, g.a)) }),
		Log:      unary("log", log, smooth, func(g pullback) node { return g.over(g.a) }),
		Log1p:    unary("log1p", math.Log1p, smooth, func(g pullback) node { return g.over(g.Do(Add, g.a, g.Scalar(1))) }),
		Square:   unary("square", square, smooth, func(g pullback) node { return g.Do(Mul, g.Scale(2, g.d), g.a) }),
		Sqrt:     unary("sqrt", math.Sqrt, smooth, func(g pullback) node { return g.Do(Div, g.Scale(0.5, g.d), g.out) }),
		NormRoot: unary("normroot", math.Sqrt, kinked, normRootRule),
		Tanh:     unary("tanh", math.Tanh, smooth, func(g pullback) node { return g.times(g.oneMinus(g.Do(Square, g.out))) }),
		Sigmoid:  unary("sigmoid", sigmoid, smooth, func(g pullback) node { return g.Do(Mul, g.times(g.out), g.oneMinus(g.out)) }),
		Softplus: unary("softplus", softplus, smooth, func(g pullback) node { return g.times(g.Do(Sigmoid, g.a)) }),
		ReLU:     unary("relu", relu, kinked, func(g pullback) node { return g.Do(Mask, g.d, g.out) }),
		Erf:      unary("erf", math.Erf, smooth, erfRule),

		LogSoftplus: unary("logsoftplus", logSoftplus, smooth, logSoftplusRule),
		Guard:       binary("guard", guard, smooth, unchanged, none),

		Add:     binary("add", add, linear, unchanged, unchanged),
		Sub:     binary("sub", sub, linear, unchanged, negated),
		Mul:     binary("mul", mul, smooth, func(g pullback) node { return g.times(g.b) }, func(g pullback) node { return g.times(g.a) }),
		Div:     binary("div", div, smooth, func(g pullback) node { return g.over(g.b) }, divisorRule),
		Pow:     binary("pow", math.Pow, smooth, baseRule, exponentRule),
		Maximum: binary("maximum", maximum, kinked, whereALarger, whereBLarger),
		Minimum: binary("minimum", minimum, kinked, whereBLarger, whereALarger),
		Less:    binary("less", less, kinked, none, none),
		LessEq:  binary("lesseq", lessEq, kinked, none, none),
		Equal:   binary("equal", equal, kinked, none, none),
		Mask:    binary("mask", mask, kinked, adjoint(Mask), none),
		Select:  binary("select", mask, linear, adjoint(Select), none),
		Discard: binary("discard", discard, linear, whereUnchanged, none),
		Clipped: binary("clipped", second, kinked, whereUnchanged, none),

		MatMul:      general("matmul", hasTransA|hasTransB, productShape, productValue, smooth, ProductKernel, leftFactorRule, rightFactorRule),
		Sum:         general("sum", hasAxis, reducedShape, sumValue, linear, AlongKernel, sumRule),
		Max:         general("max", hasAxis, reducedShape, alongAxis(lineMax), kinked, AlongKernel, maxRule),
		Softmax:     general("softmax", hasAxis, sameShape, alongAxis(lineSoftmax), smooth, AlongKernel, softmaxRule),
		LogSoftmax:  general("logsoftmax", hasAxis, sameShape, alongAxis(lineLogSoftmax), smooth, AlongKernel, logSoftmaxRule),
		LogSumExp:   general("logsumexp", hasAxis, reducedShape, alongAxis(lineLogSumExp), smooth, AlongKernel, logSumExpRule),
		Reshape:     general("reshape", hasDims, reshapeShape, copyValue, linear, ViewKernel, reshapeRule),
		Broadcast:   general("broadcast", hasDims, broadcastShape, broadcastValue, linear, ElementwiseKernel, broadcastRule),
		Transpose:   general("transpose", hasDims, transposeShape, transposeValue, linear, TransposeKernel, transposeRule),
		Slice:       general("slice", hasRange, resizedShape, sliceValue, linear, ViewKernel, sliceRule(Unslice)),
		Unslice:     general("unslice", hasRange, resizedShape, sliceValue, linear, UnsliceKernel, sliceRule(Slice)),
		Concat:      general("concat", hasAxis, concatShape, concatValue, linear, ConcatKernel, concatRule),
		Gather:      general("gather", hasAxis, gatherShape, indexValue, linear, GatherKernel, gatherRule, none),
		Scatter:     general("scatter", hasAxis|hasLength, resizedShape, indexValue, linear, ScatterKernel, scatterRule, none),
		OneHot:      general("onehot", hasLength, oneHotShape, oneHotValue, smooth, PlainKernel, none),
		Probability: general("probability", 0, sameShape, probabilityValue, smooth, ProbabilityKernel, unchanged),

		StopGradient: general("stopgradient", 0, sameShape, copyValue, smooth, ViewKernel, none),
		Kink:         general("kink", 0, sameShape, copyValue, kinked, PlainKernel, unchanged),
		Cumsum:       general("cumsum", hasAxis|hasReverse, sameShape, cumsumValue, linear, PlainKernel, cumsumRule),
		Cummax:       general("cummax", hasAxis, sameShape, alongAxis(lineCummax), kinked, PlainKernel, none),
		ScaledCumsum: general("scaledcumsum", hasAxis|hasReverse, sameShape, scaledCumsumValue, linear, PlainKernel, scaledCumsumRule, none),
		Custom:       general("custom", hasFunction, sameShape, customValue, smooth, PlainKernel, customRule),
		Whole:        general("whole", hasFunction, wholeShape, wholeValue, smooth, PlainKernel, wholeRule),

		Conv:        general("conv", hasWindow, convShape, convValue, smooth, ConvKernel, convRule(ConvImages), convRule(ConvFilters)),
		ConvImages:  general("convimages", hasWindow|hasDims, givenShape, convValue, smooth, ConvKernel, convRule(Conv), convRule(ConvFilters)),
		ConvFilters: general("convfilters", hasWindow, filtersShape, convValue, smooth, ConvKernel, convRule(ConvImages), convRule(Conv)),
		MaxPool:     general("maxpool", hasWindow, poolShape, poolValue, kinked, PoolKernel, adjoint(MaxUnpool), none),
		MaxUnpool:   general("maxunpool", hasWindow, secondShape, poolValue, kinked, PoolKernel, adjoint(MaxPool), none),

		LU:       general("lu", 0, luShape, factorValue, smooth, FactorKernel, none),
		Solve:    general("solve", hasTransA, secondShape, factorValue, smooth, FactorKernel, solveMatrixRule, solveRule, none),
		LogDet:   general("logdet", 0, logDetShape, logDetValue, smooth, PlainKernel, logDetRule, none),
		Cholesky: general("cholesky", 0, sameShape, factorValue, smooth, FactorKernel, choleskyRule),
		Definite: general("definite", 0, sameShape, factorValue, smooth, FactorKernel, unchanged, none),

		SparseProduct: general("sparseproduct", hasAxis|hasTransA|hasSparse, sparseProductShape, sparseProductValue, linear, PlainKernel, sparseProductRule),
		SparseRows:    general("sparserows", hasSparse, sparseRowsShape, sparseRowsValue, smooth, PlainKernel, none),
		RowsProduct:   general("rowsproduct", hasTransA|hasSparse, rowsProductShape, rowsProductValue, linear, RowsProductKernel, rowsProductRule, none),
	}
}

// general makes a row. The derivative has a rule for each operand.
func general(name string, a attributes, shape shapeFunc, value valueFunc, s smoothness, kernel Kernel, derivative ...rule) row {
	return row{name: name, attributes: a, shape: shape, value: value, derivative: derivative, smoothness: s, kernel: kernel}
}

func unary(name string, f func(float64) float64, s smoothness, derivative rule) row {
	r := general(name, 0, sameShape, func(_ *Op, out Tensor, args []Tensor) error {
		for i, v := range args[0].Data {
			out.Data[i] = f(v)
		}
		return nil
	}, s, ElementwiseKernel, derivative)
	r.element = func(a, _ float64) float64 { return f(a) }
	return r
}

// binary takes rules whose results have the shape of the op's: [Algebra.Gradient] undoes the broadcast.
func binary(name string, f func(a, b float64) float64, s smoothness, inA, inB rule) row {
	r := general(name, 0, commonShape, func(_ *Op, out Tensor, args []Tensor) error {
		broadcast(out, args[0], args[1], f)
		return nil
	}, s, ElementwiseKernel, inA, inB)
	r.element = f
	return r
}
