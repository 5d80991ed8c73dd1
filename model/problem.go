// Package model declares contextual stochastic bilevel problems:
//
//	minimise  F(x) = E[f(x, y*(x;ξ); η, ξ)],   y*(x;ξ) = argmin_y E[g(x, y; η, ξ) | ξ]
//
// A [Problem] holds the variables and the two objectives. A [Source] draws the
// contexts ξ and their samples η. Each of x, y, η and ξ is a set of named
// float64 tensors.
package model

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"
)

// Problem is a bilevel problem without its data.
type Problem struct {
	// X and Y are the upper and the lower variables.
	X, Y []Var
	// F and G build the upper and the lower objective. Each must return a
	// scalar, and a mean where η has rows. G should be strongly convex in y.
	// With no Y and no G, the problem is to minimise the expectation of F.
	F, G Func
	// SubjectTo, if set, builds the constraints under which y minimises g. They may
	// depend on x and ξ in any smooth way, and hold together with each Within.
	// x is kept where every context has a feasible y.
	SubjectTo func(x, y, xi Inputs) []Constraint
	// Require, if set, builds the constraints under which x minimises F. Their y is y*, which takes no
	// notice of them. Each holds in every context, unless it is [OnAverage], and need not be convex.
	Require func(x, y, xi Inputs) []Constraint
}

// Var declares one tensor of x or y.
type Var struct {
	Name string
	// Shape is empty for a scalar. A y whose Init is a [Start] may leave it
	// out, and then has the shape of its start.
	Shape tensor.Shape
	// Init says where the variable starts. Nil means zeros.
	Init Init
	// Within, if set, constrains the variable: it is projected at its start and
	// after every step. Only the first-order methods can constrain y.
	Within Projection
}

// Func builds an expression of x, y, η and ξ from gorgonia nodes. It is called
// several times, on different graphs and for different numbers of rows, so it
// must be pure. A panic inside it becomes an error.
//
// Calls come one at a time. A Func may call the library, even from a goroutine that it waits for, so a call that
// blocks or takes over 5 s lets the next one start beside it.
type Func func(x, y, eta, xi Inputs) *gorgonia.Node

// Inputs holds the graph nodes of one of x, y, η and ξ.
type Inputs struct {
	role  string
	nodes map[string]*gorgonia.Node
}

// NewInputs wraps nodes so that a [Func] can be called on a graph of one's
// own. The role, such as "x", appears in errors.
func NewInputs(role string, nodes map[string]*gorgonia.Node) Inputs {
	return Inputs{role: role, nodes: nodes}
}

// Get returns the named node. If there is none it panics with an error that
// lists those that exist, which the library returns to its caller.
func (in Inputs) Get(name string) *gorgonia.Node {
	if node, ok := in.nodes[name]; ok {
		return node
	}
	if len(in.nodes) == 0 {
		panic(fmt.Errorf("%s has no tensor %q: it has no tensors at all", in.role, name))
	}
	names := slices.Sorted(maps.Keys(in.nodes))
	panic(fmt.Errorf("%s has no tensor %q: it has %s", in.role, name, strings.Join(names, ", ")))
}
