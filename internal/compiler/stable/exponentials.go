package stable

import (
	"cmp"
	"math"
	"slices"

	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/prim"
)

// form writes a node as w·exp(l), where l holds what may overflow or underflow.
// A nil w is 1 and a nil l is 0. Both broadcast to the node's shape.
type form struct {
	w, l *ir.Node
	kind growth
}

type growth uint8

const (
	plain     growth = iota // has no exponential in it
	vanishing               // may underflow, as a sigmoid does
	growing                 // may overflow too
)

// forms remembers the form of each node.
type forms map[*ir.Node]form

// rewrite cancels exponentials against logarithms, roots and each other.
func (fs forms) rewrite(n *ir.Node) *ir.Node {
	var cancels bool
	switch {
	case n.Is(prim.Log):
		return fs.log(n.Args[0])
	case n.Is(prim.Log1p):
		return fs.log1p(n.Args[0])
	case n.Is(prim.Div):
		b := fs.of(n.Args[1]).kind
		cancels = b == growing || b == vanishing && fs.of(n.Args[0]).kind != plain
	case n.Is(prim.Mul) && n.Args[0].Form == ir.Primitive && n.Args[1].Form == ir.Primitive:
		a, b := fs.of(n.Args[0]), fs.of(n.Args[1])
		cancels = a.kind+b.kind > growing && a.w == nil && b.w == nil
	case n.Is(prim.Sqrt, prim.Pow):
		_, p := power(n)
		cancels = p < 1 && fs.of(n).kind != plain
	}
	if !cancels {
		return nil
	}
	f := fs.of(n)
	if f.l.Is(prim.Neg) && f.l.Args[0].Is(prim.Softplus) {
		return times(f.w, do(prim.Sigmoid, do(prim.Neg, f.l.Args[0].Args[0])))
	}
	return times(f.w, do(prim.Exp, f.l))
}

func (fs forms) of(n *ir.Node) form {
	if n.Equals(1) {
		return form{}
	}
	if n.Form == ir.Constant && slices.Min(n.Data) > 0 {
		return form{l: do(prim.Log, n)}
	}
	if n.Form != ir.Primitive {
		return form{w: n}
	}
	f, ok := fs[n]
	if !ok {
		if f = fs.find(n); f.kind == plain {
			f = form{w: n}
		}
		fs[n] = f
	}
	return f
}

// find returns a zero form if n has no exponential in it.
func (fs forms) find(n *ir.Node) form {
	a := n.Args[0]
	switch n.Op.Kind {
	case prim.Exp:
		return form{nil, a, growing}
	case prim.Expm1:
		return form{do(prim.Tanh, build.Scale(0.5, a)), do(prim.Softplus, a), growing}
	case prim.Sigmoid:
		return form{nil, logSigmoid(a), vanishing}
	case prim.Softplus:
		return form{nil, do(prim.LogSoftplus, a), vanishing}
	case prim.Softmax:
		return form{nil, build.Along(prim.LogSoftmax, n.Op.Axis, a), vanishing}
	case prim.Mul, prim.Div:
		return product(n.Op.Kind, fs.of(a), fs.of(n.Args[1]))
	case prim.Add, prim.Sub:
		return fs.add(n)
	case prim.MatMul:
		return fs.matMul(n)
	case prim.Maximum, prim.Minimum:
		if a, b := fs.of(a), fs.of(n.Args[1]); max(a.kind, b.kind) == growing && a.w == nil && b.w == nil {
			return form{nil, do(n.Op.Kind, orNumber(a.l, 0), orNumber(b.l, 0)), growing}
		}
	case prim.Concat:
		return fs.concat(n)
	case prim.Select, prim.Unslice: // The zeros that these put in have the weight 0.
		if f := fs.of(a); f.kind == growing {
			return fs.apply(n, form{orNumber(f.w, 1), f.l, f.kind})
		}
	case prim.Cumsum, prim.Neg, prim.Square, prim.Sqrt, prim.Pow, prim.Sum, prim.Max, prim.Reshape, prim.Broadcast, prim.Transpose, prim.Slice, prim.Gather:
		if f := fs.of(a); f.kind != plain {
			return fs.apply(n, f)
		}
	}
	return form{}
}

// apply gives the form of n from that of its first operand.
func (fs forms) apply(n *ir.Node, f form) form {
	switch {
	case n.Is(prim.Neg):
		return f.negated()
	case n.Is(prim.Sum):
		return fs.sum(f.filled(n.Args[0].Shape), n.Op.Axis)
	case n.Is(prim.Cumsum) && n.Op.Reverse: // only a gradient has one
		return form{}
	case n.Is(prim.Cumsum):
		return fs.cumsum(f.filled(n.Shape), n.Op.Axis)
	case n.Is(prim.Square, prim.Sqrt, prim.Pow, prim.Max) && f.w != nil:
		return form{}
	case n.Is(prim.Pow):
		return form{nil, do(prim.Mul, n.Args[1], f.l), f.kind}
	case n.Is(prim.Square, prim.Sqrt):
		_, p := power(n)
		return form{nil, build.Scale(p, f.l), f.kind}
	}
	return f.filled(n.Args[0].Shape).each(func(part *ir.Node) *ir.Node { return n.With(append([]*ir.Node{part}, n.Args[1:]...)...) })
}

func product(kind prim.Kind, a, b form) form {
	f := form{a.w, a.l, max(a.kind, b.kind)}
	switch {
	case f.kind == plain:
	case kind == prim.Mul:
		f.w, f.l = times(a.w, b.w), plus(a.l, b.l)
	default:
		if b.w != nil {
			f.w = do(prim.Div, orNumber(a.w, 1), b.w)
		}
		if a.l != nil && b.l != nil && b.l.Is(prim.Softplus) && same(a.l, b.l.Args[0]) {
			f.l = logSigmoid(a.l)
		} else if b.l != nil {
			f.l = plus(a.l, do(prim.Neg, b.l))
		}
	}
	return f
}

func (fs forms) add(n *ir.Node) form {
	a, b := fs.of(n.Args[0]), fs.of(n.Args[1])
	if a.kind+b.kind <= vanishing { // as in sigmoid + ε, which needs no help
		return form{}
	}
	if n.Is(prim.Sub) {
		b = b.negated()
	}
	both := form{kind: max(a.kind, b.kind)}
	if a.w != nil || b.w != nil {
		both.w = stack(n.Shape, orNumber(a.w, 1), orNumber(b.w, 1))
	} else if a.l == nil || b.l == nil {
		return form{nil, do(prim.Softplus, cmp.Or(a.l, b.l)), both.kind}
	}
	both.l = stack(n.Shape, orNumber(a.l, 0), orNumber(b.l, 0))
	return fs.sum(both, 0).each(func(part *ir.Node) *ir.Node { return build.Reshape(part, n.Shape) })
}

// sum takes the largest term out: Σ w·exp(l) = exp(m)·Σ w·exp(l − m), whatever m is.
func (fs forms) sum(f form, axis int) form {
	if f.w == nil {
		return form{nil, build.Along(prim.LogSumExp, axis, f.l), f.kind}
	}
	m := f.level(prim.LogSumExp, axis)
	return form{fs.settled(build.Along(prim.Sum, axis, f.over(m))), m, f.kind}
}

// cumsum is sum for each prefix, whose m is the running maximum.
func (fs forms) cumsum(f form, axis int) form {
	m := f.level(prim.Cummax, axis)
	sums := fs.settled(build.Along(prim.ScaledCumsum, axis, f.over(m), m))
	if f.w == nil {
		return form{nil, do(prim.Add, m, do(prim.Log, sums)), f.kind}
	}
	return form{sums, m, f.kind}
}

// level applies an op along an axis to the logarithms of the terms' sizes. The result is finite, and has no gradient.
// Where all the weights are 0 it takes them as 1, since the gradient in them still needs the exponentials.
func (f form) level(kind prim.Kind, axis int) *ir.Node {
	unweighted := build.Along(kind, axis, f.l)
	if f.w == nil {
		return nonzero(unweighted)
	}
	weighted := build.Along(kind, axis, do(prim.Add, f.l, do(prim.Log, do(prim.Abs, f.w))))
	empty := do(prim.Equal, weighted, build.Scalar(math.Inf(-1)))
	return nonzero(do(prim.Add, do(prim.Mask, unweighted, empty), do(prim.Mask, weighted, do(prim.Equal, empty, build.Scalar(0)))))
}

// over returns w·exp(l − m). Where w is 0, l may be far above m, so the exponent is capped there.
func (f form) over(m *ir.Node) *ir.Node {
	l := do(prim.Sub, f.l, m)
	if f.w != nil {
		excess := do(prim.Softplus, do(prim.Sub, l, build.Scalar(prim.LargestExponent)))
		l = do(prim.Sub, l, do(prim.StopGradient, do(prim.Mul, do(prim.Equal, f.w, build.Scalar(0)), excess)))
	}
	return times(f.w, do(prim.Exp, l))
}

func (fs forms) concat(n *ir.Node) form {
	var joined form
	var weights, exponents []*ir.Node
	weighted := false
	for _, arg := range n.Args {
		f := fs.of(arg)
		joined.kind, weighted = max(joined.kind, f.kind), weighted || f.w != nil
		weights = append(weights, build.Broadcast(orNumber(f.w, 1), arg.Shape))
		exponents = append(exponents, build.Broadcast(orNumber(f.l, 0), arg.Shape))
	}
	if joined.l = n.With(exponents...); weighted {
		joined.w = n.With(weights...)
	}
	return joined
}

func (fs forms) matMul(n *ir.Node) form {
	if a, b := factors(n); a != nil {
		f := product(prim.Mul, fs.of(a), fs.of(b))
		if f.kind == plain {
			return f
		}
		return fs.sum(f.filled(a.Shape), 0).each(func(part *ir.Node) *ir.Node { return build.Reshape(part, n.Shape) })
	}
	// Each row on the left and each column on the right gives up its largest exponent.
	args, shift := slices.Clone(n.Args), (*ir.Node)(nil)
	for i, transposed := range []bool{n.Op.TransA, n.Op.TransB} {
		if f := fs.of(args[i]); f.kind == growing {
			axis, shape := len(n.Shape)-1-i, n.Shape.With(len(n.Shape)-1-i, 1)
			if transposed {
				axis = len(n.Shape) - 2 + i
			}
			f = f.filled(args[i].Shape)
			m := nonzero(build.Along(prim.LogSumExp, axis, f.l))
			args[i], shift = times(f.w, do(prim.Exp, do(prim.Sub, f.l, m))), plus(shift, build.Reshape(m, shape))
		}
	}
	if shift == nil {
		return form{}
	}
	return form{fs.settled(n.With(args...)), shift, growing}
}

// settled marks a node whose exponents are already shifted.
func (fs forms) settled(n *ir.Node) *ir.Node {
	fs[n] = form{w: n}
	return n
}

func (f form) negated() form { return form{times(build.Scalar(-1), f.w), f.l, f.kind} }

func (f form) filled(shape prim.Shape) form {
	return f.each(func(part *ir.Node) *ir.Node { return build.Broadcast(part, shape) })
}

// each maps the parts of a form that is not plain.
func (f form) each(change ir.Mapping) form {
	if f.w != nil {
		f.w = change(f.w)
	}
	f.l = change(f.l)
	return f
}

func logSigmoid(a *ir.Node) *ir.Node { return do(prim.Neg, do(prim.Softplus, do(prim.Neg, a))) }

func times(a, b *ir.Node) *ir.Node { return joined(prim.Mul, a, b) }
func plus(a, b *ir.Node) *ir.Node  { return joined(prim.Add, a, b) }

// joined leaves out a nil operand.
func joined(kind prim.Kind, a, b *ir.Node) *ir.Node {
	if a == nil || b == nil {
		return cmp.Or(a, b)
	}
	return do(kind, a, b)
}

func orNumber(n *ir.Node, number float64) *ir.Node { return cmp.Or(n, build.Scalar(number)) }
