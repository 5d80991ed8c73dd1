// Package program builds update rules from a model's f and g, and runs them on
// several contexts side by side. It knows no method. A method declares its
// variables and states its rules:
//
//	p := program.New(model)
//	y := p.Chain("y")
//	step := p.Step("step y").Set(y, y.Minus(p.StepSize, program.Grad(program.G(y), y)))
//
// Each worker then has [Lanes] of its own, on which it runs them.
package program

import (
	"sync"

	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/prim"
	"github.com/csbo/csbo/internal/layout"
)

// Program declares the variables that a set of rules share. Once they are
// declared, it is safe for concurrent use.
type Program struct {
	*Model
	// StepSize is the parameter that [Lanes.Steps] sets before each step.
	StepSize *Scalar
	// FewRuns says that the rules run too seldom on a context to repay packing its data for them.
	FewRuns bool

	variables []*variable
	// result is that of [Program.Result], and scatters has the outputs that stand for its sparse tensors.
	result   *variable
	scatters map[resultTensor][]scatter
	// plans are those of the rules compiled so far.
	plans    []*plan
	planning sync.Mutex
}

// variable is memory that rules read and set.
type variable struct {
	name  string
	index int
	// layout is nil for a scalar.
	layout *layout.Layout
	// shared says that all lanes have one value, and chain that it is a [Program.Chain].
	shared, chain bool
	// steady says that it is a [Program.SteadyLikeY].
	steady bool
}

// New returns a program whose only variable is the step size.
func New(m *Model) *Program {
	p := &Program{Model: m, scatters: map[resultTensor][]scatter{}}
	p.StepSize = p.Parameter("beta")
	return p
}

func (p *Program) declare(v variable) *variable {
	v.index = len(p.variables)
	p.variables = append(p.variables, &v)
	return &v
}

func (p *Program) scalar(v variable) *Scalar {
	return &Scalar{variable: p.declare(v), build: func(*scope) *ir.Node { return ir.NewInput(v.name, nil, ir.Inner, !v.shared) }}
}

func (p *Program) vector(v variable) *Vector {
	return &Vector{variable: p.declare(v), build: func(*scope) []*ir.Node {
		stage := ir.Inner
		if v.steady {
			stage = ir.Context
		}
		nodes := inputs(*v.layout, v.name, stage, !v.shared)
		for i, n := range nodes {
			n.Group = p.group(&v, i)
		}
		return nodes
	}}
}

// group lets the compiler choose the layout of a chain's tensor, unless a projection sees it.
func (p *Program) group(v *variable, i int) string {
	if !v.chain || p.problem.Y[i].Within != nil {
		return ""
	}
	return p.Y.Fields[i].Name
}

// Parameter declares a number that all lanes share.
func (p *Program) Parameter(name string) *Scalar {
	a := p.scalar(variable{name: name, shared: true})
	a.inverse = &Scalar{build: func(*scope) *ir.Node {
		return ir.Build.Do(prim.Div, ir.Build.Scalar(1), ir.NewInput(name, nil, ir.Context, false))
	}}
	return a
}

// Scalar declares a number for each lane.
func (p *Program) Scalar(name string) *Scalar { return p.scalar(variable{name: name}) }

// Chain declares an iterate of y for each lane. It is projected onto y's set
// whenever a rule sets it, and the compiler may store its matrices transposed.
func (p *Program) Chain(name string) *Vector {
	return p.vector(variable{name: name, layout: &p.Y, chain: true})
}

// LikeY declares a flat vector in y's layout for each lane.
func (p *Program) LikeY(name string) *Vector { return p.vector(variable{name: name, layout: &p.Y}) }

// SteadyLikeY is LikeY for a vector that many runs read. What depends only on it and on
// the context is kept between runs, so [Lanes.SteadyChanged] must follow each change.
func (p *Program) SteadyLikeY(name string) *Vector {
	return p.vector(variable{name: name, layout: &p.Y, steady: true})
}

// SharedLikeY declares one flat vector in y's layout, which all lanes read.
func (p *Program) SharedLikeY(name string) *Vector {
	return p.vector(variable{name: name, layout: &p.Y, shared: true})
}

// LikeX declares a flat vector in x's layout for each lane.
func (p *Program) LikeX(name string) *Vector { return p.vector(variable{name: name, layout: &p.X}) }
