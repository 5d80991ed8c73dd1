package program

import (
	"fmt"
	"slices"

	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/internal/compiler/proof"
	"github.com/csbo/csbo/internal/relation"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/ops"
)

// HasEdge reports whether x can make the lower level infeasible, for all that the graph shows.
func (m *Model) HasEdge() bool {
	return slices.ContainsFunc(m.Constraints, func(c Constraint) bool { return c.HoldsX })
}

// FlatEdge reports whether the constraints are affine in x and y together, so that the x with a feasible y are a convex set.
func (m *Model) FlatEdge() bool {
	p := m.point()
	return proof.Affine(m.options.Skip.Tidy(m.c.at(p)), slices.Concat(p.x, p.y))
}

// Elastic returns the model, with no η, whose F is the least ½‖t‖² such that some y has c ≤ t, or c = t. It is 0 where the lower level is feasible.
func (m *Model) Elastic() (*Model, error) {
	violation := func(i int) string { return fmt.Sprintf("(violation %d)", i) }
	squares := func(y model.Inputs, names []string) *gorgonia.Node {
		var sums []*gorgonia.Node
		for _, name := range names {
			sums = append(sums, ops.Sum(ops.Square(y.Get(name))))
		}
		return ops.Scale(0.5, ops.Add(ops.Scalar(0), sums[0], sums[1:]...))
	}
	problem, p := model.Problem{X: m.problem.X, Y: slices.Clone(m.problem.Y)}, m.point()
	var violations, unconstrained []string
	for i, c := range m.Constraints {
		violations = append(violations, violation(i))
		problem.Y = append(problem.Y, model.Var{Name: violation(i), Shape: []int(c.Shape)})
	}
	constrained := m.constrained(p)
	for i, y := range p.y {
		if !constrained[y] {
			unconstrained = append(unconstrained, m.Y.Fields[i].Name)
		}
	}
	problem.F = func(_, y, _, _ model.Inputs) *gorgonia.Node { return squares(y, violations) }
	problem.G = func(_, y, _, _ model.Inputs) *gorgonia.Node {
		return squares(y, slices.Concat(violations, unconstrained))
	}
	problem.SubjectTo = func(x, y, xi model.Inputs) (relaxed []model.Constraint) {
		for i, constraint := range m.problem.SubjectTo(x, y, xi) {
			c := relation.Relation(constraint).Parts()
			relaxed = append(relaxed, model.Constraint(relation.New(relation.Parts{Maker: c.Maker, Equality: c.Equality, Residual: ops.Sub(c.Residual, y.Get(violation(i)))})))
		}
		return relaxed
	}
	return NewModel(problem, model.Schema{Xi: m.Xi.Fields}, Options{})
}
