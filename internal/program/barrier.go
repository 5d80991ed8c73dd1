package program

import (
	"errors"
	"slices"

	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/prim"
)

// keepDefinite makes a barrier of each LogDet of a symmetric matrix that x or y moves, as in convex optimisation
// (Boyd and Vandenberghe, 2004, §3.1.5). A long step could otherwise cross the singular matrices and land
// where two eigenvalues are negative. A matrix that starts there is left alone.
func (m *Model) keepDefinite(f *function) {
	if !slices.ContainsFunc(ir.Sort(f.root), func(n *ir.Node) bool { return n.Is(prim.LogDet) }) {
		return
	}
	p, changed := m.point(), false
	root := f.at(p)
	moves := ir.Dependents(root, slices.Concat(p.x, p.y)...)
	root = ir.Memoize(func(self ir.Mapping, n *ir.Node) *ir.Node {
		rewritten := self.Under(n)
		if !n.Is(prim.LogDet) || !moves[n] || errors.Is(m.errorAtStart(ir.Build.Do(prim.Definite, n.Args...)), prim.ErrNotDefinite) {
			return rewritten
		}
		changed = true
		return rewritten.With(ir.Build.Do(prim.Definite, rewritten.Args...), rewritten.Args[1])
	})(root)
	if changed {
		f.root, f.build = root, nil
	}
}

// errorAtStart computes a node where x and y are declared to start, on data that is all zeros.
func (m *Model) errorAtStart(n *ir.Node) error {
	x, err := m.InitialX(0)
	if err != nil {
		return err
	}
	p := m.point()
	at := (&function{signature: m.Signature, root: n}).at(p.at(m.start(p)))
	_, err = ir.Evaluate(at, func(input *ir.Node) []float64 {
		if i := slices.Index(p.x, input); i >= 0 {
			return m.X.View(x)[i].Data
		}
		return make([]float64, input.Size())
	})
	return err
}

// LowerHasDomain reports whether g has an op that can fail with [prim.ErrDomain].
func (m *Model) LowerHasDomain() bool {
	return slices.ContainsFunc(ir.Sort(m.g.root), func(n *ir.Node) bool { return n.Is(prim.Solve, prim.LogDet, prim.Cholesky) })
}
