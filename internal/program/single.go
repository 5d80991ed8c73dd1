package program

import (
	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/ops"
)

// withLowerLevel gives a problem that has no y and no g one that is solved where it starts, so that every method can run it.
func withLowerLevel(problem model.Problem) model.Problem {
	if len(problem.Y) > 0 || problem.G != nil || problem.SubjectTo != nil {
		return problem
	}
	const name = "(none)"
	problem.Y = []model.Var{{Name: name}}
	problem.G = func(_, y, _, _ model.Inputs) *gorgonia.Node { return ops.Square(y.Get(name)) }
	return problem
}
