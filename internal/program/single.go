package program

import (
	"fmt"

	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/ops"
)

// standIn names the y that a problem with none is given.
const standIn = "(none)"

// withLowerLevel gives a problem that has no y and no g one that is solved where it starts, so that every method can run it.
func withLowerLevel(problem model.Problem) model.Problem {
	if len(problem.Y) > 0 || problem.G != nil || problem.SubjectTo != nil {
		return problem
	}
	problem.Y = []model.Var{{Name: standIn}}
	problem.G = func(_, y, _, _ model.Inputs) *gorgonia.Node { return ops.Square(y.Get(standIn)) }
	if f := problem.F; f != nil {
		problem.F = func(x, _, eta, xi model.Inputs) *gorgonia.Node { return f(x, model.NewInputs("y", nil), eta, xi) }
	}
	if require := problem.Require; require != nil {
		problem.Require = func(x, _, xi model.Inputs) []model.Constraint { return require(x, model.NewInputs("y", nil), xi) }
	}
	return problem
}

// HasY is false if the model's y and g are stand-ins, which users must not be shown.
func (m *Model) HasY() bool { return m.problem.Y[0].Name != standIn }

// ShowY names the tensors of a y for users, who see none of a stand-in.
func (m *Model) ShowY(y []float64) model.Values {
	if !m.HasY() {
		return nil
	}
	return m.Y.View(y)
}

// PackY sets y from a user's values. The role, such as "z", appears in errors.
func (m *Model) PackY(role string, y []float64, values model.Values) error {
	if m.HasY() {
		l := m.Y
		l.Role = role
		return l.Pack(y, values)
	}
	if len(values) > 0 {
		return fmt.Errorf("%s has the tensor %q, but the problem has no Y: leave it out", role, values[0].Name)
	}
	return nil
}
