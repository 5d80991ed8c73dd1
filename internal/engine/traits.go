package engine

import (
	"slices"

	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/prim"
	"github.com/csbo/csbo/model"
)

// Kinked reports whether g's gradient may jump as y moves.
func (m *Model) Kinked() bool {
	p := m.point()
	moves := map[*ir.Node]bool{}
	for _, n := range ir.Sort(m.g.at(p)) {
		moves[n] = slices.Contains(p.y, n) || slices.ContainsFunc(n.Args, func(arg *ir.Node) bool { return moves[arg] })
		if moves[n] && (n.Form == ir.Foreign || n.Is(prim.Abs, prim.Sign, prim.Ceil, prim.Floor, prim.NormRoot, prim.ReLU,
			prim.Maximum, prim.Minimum, prim.Less, prim.LessEq, prim.Equal, prim.Mask, prim.Max)) {
			return true
		}
	}
	return false
}

// HasSeveralContexts reports whether a source lists several contexts, or draws several ξ.
func (m *Model) HasSeveralContexts(source model.Source) (several bool, err error) {
	if finite, ok := source.(model.Finite); ok {
		err = Protect(func() error { several = len(finite.Weights()) > 1; return nil })
		return several, err
	}
	const draws = 16
	xi := m.Xi.New()
	var first []float64
	drawer := NewDrawer(source, m.Signature, m.Xi.View(xi), nil)
	for i := 0; i < draws && err == nil && !several; i++ {
		drawer.Seek(0, ForChecks, 0, i)
		if err = drawer.DrawContext(); i == 0 {
			first = slices.Clone(xi)
		}
		several = !slices.Equal(xi, first)
	}
	return several, err
}

// Transposed reports whether the compiler stores tensor i of the chains transposed.
func (l *Loop) Transposed(i int) bool {
	return slices.ContainsFunc(ir.Sort(l.program.Roots()...), func(n *ir.Node) bool { return n.Transposed && n.Group == l.Y.Fields[i].Name })
}
