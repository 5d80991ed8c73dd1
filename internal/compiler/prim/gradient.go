package prim

// Gradient builds the gradient in operand i of out = op(args), given the
// gradient d in out. The operand must be one that [Kind.Differentiable] allows.
func (g Algebra[T]) Gradient(op Op, i int, args []T, out, d T) T {
	switch {
	case op.Kind.Unary():
		return g.unaryGradient(op.Kind, args[0], out, d)
	case op.Kind.Binary():
		return g.SumTo(g.binaryGradient(op.Kind, i, args, out, d), g.Shape(args[i]))
	case op.Kind == MatMul:
		return g.productGradient(op, i, args[0], args[1], d)
	}
	a, shape := args[0], g.Shape(args[0])
	switch op.Kind {
	case Sum:
		return g.Broadcast(d, shape)
	case Max: // ties share the gradient
		top := g.Do(Equal, a, out)
		return g.Do(Mul, top, g.Do(Div, d, g.Along(Sum, op.Axis, top)))
	case Softmax:
		return g.Do(Mul, out, g.Do(Sub, d, g.Along(Sum, op.Axis, g.Do(Mul, d, out))))
	case LogSoftmax:
		return g.Do(Sub, d, g.Do(Mul, g.Along(Softmax, op.Axis, a), g.Along(Sum, op.Axis, d)))
	case LogSumExp:
		return g.Do(Mul, d, g.Along(Softmax, op.Axis, a))
	case Reshape:
		return g.Reshape(d, shape)
	case Broadcast:
		return g.SumTo(d, shape)
	case Transpose:
		inverse := make([]int, len(op.Dims))
		for to, from := range op.Dims {
			inverse[from] = to
		}
		return g.Transpose(d, inverse...)
	case Slice:
		op.Kind, op.Length = Unslice, shape[op.Axis]
		return g.Apply(op, d)
	case Unslice:
		op.Kind, op.Length = Slice, shape[op.Axis]
		return g.Apply(op, d)
	case Concat:
		start := 0
		for _, before := range args[:i] {
			start += g.Shape(before)[op.Axis]
		}
		return g.Slice(d, op.Axis, start, g.Shape(args[i])[op.Axis])
	case Gather:
		return g.Apply(Op{Kind: Scatter, Axis: op.Axis, Length: shape[op.Axis]}, d, args[1])
	case Scatter:
		return g.Along(Gather, op.Axis, d, args[1])
	case Probability:
		return d
	}
	panic("prim: no gradient for " + op.String())
}

func (g Algebra[T]) unaryGradient(kind Kind, a, out, d T) T {
	switch kind {
	case Neg:
		return g.Do(Neg, d)
	case Abs:
		return g.Do(Mul, d, g.Do(Sign, a))
	case Sin:
		return g.Do(Mul, d, g.Do(Cos, a))
	case Cos:
		return g.Do(Neg, g.Do(Mul, d, g.Do(Sin, a)))
	case Exp:
		return g.Do(Mul, d, out)
	case Expm1:
		return g.Do(Mul, d, g.Do(Exp, a))
	case Log:
		return g.Do(Div, d, a)
	case Log1p:
		return g.Do(Div, d, g.Do(Add, a, g.Scalar(1)))
	case Square:
		return g.Do(Mul, g.Scale(2, d), a)
	case Sqrt:
		return g.Do(Div, g.Scale(0.5, d), out)
	case NormRoot: // divides by 1 at 0, so that the second derivative is finite too
		nonzero := g.Do(Add, out, g.Do(Equal, out, g.Scalar(0)))
		return g.Do(Mask, g.Do(Div, g.Scale(0.5, d), nonzero), out)
	case Tanh:
		return g.Do(Mul, d, g.Do(Sub, g.Scalar(1), g.Do(Square, out)))
	case Sigmoid:
		return g.Do(Mul, g.Do(Mul, d, out), g.Do(Sub, g.Scalar(1), out))
	case Softplus:
		return g.Do(Mul, d, g.Do(Sigmoid, a))
	case ReLU:
		return g.Do(Mask, d, out)
	}
	panic("prim: no gradient for " + kind.String())
}

// binaryGradient has the result's shape; the caller undoes the broadcast.
func (g Algebra[T]) binaryGradient(kind Kind, i int, args []T, out, d T) T {
	own, other := args[i], args[1-i]
	switch {
	case kind == Add, kind == Sub && i == 0:
		return d
	case kind == Sub:
		return g.Do(Neg, d)
	case kind == Mul:
		return g.Do(Mul, d, other)
	case kind == Div && i == 0:
		return g.Do(Div, d, other)
	case kind == Div:
		return g.Do(Neg, g.Do(Div, g.Do(Mul, d, out), own))
	case kind == Pow && i == 0: // b·a^(b−1), with a^0 for b = 0 so that a = 0 gives 0
		exponent := g.Do(Add, g.Do(Sub, other, g.Scalar(1)), g.Do(Equal, other, g.Scalar(0)))
		return g.Do(Mul, g.Do(Mul, d, other), g.Do(Pow, own, exponent))
	case kind == Pow: // a^b·log a, with log 1 for a = 0
		base := g.Do(Add, other, g.Do(Equal, other, g.Scalar(0)))
		return g.Do(Mul, g.Do(Mul, d, out), g.Do(Log, base))
	case kind == Maximum, kind == Minimum: // a tie gives each a half
		if kind == Minimum {
			own, other = other, own
		}
		return g.Do(Mul, g.Scale(0.5, d), g.Do(Add, g.Do(Less, other, own), g.Do(LessEq, other, own)))
	case kind == Mask:
		return g.Do(Mask, d, other)
	}
	panic("prim: no gradient for " + kind.String())
}

func (g Algebra[T]) productGradient(op Op, i int, a, b, d T) T {
	switch {
	case i == 0 && op.TransA:
		return g.Product(b, op.TransB, d, true)
	case i == 0:
		return g.Product(d, false, b, !op.TransB)
	case op.TransB:
		return g.Product(d, true, a, op.TransA)
	}
	return g.Product(a, !op.TransA, d, false)
}
