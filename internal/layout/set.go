package layout

import (
	"fmt"
	"slices"

	"github.com/csbo/csbo/internal/protect"
	"github.com/csbo/csbo/model"
)

// Set is where the variables of x or of y must stay: each within its own projection.
type Set struct {
	Role string
	Vars []model.Var
}

// Binds reports whether any variable has a projection.
func (s Set) Binds() bool {
	return slices.ContainsFunc(s.Vars, func(v model.Var) bool { return v.Within != nil })
}

// Project works in place, on values in the order of their declaration.
func (s Set) Project(values model.Values) error {
	for i, v := range s.Vars {
		if v.Within == nil {
			continue
		}
		if err := project(v.Within, values[i]); err != nil {
			return fmt.Errorf("projecting %s %q: %w", s.Role, v.Name, err)
		}
	}
	return nil
}

func project(projection model.Projection, t model.Tensor) (err error) {
	defer protect.Recover(&err)
	return projection(t)
}
