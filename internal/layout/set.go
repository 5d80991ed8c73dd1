package layout

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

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

// Stationarity is the length of the projected gradient, ‖x − project(x − gradient)‖. It is NaN if the projection fails.
func (s Set) Stationarity(l Layout, x, gradient []float64) float64 {
	if !s.Binds() {
		return floats.Norm(gradient, 2)
	}
	moved := floats.SubTo(l.New(), x, gradient)
	free, view := slices.Clone(moved), l.View(moved)
	if s.Project(view) != nil || l.Pack(moved, view) != nil {
		return math.NaN()
	}
	floats.Sub(free, moved) // x − moved would lose a gradient that is small beside x.
	floats.Add(free, gradient)
	return floats.Norm(free, 2)
}
