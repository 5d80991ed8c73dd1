package prim

// Origin gives the op and the operands of a node. The kind is 0 if it is not a primitive.
type Origin[T any] func(node T) (kind Kind, args []T, constant bool)

// Guards reports whether an op of that kind may give the slope 0 to an element of the operand
// that is not finite, or whose own slope is not. The gradients of all that leads to the operand must then be guarded.
//
// A guard costs a pass over memory for each op. So only a selection always asks for one. An op
// that is flat in places asks if it finds a cause among the nearest ops, as in min(eᵃ, 1) or tanh(eᵃ).
func (origin Origin[T]) Guards(kind Kind, operand T) bool {
	switch kind {
	case Select, Discard, Clipped:
		return true
	case Maximum, Minimum, ReLU, Mask, Max, MaxPool:
		return origin.unbounded(operand, true)
	case Tanh, Sigmoid, Softplus, Erf, Exp, Expm1: // A pole may cancel against these, as in exp(log a), so 0 would be wrong.
		return origin.unbounded(operand, false)
	}
	return false
}

// unbounded searches the nearest ops for an exponential, and if poles is set for a logarithm, root, power or quotient.
func (origin Origin[T]) unbounded(node T, poles bool) bool {
	const nearest = 32 // keeps the work linear in the graph's size
	queue := append(make([]T, 0, 2*nearest), node)
	for i := 0; i < min(len(queue), nearest); i++ {
		kind, args, _ := origin(queue[i])
		switch kind {
		case Exp, Expm1:
			return true
		case Log, Log1p, Sqrt, Pow:
			if poles && !origin.offset(args[0]) {
				return true
			}
		case Div:
			if poles && !origin.offset(args[1]) {
				return true
			}
		case Tanh, Sigmoid, Erf, Softmax, Less, LessEq, Equal, StopGradient:
			continue
		}
		queue = append(queue, args[:min(len(args), nearest)]...)
	}
	return false
}

// offset reports whether a node is a constant, or is kept from 0 by one, as √(variance + ε) is.
func (origin Origin[T]) offset(node T) bool {
	kind, args, constant := origin(node)
	switch kind {
	case Sqrt, Reshape, Broadcast:
		return origin.offset(args[0])
	case Add:
		_, _, first := origin(args[0])
		_, _, second := origin(args[1])
		return first || second
	}
	return constant
}

// guardedRule makes 0·∞ and 0·NaN count as 0 in a rule, where the 0 is all of d that an element reaches.
func guardedRule(plain rule) rule {
	return func(g pullback) node {
		shape := g.Shape(g.d)
		switch {
		case g.op.Kind.Elementwise(), g.op.Kind == Custom:
			return g.Do(Discard, plain(g), g.d)
		case table[g.op.Kind].attributes&hasAxis != 0:
			return g.Do(Discard, plain(g), g.sum(g.Do(Abs, g.d)))
		case g.op.Kind == MatMul && g.i == 0: // a column of b reaches one column of the result
			g.b = g.Do(Discard, g.b, g.usedLines(len(shape)-2, g.op.TransB))
			return plain(g)
		case g.op.Kind == MatMul:
			g.a = g.Do(Discard, g.a, g.usedLines(len(shape)-1, g.op.TransA))
			return plain(g)
		case g.op.Kind == Conv && g.i == 1:
			g.a = g.Do(Discard, g.a, g.SumTo(g.Do(Abs, g.d), Shape{shape[0], 1, 1, 1}))
			return plain(g)
		}
		return g.Do(Discard, plain(g), g.SumTo(g.Do(Abs, g.d), nil))
	}
}

// usedLines is 0 for each row or column of d that is all zeros.
func (g pullback) usedLines(axis int, transposed bool) node {
	used := g.Along(Sum, axis, g.Do(Abs, g.d))
	if transposed {
		return g.swapped(used)
	}
	return used
}
