package engine

import (
	"fmt"
	"slices"

	"github.com/csbo/csbo/internal/compiler/importer"
	"github.com/csbo/csbo/model"
)

// Constraint projects the tensors of x or of y, in the order of their declaration.
type Constraint struct {
	role string
	vars []model.Var
}

// ConstraintX is the problem's constraint on x.
func (m *Model) ConstraintX() Constraint { return Constraint{"x", m.problem.X} }

// ConstraintY is the problem's constraint on y.
func (m *Model) ConstraintY() Constraint { return Constraint{"y", m.problem.Y} }

// Binds reports whether any tensor has a projection.
func (c Constraint) Binds() bool {
	return slices.ContainsFunc(c.vars, func(v model.Var) bool { return v.Within != nil })
}

// Project works in place.
func (c Constraint) Project(values model.Values) error {
	for i, v := range c.vars {
		if v.Within == nil {
			continue
		}
		if err := project(v.Within, values[i]); err != nil {
			return fmt.Errorf("projecting %s %q: %w", c.role, v.Name, err)
		}
	}
	return nil
}

func project(projection model.Projection, t model.Tensor) (err error) {
	defer importer.Recover(&err)
	return projection(t)
}
