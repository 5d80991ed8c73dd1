package autodiff

import (
	"errors"

	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/internal/compiler/gop"
	"github.com/csbo/csbo/internal/compiler/prim"
	"github.com/csbo/csbo/internal/program"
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
	if !m.HasY() {
		return Graph{}, errors.New("the problem has no Y, so its Lagrangian is just f: call F on a graph of your own, with model.NewInputs")
	}
	e, err := m.Export("lambda", func(f, g program.Call, lambda *gorgonia.Node) *gorgonia.Node {
		onGraph := Objectives[bool, node]{F: func(atZ bool) node { return node{f(atZ)} }, G: func(atZ bool) node { return node{g(atZ)} }}
		return onGraph.L(true, false, node{lambda}).Node
	})
	if err != nil {
		return Graph{}, err
	}
	return Graph{Graph: e.Graph, X: e.X, Y: e.Y, Z: e.Z, Eta: e.Eta, Xi: e.Xi, Lambda: e.Number, L: e.Cost, GradX: e.GradX, GradZ: e.GradZ}, nil
}

// node is [Arithmetic] on a gorgonia graph.
type node struct{ *gorgonia.Node }

func (a node) Plus(b node) node      { return node{gop.Nodes.Do(prim.Add, a.Node, b.Node)} }
func (a node) Minus(b node) node     { return node{gop.Nodes.Do(prim.Sub, a.Node, b.Node)} }
func (a node) Times(b node) node     { return node{gop.Nodes.Do(prim.Mul, a.Node, b.Node)} }
func (a node) Scaled(c float64) node { return node{gop.Nodes.Scale(c, a.Node)} }
