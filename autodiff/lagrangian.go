package autodiff

import (
	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/model"
)

// Graph is the Lagrangian as gorgonia nodes, to run on a machine of one's own.
// Do not call gorgonia.Grad on it: a second call on one graph gives wrong numbers.
type Graph struct {
	Graph *gorgonia.ExprGraph
	// X, Y, Z, Eta, Xi and Lambda are the inputs. Set each with gorgonia.Let.
	X, Y, Z, Eta, Xi map[string]*gorgonia.Node
	// L is the Lagrangian.
	Lambda, L *gorgonia.Node
	// GradX and GradZ are ∇_x L and ∇_z L, by variable.
	GradX, GradZ map[string]*gorgonia.Node
}

// Lagrangian builds L and gorgonia's own gradients of it on a fresh graph. It
// refuses the ops that the [Tape] refuses.
func Lagrangian(problem model.Problem, schema model.Schema) (Graph, error) {
	m, err := Tape.model(problem, schema)
	if err != nil {
		return Graph{}, err
	}
	graph, err := m.LagrangianGraph()
	return Graph(graph), err
}
