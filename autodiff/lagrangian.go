package autodiff

import (
	"github.com/csbo/csbo/internal/program"
)

// Arithmetic is a number, or a formula for one.
type Arithmetic[S any] interface {
	Plus(S) S
	Minus(S) S
	Times(S) S
	Scaled(float64) S
}

// Objectives states the Lagrangian in terms of f and g at one x, η and ξ. V
// stands for a value of y. Every engine and every solver takes L from here.
type Objectives[V any, S Arithmetic[S]] struct {
	F, G func(y V) S
}

// L is f(z) + λ(g(z) − g(y)), for a y that minimises g.
func (o Objectives[V, S]) L(z, y V, lambda S) S {
	return o.F(z).Plus(lambda.Times(o.G(z).Minus(o.G(y))))
}

// Symmetric is ½(f(z) + f(y) + λ(g(z) − g(y))), for a y that minimises g − f/λ.
func (o Objectives[V, S]) Symmetric(z, y V, lambda S) S {
	return o.L(z, y, lambda).Plus(o.F(y)).Scaled(0.5)
}

// Penalised is g(z) + weight·f(z). At a weight of 1/λ, its gradient in z is ∇_z L/λ.
func (o Objectives[V, S]) Penalised(z V, weight S) S { return o.G(z).Plus(weight.Times(o.F(z))) }

// rules is L for the engines' update rules.
var rules = Objectives[*program.Vector, *program.Scalar]{F: program.F, G: program.G}
