package program

import (
	"errors"
	"slices"

	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/prim"
)

// Scalar is a formula for one number in each lane.
type Scalar struct {
	build func(*scope) *ir.Node
	calls calls
	// variable is nil unless the scalar has memory.
	variable *variable
	inverse  *Scalar
}

// calls counts the terms of a scalar, so that its gradient's work is known.
type calls struct{ f, g, slope int64 }

// Vector is a formula for all the tensors of x or of y.
type Vector struct {
	build func(*scope) []*ir.Node
	// variable is nil unless the vector has memory.
	variable *variable
}

// scope turns the formulas of one rule into IR, each once.
type scope struct {
	*Model
	backend backend
	data    point
	scalars map[*Scalar]*ir.Node
	vectors map[*Vector][]*ir.Node
	work    Work
}

func (s *scope) scalar(a *Scalar) *ir.Node {
	if s.scalars[a] == nil {
		s.scalars[a] = a.build(s)
	}
	return s.scalars[a]
}

func (s *scope) vector(v *Vector) []*ir.Node {
	if s.vectors[v] == nil {
		s.vectors[v] = v.build(s)
	}
	return s.vectors[v]
}

// gradients panics with an error on an op that has no derivative.
func (s *scope) gradients(scalar *ir.Node, in []*ir.Node) []*ir.Node {
	gradients, err := ir.Gradients(s.options.Skip.Tidy(scalar), in)
	if err != nil {
		panic(err)
	}
	return gradients
}

// Number is a constant.
func Number(value float64) *Scalar {
	return &Scalar{build: func(*scope) *ir.Node { return ir.Build.Scalar(value) }}
}

func (a *Scalar) with(kind prim.Kind, b *Scalar) *Scalar {
	return &Scalar{
		build: func(s *scope) *ir.Node { return ir.Build.Do(kind, s.scalar(a), s.scalar(b)) },
		calls: calls{a.calls.f + b.calls.f, a.calls.g + b.calls.g, a.calls.slope + b.calls.slope},
	}
}

// Plus is a + b.
func (a *Scalar) Plus(b *Scalar) *Scalar { return a.with(prim.Add, b) }

// Minus is a − b.
func (a *Scalar) Minus(b *Scalar) *Scalar { return a.with(prim.Sub, b) }

// Times is a·b.
func (a *Scalar) Times(b *Scalar) *Scalar { return a.with(prim.Mul, b) }

// Scaled is c·a.
func (a *Scalar) Scaled(c float64) *Scalar { return Number(c).Times(a) }

// Inverse is 1/a for a [Program.Parameter]. It is computed once for each
// context, so the parameter must be set before the context's first rule runs.
func (a *Scalar) Inverse() *Scalar {
	return a.inverse
}

func (v *Vector) with(w *Vector, combine func(s *scope, v, w *ir.Node) *ir.Node) *Vector {
	return &Vector{build: func(s *scope) []*ir.Node {
		nodes := slices.Clone(s.vector(v))
		for i, other := range s.vector(w) {
			nodes[i] = combine(s, nodes[i], other)
		}
		return nodes
	}}
}

// Plus is v + w.
func (v *Vector) Plus(w *Vector) *Vector {
	return v.with(w, func(_ *scope, v, w *ir.Node) *ir.Node { return ir.Build.Do(prim.Add, v, w) })
}

// Times is the product of each element of v with that of w.
func (v *Vector) Times(w *Vector) *Vector {
	return v.with(w, func(_ *scope, v, w *ir.Node) *ir.Node { return ir.Build.Do(prim.Mul, v, w) })
}

// Minus is v − size·w.
func (v *Vector) Minus(size *Scalar, w *Vector) *Vector {
	return v.with(w, func(s *scope, v, w *ir.Node) *ir.Node {
		return ir.Build.Do(prim.Sub, v, ir.Build.Do(prim.Mul, s.scalar(size), w))
	})
}

// Dot is the sum of the products of the elements.
func Dot(v, w *Vector) *Scalar {
	return &Scalar{build: func(s *scope) *ir.Node { return dot(s.vector(v), s.vector(w)) }}
}

func dot(v, w []*ir.Node) *ir.Node {
	sum := ir.Build.Scalar(0)
	for i := range v {
		sum = ir.Build.Do(prim.Add, sum, ir.Build.Reduce(prim.Sum, ir.Build.Do(prim.Mul, v[i], w[i]), prim.Axes(len(v[i].Shape))...))
	}
	return sum
}

// X is the upper variable.
var X = &Vector{build: func(s *scope) []*ir.Node { return s.data.x }}

// Start is where the problem says that y starts.
var Start = &Vector{build: func(s *scope) []*ir.Node { return s.start(s.data) }}

// F is f(x, y; η, ξ).
func F(y *Vector) *Scalar {
	return &Scalar{calls: calls{f: 1}, build: func(s *scope) *ir.Node { return s.backend.call(s.f, s.data.at(s.vector(y))) }}
}

// G is g(x, y; η, ξ).
func G(y *Vector) *Scalar {
	return &Scalar{calls: calls{g: 1}, build: func(s *scope) *ir.Node { return s.backend.call(s.g, s.data.at(s.vector(y))) }}
}

// Grad is the gradient of a scalar in [X] or in a variable.
func Grad(a *Scalar, in *Vector) *Vector {
	return &Vector{build: func(s *scope) []*ir.Node {
		if c := a.calls; in == X {
			s.work.Add(Work{GradXF: c.f, GradXG: c.g, HessXY: c.slope})
		} else {
			s.work.Add(Work{GradYF: c.f, GradYG: c.g, HessYY: c.slope})
		}
		return s.gradients(s.scalar(a), s.vector(in))
	}}
}

// ErrNoSecondOrder says that g has an op whose second derivatives are not known to be right.
var ErrNoSecondOrder = errors.New("g has an op with no second derivative, such as one of your own: use a first-order method")

// Slope is ⟨∇_y g(x, y), v⟩. Its gradients in y and in x are the products
// ∇²_yy g·v and ∇²_xy g·v, so every second derivative starts here.
func Slope(y, v *Vector) *Scalar {
	return &Scalar{calls: calls{slope: 1}, build: func(s *scope) *ir.Node {
		s.secondOrder.Store(true)
		if s.options.Tape {
			panic(errors.New("second-order methods need the compiled engine, since the tape's second derivatives are wrong"))
		}
		at := s.data.at(s.vector(y))
		g := s.g.at(at)
		if hasForeign(g, at) {
			panic(ErrNoSecondOrder)
		}
		return dot(s.gradients(g, at.y), s.vector(v))
	}}
}

// SecondOrderBuilt reports whether anything has asked for a second derivative.
func (m *Model) SecondOrderBuilt() bool { return m.secondOrder.Load() }
