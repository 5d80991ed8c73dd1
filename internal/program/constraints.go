package program

import (
	"errors"
	"fmt"

	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/prim"
	"github.com/csbo/csbo/internal/compiler/proof"
	"github.com/csbo/csbo/internal/layout"
	"github.com/csbo/csbo/internal/relation"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/ops"
)

// Constraint describes one entry of a problem's SubjectTo, as c(x, y; ξ) ≤ 0 or = 0.
type Constraint struct {
	// Name is as in "constraint 1 (AtMost)", counted from 0.
	Name             string
	Shape            prim.Shape
	Equality, Affine bool
}

// importConstraints makes one function of all the constraints, whose value is their elements end to end.
func (m *Model) importConstraints() (err error) {
	if m.problem.SubjectTo == nil {
		return nil
	}
	c, err := importFunction("SubjectTo", func(x, y, _, xi model.Inputs) *gorgonia.Node {
		flat := []*gorgonia.Node{ops.Reshape(y.Get(m.Y.Fields[0].Name), -1)} // It keeps the rest from being folded.
		m.Constraints = nil
		for i, constraint := range m.problem.SubjectTo(x, y, xi) {
			name, residual, equality := relation.Relation(constraint).Parts()
			if residual == nil {
				panic(fmt.Errorf("constraint %d is empty: make it with model.Equal, AtMost or AtLeast", i))
			}
			m.Constraints = append(m.Constraints, Constraint{Name: fmt.Sprintf("constraint %d (%s)", i, name), Shape: prim.Shape(residual.Shape().Clone()), Equality: equality})
			flat = append(flat, ops.Reshape(residual, -1))
		}
		return ops.Concat(0, flat...)
	}, layout.Signature{X: m.X, Y: m.Y, Xi: m.Xi})
	if err != nil || len(m.Constraints) == 0 {
		return err
	}
	if !c.root.Is(prim.Concat) || len(c.root.Args) != 1+len(m.Constraints) {
		return errors.New("internal error: the constraints were not imported one by one")
	}
	c.root = ir.Build.Along(prim.Concat, 0, c.root.Args[1:]...)
	p := m.point()
	for i, residual := range c.at(p).Args {
		residual, constraint := m.options.Skip.Tidy(residual), &m.Constraints[i]
		constraint.Affine = proof.Affine(residual, p.y)
		if !ir.Influenced(residual, p.y...)[residual] {
			return fmt.Errorf("%s does not hold y: limit x with Within, and leave limits on ξ to the source", constraint.Name)
		}
		if constraint.Equality && !constraint.Affine {
			return fmt.Errorf("%s is not affine in y, so the lower level would not be convex: use AtMost or AtLeast, or write y another way", constraint.Name)
		}
		if !constraint.Affine && proof.Concave(residual, p.y) {
			return fmt.Errorf("%s is not convex in y: the smaller side must be convex and the greater concave, so look whether they are swapped", constraint.Name)
		}
	}
	m.c = c
	m.C, err = layout.New("c", []model.Field{{Name: "all", Shape: []int{c.root.Size()}}})
	return err
}

// constrained holds the inputs of the point that some constraint depends on.
func (m *Model) constrained(p point) map[*ir.Node]bool {
	if m.c == nil {
		return nil
	}
	return ir.Influencing(m.c.at(p))
}

// C is the elements of all the constraints at y. The compiled engine computes them on the tape too.
func C(y *Vector) *Vector {
	return &Vector{build: func(s *scope) []*ir.Node { return []*ir.Node{s.c.at(s.data.at(s.vector(y)))} }}
}

// LikeC declares a number for each element of the constraints, in each lane.
func (p *Program) LikeC(name string) *Vector { return p.vector(variable{name: name, layout: &p.C}) }
