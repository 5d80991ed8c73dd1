package program

import (
	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/jacobi"
	"github.com/csbo/csbo/internal/compiler/proof"
)

// HasDiagonal reports whether [Diagonal] can be built, and g is convex, so that it is not negative.
func (m *Model) HasDiagonal() bool {
	sample, t := m.declared.tidied(), m.tidied() // as for [Model.StronglyConvex]
	return !m.options.Tape && proof.Convex(sample.g, sample.y) && jacobi.Diagonal(t.g, t.y, 1) != nil
}

// Diagonal is that of ∇²_yy g, as [jacobi.Diagonal] finds it. It costs about one gradient.
func Diagonal(y *Vector, share float64) *Vector {
	return &Vector{build: func(s *scope) []*ir.Node {
		s.work.Add(Work{GradYG: 1})
		at := s.data.at(s.vector(y))
		return jacobi.Diagonal(s.options.Skip.Tidy(s.g.at(at)), at.y, share)
	}}
}
