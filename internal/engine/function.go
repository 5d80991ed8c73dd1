package engine

import (
	"errors"
	"fmt"

	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/internal/compiler/importer"
	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/model"
)

// Signature holds the layouts of a function's arguments.
type Signature struct{ X, Y, Eta, Xi Layout }

// NewSignature checks the four sets of fields.
func NewSignature(x, y, eta, xi []model.Field) (Signature, error) {
	var s Signature
	var errs [4]error
	s.X, errs[0] = NewLayout("x", x)
	s.Y, errs[1] = NewLayout("y", y)
	s.Eta, errs[2] = NewLayout("eta", eta)
	s.Xi, errs[3] = NewLayout("xi", xi)
	return s, errors.Join(errs[:]...)
}

// point is one IR node for each tensor of a signature.
type point struct{ x, y, eta, xi []*ir.Node }

// point makes fresh inputs in the slots x, y, eta and xi.
func (s Signature) point() point {
	return point{s.X.inputs("x", ir.Outer, false), nil, nil, s.Xi.inputs("xi", ir.Context, true)}.again(s)
}

// again keeps x and ξ, and makes the fresh y and η that another entry needs.
func (p point) again(s Signature) point {
	p.y, p.eta = s.Y.inputs("y", ir.Inner, true), s.Eta.inputs("eta", ir.Inner, true)
	return p
}

// at replaces y.
func (p point) at(y []*ir.Node) point {
	p.y = y
	return p
}

// function is a user's function, imported.
type function struct {
	name      string
	build     model.Func
	signature Signature
	root      *ir.Node
	tapeFault error
}

func importFunction(name string, build model.Func, s Signature) (*function, error) {
	if build == nil {
		return nil, fmt.Errorf("%s is nil", name)
	}
	f := &function{name: name, build: build, signature: s}
	imported, err := importer.Import(func(g *importer.Graph) *gorgonia.Node {
		return graph{g, map[*ir.Node]*gorgonia.Node{}}.call(f, s.point())
	})
	if err != nil {
		return nil, fmt.Errorf("building %s: %w", name, err)
	}
	f.root, f.tapeFault = imported.Root, imported.TapeFault
	return f, nil
}

// at instantiates the function.
func (f *function) at(p point) *ir.Node {
	s, inputs := f.signature, map[string]*ir.Node{}
	for l, nodes := range map[*Layout][]*ir.Node{&s.X: p.x, &s.Y: p.y, &s.Eta: p.eta, &s.Xi: p.xi} {
		for i := range l.Fields {
			inputs[l.slot(l.Role, i)] = nodes[i]
		}
	}
	return ir.Substitute(inputs)(f.root)
}

// graph is a gorgonia graph with one input for each IR input that a call has used.
type graph struct {
	*importer.Graph
	nodes map[*ir.Node]*gorgonia.Node
}

func newGraph() graph { return graph{importer.NewGraph(), map[*ir.Node]*gorgonia.Node{}} }

func (g graph) node(input *ir.Node) *gorgonia.Node {
	if g.nodes[input] == nil {
		g.nodes[input] = g.Input(input)
	}
	return g.nodes[input]
}

func (g graph) named(l Layout, inputs []*ir.Node) map[string]*gorgonia.Node {
	nodes := map[string]*gorgonia.Node{}
	for i, field := range l.Fields {
		nodes[field.Name] = g.node(inputs[i])
	}
	return nodes
}

func (g graph) call(f *function, p point) *gorgonia.Node {
	in := func(l Layout, inputs []*ir.Node) model.Inputs { return model.NewInputs(l.Role, g.named(l, inputs)) }
	s := f.signature
	return f.build(in(s.X, p.x), in(s.Y, p.y), in(s.Eta, p.eta), in(s.Xi, p.xi))
}
