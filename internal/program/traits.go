package program

import (
	"slices"

	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/passes"
	"github.com/csbo/csbo/internal/compiler/prim"
	"github.com/csbo/csbo/internal/compiler/proof"
	"github.com/csbo/csbo/internal/layout"
	"github.com/csbo/csbo/model"
)

// What follows is proved on the graph, and holds for every x, η and ξ.

// Kinks says where g or a constraint is not smooth in y.
func (m *Model) Kinks() proof.Kinks {
	p := m.point()
	all := m.g.at(p)
	if m.c != nil {
		all = ir.Build.Do(prim.Add, all, m.c.at(p))
	}
	return proof.FindKinks(m.options.Skip.Tidy(all), p.y)
}

// StronglyConvex reports whether g is so in y.
func (m *Model) StronglyConvex() bool {
	p := m.point()
	return proof.StronglyConvex(m.options.Skip.Tidy(m.g.at(p)), p.y)
}

// ZeroSum reports whether f + g is free of y, as in a min–max problem, and the requirements are too.
func (m *Model) ZeroSum() bool {
	p := m.point()
	return !slices.ContainsFunc(m.Requirements, func(r Constraint) bool { return r.HoldsY }) &&
		proof.Cancels(m.options.Skip.Tidy(ir.Build.Do(prim.Add, m.f.at(p), m.g.at(p))), p.y)
}

// Linear reports whether the lower level is a linear programme.
func (m *Model) Linear() bool {
	p, within := m.point(), m.SetY()
	return m.HasY() && !within.Has(layout.Ball) && !within.Has(layout.Unknown) &&
		!slices.ContainsFunc(m.Constraints, func(c Constraint) bool { return !c.Affine }) && proof.Affine(m.options.Skip.Tidy(m.g.at(p)), p.y)
}

// SetsLinearCosts reports whether the lower level is a linear programme whose costs x sets. y* then moves in jumps.
func (m *Model) SetsLinearCosts() bool {
	if !m.Linear() {
		return false
	}
	p := m.point()
	costs, err := ir.Gradients(m.options.Skip.Tidy(m.g.at(p)), p.y)
	return err == nil && slices.ContainsFunc(costs, func(cost *ir.Node) bool {
		cost = m.options.Skip.Tidy(cost)
		return ir.Influenced(cost, p.x...)[cost]
	})
}

// HasSecondOrder reports whether g and the constraints have second derivatives that are known to be right.
// The tape's are not, and the SymDiff of a user's op promises only first ones.
func (m *Model) HasSecondOrder() bool { return !m.options.Tape && !m.hasForeignLower() }

func (m *Model) hasForeignLower() bool {
	p := m.point()
	for _, f := range []*function{m.g, m.c} {
		if f != nil && hasForeign(f.at(p), p) {
			return true
		}
	}
	return false
}

func hasForeign(root *ir.Node, p point) bool {
	for n := range ir.Influenced(root, slices.Concat(p.x, p.y)...) {
		if n.Form == ir.Foreign {
			return true
		}
	}
	return false
}

// HasDomain reports whether some op may fail with [prim.ErrDomain].
func (m *Model) HasDomain() bool {
	return slices.ContainsFunc(m.functions(), func(f *function) bool {
		return slices.ContainsFunc(ir.Sort(f.root), func(n *ir.Node) bool { return n.Is(prim.LU, prim.Cholesky) })
	})
}

// SampleNumbers adds up the sizes of all the values in f and g that depend on η.
func (m *Model) SampleNumbers() (numbers int) {
	p := m.point()
	for _, f := range m.objectives() {
		root := f.at(p)
		if !m.options.Tape { // The tape makes sparse rows dense.
			root = passes.Compressed(root)
		}
		for n := range ir.Dependents(root, p.eta...) {
			if n.Form != ir.Input && !n.Is(prim.Reshape) {
				numbers += n.Size()
			}
		}
	}
	return numbers
}

// IndexesX reports whether the data picks elements of x, as with a weight for each row or for each context.
func (m *Model) IndexesX() bool {
	p := m.point()
	both := ir.Build.Do(prim.Add, m.f.at(p), m.g.at(p))
	ofX, ofData := ir.Dependents(both, p.x...), ir.Dependents(both, slices.Concat(p.eta, p.xi)...)
	return slices.ContainsFunc(ir.Sort(both), func(n *ir.Node) bool { return n.Is(prim.Gather) && ofX[n.Args[0]] && ofData[n.Args[1]] })
}

// Reads marks the tensors of η that f and that g read.
func (m *Model) Reads() (byF, byG []bool) {
	reads := func(f *function) []bool {
		read := make([]bool, len(m.Eta.Fields))
		if f != nil {
			p := m.point()
			nodes := ir.Sort(f.at(p))
			for i, input := range p.eta {
				read[i] = slices.Contains(nodes, input)
			}
		}
		return read
	}
	return reads(m.f), reads(m.g)
}

// HasSparseRows reports whether η has a sparse tensor, each of whose rows sees only a few features.
func (m *Model) HasSparseRows() bool {
	return slices.ContainsFunc(m.Eta.Fields, func(field model.Field) bool { return field.Sparse != nil })
}
