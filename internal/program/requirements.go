package program

import (
	"fmt"
	"math"
	"slices"

	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/prim"
	"github.com/csbo/csbo/internal/layout"
)

func (m *Model) importRequirements(y layout.Layout) (err error) {
	if m.r, m.Requirements, err = m.importRelations("Require", "requirement", m.problem.Require, y); m.r == nil {
		return err
	}
	if i := slices.IndexFunc(m.Requirements, func(r Constraint) bool { return r.Price != "" }); i >= 0 {
		return fmt.Errorf("%s is Priced, which only a constraint in SubjectTo can be: its multiplier is in the result", m.Requirements[i].Name)
	}
	m.R, err = flatLayout("r", m.r.root.Size())
	return err
}

// R is the elements of all the requirements at y.
func R(y *Vector) *Vector {
	return &Vector{build: func(s *scope) []*ir.Node { return []*ir.Node{s.r.at(s.data.at(s.vector(y)))} }}
}

// Terms adds up the sizes of the terms of each element, which are its scale even where they cancel.
func Terms(v *Vector) *Vector {
	return &Vector{build: func(s *scope) []*ir.Node { return []*ir.Node{terms(s.vector(v)[0], map[*ir.Node]*ir.Node{})} }}
}

func terms(n *ir.Node, known map[*ir.Node]*ir.Node) *ir.Node {
	if known[n] != nil {
		return known[n]
	}
	if !n.Is(prim.Add, prim.Sub, prim.Neg, prim.Sum, prim.Reshape, prim.Broadcast, prim.Concat) {
		known[n] = ir.Build.Do(prim.Abs, n)
		return known[n]
	}
	args := make([]*ir.Node, len(n.Args))
	for i, arg := range n.Args {
		args[i] = terms(arg, known)
	}
	switch {
	case n.Is(prim.Neg):
		known[n] = args[0]
	case n.Is(prim.Sub):
		known[n] = ir.Build.Do(prim.Add, args...)
	default:
		known[n] = ir.Build.Apply(n.Op, args...)
	}
	return known[n]
}

// LikeR declares a number for each element of the requirements, in each lane.
func (p *Program) LikeR(name string) *Vector { return p.vector(variable{name: name, layout: &p.R}) }

// Violation is the most by which the levels break the requirements that hold on average, or else the others.
func (m *Model) Violation(levels []float64, onAverage bool) (worst float64) {
	for _, r := range m.Requirements {
		for _, level := range levels[:r.Shape.Size()] {
			if r.Equality {
				level = math.Abs(level)
			}
			if r.OnAverage == onAverage {
				worst = max(worst, level)
			}
		}
		levels = levels[r.Shape.Size():]
	}
	return worst
}
