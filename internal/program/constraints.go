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

// Constraint describes one entry of a problem's SubjectTo or Require, as c(x, y; ξ) ≤ 0 or = 0.
type Constraint struct {
	// Name is as in "constraint 1 (AtMost)", counted from 0. Price names its multiplier, unless it is empty.
	Name, Price                 string
	Shape                       prim.Shape
	Equality, Affine, OnAverage bool
	// HoldsX, HoldsY and HoldsXi say what it depends on. A price counts as a part of y.
	HoldsX, HoldsY, HoldsXi bool
}

// importRelations makes one function of a list of constraints, whose value is their elements end to end. It is nil if there are none.
func (m *Model) importRelations(field, noun string, list func(x, y, xi model.Inputs) []model.Constraint, y layout.Layout) (f *function, all []Constraint, err error) {
	if list == nil {
		return nil, nil, nil
	}
	signature := layout.Signature{X: m.X, Y: y, Xi: m.Xi}
	f, err = importFunction(field, func(x, y, _, xi model.Inputs) *gorgonia.Node {
		flat := []*gorgonia.Node{ops.Reshape(x.Get(m.X.Fields[0].Name), -1)} // It keeps the rest from being folded.
		all = nil
		for i, constraint := range list(x, y, xi) {
			c := relation.Relation(constraint).Parts()
			if c.Residual == nil {
				panic(fmt.Errorf("%s %d is empty: make it with model.Equal, AtMost or AtLeast", noun, i))
			}
			if c.Priced && c.Price == "" {
				panic(fmt.Errorf("the price of %s %d needs a name", noun, i))
			}
			all = append(all, Constraint{Name: fmt.Sprintf("%s %d (%s)", noun, i, c.Maker), Price: c.Price,
				Shape: prim.Shape(c.Residual.Shape().Clone()), Equality: c.Equality, OnAverage: c.OnAverage})
			flat = append(flat, ops.Reshape(c.Residual, -1))
		}
		return ops.Concat(0, flat...)
	}, signature)
	if err != nil || len(all) == 0 {
		return nil, nil, err
	}
	if !f.root.Is(prim.Concat) || len(f.root.Args) != 1+len(all) {
		return nil, nil, errors.New("internal error: the constraints were not imported one by one")
	}
	f.root = ir.Build.Along(prim.Concat, 0, f.root.Args[1:]...)
	p := newPoint(signature)
	for i, residual := range f.at(p).Args {
		residual, c := m.options.Skip.Tidy(residual), &all[i]
		c.Affine = proof.Affine(residual, p.y)
		c.HoldsX, c.HoldsY, c.HoldsXi = ir.Influenced(residual, p.x...)[residual], ir.Influenced(residual, p.y...)[residual], ir.Dependents(residual, p.xi...)[residual]
		if !c.HoldsX && !c.HoldsY {
			return nil, nil, fmt.Errorf("%s holds neither x nor y: leave limits on ξ to the source", c.Name)
		}
	}
	return f, all, nil
}

func (m *Model) importConstraints() (err error) {
	if m.c, m.Constraints, err = m.importRelations("SubjectTo", "constraint", m.problem.SubjectTo, m.Y); m.c == nil {
		return err
	}
	p := m.point()
	for i, residual := range m.c.at(p).Args {
		switch c := m.Constraints[i]; {
		case c.OnAverage:
			return fmt.Errorf("%s is OnAverage, but each context's y is chosen alone: put it in Require", c.Name)
		case c.Equality && !c.HoldsY:
			return fmt.Errorf("%s does not hold y, so almost no x would have a feasible one: put it in Require", c.Name)
		case c.Equality && !c.Affine:
			return fmt.Errorf("%s is not affine in y, so the lower level would not be convex: use AtMost or AtLeast, or write y another way", c.Name)
		case !c.Affine && proof.Concave(m.options.Skip.Tidy(residual), p.y):
			return fmt.Errorf("%s is not convex in y: the smaller side must be convex and the greater concave, so look whether they are swapped", c.Name)
		}
	}
	m.C, err = flatLayout("c", m.c.root.Size())
	return err
}

func flatLayout(role string, size int) (layout.Layout, error) {
	return layout.New(role, []model.Field{{Name: "all", Shape: []int{size}}})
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

// Split names the parts of a vector with a number for each element of some constraints.
func Split(constraints []Constraint, flat []float64) (all model.Values) {
	for _, c := range constraints {
		size := c.Shape.Size()
		all, flat = append(all, model.Tensor{Name: c.Name, Shape: append([]int{}, c.Shape...), Data: flat[:size:size]}), flat[size:]
	}
	return all
}
