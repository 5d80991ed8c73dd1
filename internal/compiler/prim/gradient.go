package prim

// Gradient returns a function that builds the gradient in operand i of out = op(args), given
// the gradient d in out. The operand must be one that [Kind.Differentiable] allows.
//
// Guarded is for an op whose result a later op may leave unused, in part or
// whole: see [Origin.Guards]. The part where d is 0 then adds 0, even if its derivative is not finite.
func (g Algebra[T]) Gradient(op Op, args []T, out, d T, guarded bool) func(i int) T {
	p := pullback{Algebra: Algebra[node]{untyped[T]{g.Graph}}, op: op, out: out, d: d}
	p.args = make([]node, len(args))
	for j, arg := range args {
		p.args[j] = arg
	}
	p.a, p.b = p.args[0], p.args[min(1, len(args)-1)]
	if op.Kind == Concat || op.Kind == Whole {
		p.starts = p.endToEnd()
	}
	return func(i int) T {
		rule := table[op.Kind].derivative.of(i)
		if guarded && table[op.Kind].smoothness != linear {
			rule = guardedRule(rule)
		}
		p.i = i
		gradient := rule(p).(T)
		if op.Kind.Elementwise() {
			return g.SumTo(gradient, g.Shape(args[i]))
		}
		return gradient
	}
}

// rule builds the gradient in one operand.
type rule func(g pullback) node

// none is the rule of an operand into which no gradient flows.
var none rule

// rules has one for each operand. The last serves any further operands.
type rules []rule

func (r rules) of(i int) rule { return r[min(i, len(r)-1)] }

// pullback is what a rule works with: out = op(args), whose first two are a
// and b, the gradient d in out, and the operand i whose gradient is wanted.
type pullback struct {
	Algebra[node]
	op           Op
	i            int
	args         []node
	a, b, out, d node
	// starts has the place of each operand in the result of a Concat, or among the gradients of a Whole op.
	starts []int
}

func (g pullback) endToEnd() []int {
	starts := make([]int, len(g.args))
	for i, arg := range g.args[:len(g.args)-1] {
		length := g.Shape(arg).Size()
		if g.op.Kind == Concat {
			length = g.Shape(arg)[g.op.Axis]
		}
		starts[i+1] = starts[i] + length
	}
	return starts
}

func (g pullback) times(factor node) node { return g.Do(Mul, g.d, factor) }
func (g pullback) over(divisor node) node { return g.Do(Div, g.d, divisor) }
func (g pullback) oneMinus(a node) node   { return g.Do(Sub, g.Scalar(1), a) }
func (g pullback) isZero(a node) node     { return g.Do(Equal, a, g.Scalar(0)) }

// sum adds along the op's axis.
func (g pullback) sum(a node) node { return g.Along(Sum, g.op.Axis, a) }

// node is a node of either kind of graph, since a table cannot hold generic functions.
type node = any

type untyped[T any] struct{ graph Graph[T] }

func (u untyped[T]) Scalar(value float64) node { return u.graph.Scalar(value) }
func (u untyped[T]) Shape(n node) Shape        { return u.graph.Shape(n.(T)) }

func (u untyped[T]) Apply(op Op, args ...node) node {
	typed := make([]T, len(args))
	for i, arg := range args {
		typed[i] = arg.(T)
	}
	return u.graph.Apply(op, typed...)
}
