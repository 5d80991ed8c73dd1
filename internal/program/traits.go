package program

import (
	"slices"

	"github.com/csbo/csbo/internal/compiler/ir"
)

// Kinked reports whether g's gradient may jump as y moves.
func (m *Model) Kinked() bool {
	p := m.point()
	moves := map[*ir.Node]bool{}
	for _, n := range ir.Sort(m.g.at(p)) {
		moves[n] = slices.Contains(p.y, n) || slices.ContainsFunc(n.Args, func(arg *ir.Node) bool { return moves[arg] })
		if moves[n] && (n.Form == ir.Foreign || n.Form == ir.Primitive && !n.Op.Kind.Smooth()) {
			return true
		}
	}
	return false
}
