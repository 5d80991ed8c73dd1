package program

import (
	"slices"
	"sync"

	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/passes"
	"github.com/csbo/csbo/internal/compiler/prim"
	"github.com/csbo/csbo/internal/compiler/proof"
	"github.com/csbo/csbo/internal/layout"
	"github.com/csbo/csbo/model"
)

// What follows is proved on the graph, and holds for every x, η and ξ.

// tidied is a model's functions at one point, simplified and with their common parts shared. Those that it lacks are nil.
type tidied struct {
	point
	f, g, c *ir.Node
	// These proofs are asked for often.
	kinks     func() proof.Kinks
	quadratic func() bool
}

func (m *Model) tidied() *tidied { return m.Queries.tidied() }

func (m *Model) newTidied() *tidied {
	t := &tidied{point: m.point()}
	var nodes []*ir.Node
	var places []**ir.Node
	for i, f := range []*function{m.f, m.g, m.c} {
		if f != nil {
			nodes, places = append(nodes, f.at(t.point)), append(places, []**ir.Node{&t.f, &t.g, &t.c}[i])
		}
	}
	for i, n := range m.options.Skip.TidyAll(nodes...) {
		*places[i] = n
	}
	t.kinks, t.quadratic = sync.OnceValue(t.findKinks), sync.OnceValue(func() bool { return proof.Quadratic(t.g, t.y) })
	return t
}

// Kinks says where g or a constraint is not smooth in y.
func (m *Model) Kinks() proof.Kinks { return m.tidied().kinks() }

func (t *tidied) findKinks() proof.Kinks {
	all := t.g
	if t.c != nil {
		all = ir.Build.Do(prim.Add, all, t.c)
	}
	return proof.FindKinks(all, t.y)
}

// StronglyConvex reports whether g is so in y. That is proved for one sample, since
// the graph does not know that the weights of stacked rows are positive.
func (m *Model) StronglyConvex() bool {
	t := m.declared.tidied()
	return proof.StronglyConvex(t.g, t.y)
}

// Quadratic reports whether g is a polynomial in y, of a degree up to 2.
func (m *Model) Quadratic() bool { return m.tidied().quadratic() }

// QuadraticInData reports whether f and g are such polynomials in the numbered tensors of η.
func (m *Model) QuadraticInData(tensors []int) bool {
	t := m.tidied()
	var data []*ir.Node
	for _, i := range tensors {
		data = append(data, t.eta[i])
	}
	return proof.Quadratic(t.g, data) && (t.f == nil || proof.Quadratic(t.f, data))
}

// ZeroSum reports whether f + g is free of y, as in a min–max problem, and the requirements are too.
func (m *Model) ZeroSum() bool {
	t := m.tidied()
	return !slices.ContainsFunc(m.Requirements, func(r Constraint) bool { return r.HoldsY }) &&
		proof.Cancels(ir.Build.Do(prim.Add, t.f, t.g), t.y)
}

// Linear reports whether the lower level is a linear programme.
func (m *Model) Linear() bool {
	t, within := m.tidied(), m.SetY()
	return m.HasY() && !within.Has(layout.Ball) && !within.Has(layout.Unknown) &&
		!slices.ContainsFunc(m.Constraints, func(c Constraint) bool { return !c.Affine }) && proof.Affine(t.g, t.y)
}

// SetsLinearCosts reports whether the lower level is a linear programme whose costs x sets. y* then moves in jumps.
func (m *Model) SetsLinearCosts() bool {
	if !m.Linear() {
		return false
	}
	t := m.tidied()
	costs, err := ir.Gradients(t.g, t.y)
	return err == nil && slices.ContainsFunc(costs, func(cost *ir.Node) bool {
		cost = m.options.Skip.Tidy(cost)
		return ir.Influenced(cost, t.x...)[cost]
	})
}

// HasSecondOrder reports whether g and the constraints have second derivatives that are known to be right.
// The tape's are not, and the SymDiff of a user's op promises only first ones.
func (m *Model) HasSecondOrder() bool { return !m.options.Tape && !m.hasForeignLower() }

func (m *Model) hasForeignLower() bool {
	t := m.tidied()
	return hasForeign(t.g, t.point) || t.c != nil && hasForeign(t.c, t.point)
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
	t := m.tidied()
	both := ir.Build.Do(prim.Add, t.f, t.g)
	ofX, ofData := ir.Dependents(both, t.x...), ir.Dependents(both, slices.Concat(t.eta, t.xi)...)
	return slices.ContainsFunc(ir.Sort(both), func(n *ir.Node) bool { return n.Is(prim.Gather) && ofX[n.Args[0]] && ofData[n.Args[1]] })
}

// Reads marks the tensors of η that f and that g read.
func (m *Model) Reads() (byF, byG []bool) {
	reads := func(f *function) []bool {
		read := make([]bool, len(m.Eta.Fields))
		if f != nil {
			nodes := ir.Sort(f.root)
			for i := range read {
				name := slot(m.Eta, "eta", i)
				read[i] = slices.ContainsFunc(nodes, func(n *ir.Node) bool { return n.Slot == name })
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
