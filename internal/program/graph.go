package program

import (
	"errors"
	"slices"

	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/internal/compiler/gop"
	"github.com/csbo/csbo/internal/compiler/importer"
	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/prim"
	"github.com/csbo/csbo/internal/layout"
	"github.com/csbo/csbo/model"
)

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

func (g graph) named(l layout.Layout, inputs []*ir.Node) map[string]*gorgonia.Node {
	nodes := map[string]*gorgonia.Node{}
	for i, field := range l.Fields {
		nodes[field.Name] = g.node(inputs[i])
	}
	return nodes
}

func (g graph) call(f *function, p point) *gorgonia.Node {
	in := func(l layout.Layout, inputs []*ir.Node) model.Inputs {
		nodes := g.named(l, inputs)
		for i, field := range l.Fields {
			if field.Sparse != nil {
				rows := prim.Op{Kind: prim.SparseRows, Sparse: prim.NewColumn(slot(l, l.Role, i), layout.Matrix(field.Sparse))}
				nodes[field.Name] = gop.Nodes.Apply(rows, nodes[field.Name])
			}
		}
		return model.NewInputs(l.Role, nodes)
	}
	s := f.signature
	return f.build(in(s.X, p.x), in(s.Y, p.y), in(s.Eta, p.eta), in(s.Xi, p.xi))
}

// scalar builds f or g on a graph that may already hold the other. Each was
// checked alone, so any difference from that build is a merge between the two.
func (g graph) scalar(f *function, p point) *gorgonia.Node {
	if f.build == nil { // It was rewritten, and so has only its IR.
		for _, input := range p.all() {
			g.node(input)
		}
		return g.Write(f.at(p))
	}
	node := g.call(f, p)
	read, err := g.Read(node)
	if err == nil && !ir.Same(ir.Build.Reshape(read, nil), f.at(p)) {
		err = errors.New("gorgonia merged a node of f with a different one of g: make constants with ops.Constant and slices with ops.Slice")
	}
	if err != nil {
		panic(err)
	}
	return gop.Nodes.Apply(prim.Op{Kind: prim.Reshape}, g.Stable(node))
}

// grad makes the graph's one call of gorgonia.Grad: a second would reuse the
// first one's results. An input that the cost does not use gets zeros.
func (g graph) grad(cost *gorgonia.Node, inputs []*ir.Node) ([]*gorgonia.Node, error) {
	root, err := g.Read(cost)
	if err != nil {
		return nil, err
	}
	var used []*gorgonia.Node
	influencing := ir.Influencing(root)
	for _, input := range inputs {
		if influencing[input] {
			used = append(used, g.node(input))
		}
	}
	var found []*gorgonia.Node
	if len(used) > 0 {
		if found, err = gorgonia.Grad(cost, used...); err != nil {
			return nil, err
		}
	}
	gradients := make([]*gorgonia.Node, len(inputs))
	for i, input := range inputs {
		node := g.node(input)
		gradient := gop.Nodes.Do(prim.Less, node, node)
		if j := slices.Index(used, node); j >= 0 {
			gradient = found[j]
		}
		// A copy, so that no later op of gorgonia's overwrites it in place.
		if prim.Shape(gradient.Shape()).Size() == input.Size() {
			gradient = gop.Nodes.Reshape(gradient, input.Shape)
		}
		gradients[i] = gop.Nodes.Apply(prim.Op{Kind: prim.Broadcast, Dims: input.Shape}, g.AddNode(gradient))
	}
	return gradients, nil
}

// Exported is a fresh gorgonia graph with inputs for x, two copies of y, η, ξ and one number.
type Exported struct {
	Graph            *gorgonia.ExprGraph
	X, Y, Z, Eta, Xi map[string]*gorgonia.Node
	Number           *gorgonia.Node
	// Cost is what was built on them, and GradX and GradZ are gorgonia's own gradients of it.
	Cost         *gorgonia.Node
	GradX, GradZ map[string]*gorgonia.Node
}

// Call builds f or g on an exported graph, at z or else at y.
type Call func(atZ bool) *gorgonia.Node

// Export builds a cost of f, g and a number of the given name. The model must be one for the tape.
func (m *Model) Export(number string, cost func(f, g Call, number *gorgonia.Node) *gorgonia.Node) (e Exported, err error) {
	err = importer.Build(func() error {
		g, p, z := newGraph(), m.point(), inputs(m.Y, "z", ir.Inner, true)
		call := func(f *function) Call {
			return func(atZ bool) *gorgonia.Node { return g.scalar(f, map[bool]point{false: p, true: p.at(z)}[atZ]) }
		}
		e = Exported{
			Graph: g.ExprGraph, Number: g.node(ir.NewInput(number, nil, ir.Inner, false)),
			X: g.named(m.X, p.x), Y: g.named(m.Y, p.y), Z: g.named(m.Y, z), Eta: g.named(m.Eta, p.eta), Xi: g.named(m.Xi, p.xi),
			GradX: map[string]*gorgonia.Node{}, GradZ: map[string]*gorgonia.Node{},
		}
		e.Cost = cost(call(m.f), call(m.g), e.Number)
		gradients, err := g.grad(e.Cost, slices.Concat(p.x, z))
		for i, gradient := range gradients {
			if i < len(p.x) {
				e.GradX[m.X.Fields[i].Name] = gradient
			} else {
				e.GradZ[m.Y.Fields[i-len(p.x)].Name] = gradient
			}
		}
		return err
	})
	return e, err
}
