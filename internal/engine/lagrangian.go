package engine

import (
	"errors"
	"slices"

	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/internal/compiler/gop"
	"github.com/csbo/csbo/internal/compiler/importer"
	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/prim"
)

// lagrangian is L = f(x,z) + λ(g(x,z) − g(x,y)), on either kind of graph.
func lagrangian[T any](build prim.Algebra[T], fz, gz, gy, lambda T) T {
	return build.Do(prim.Add, fz, build.Do(prim.Mul, lambda, build.Do(prim.Sub, gz, gy)))
}

// symmetricLagrangian is ½(f(x,z) + f(x,y) + λ(g(x,z) − g(x,y))), for a y that minimises g − f/λ.
func symmetricLagrangian[T any](build prim.Algebra[T], fz, fy, gz, gy, lambda T) T {
	return build.Do(prim.Mul, build.Scalar(0.5), build.Do(prim.Add, lagrangian(build, fz, gz, gy, lambda), fy))
}

// penalised is g(x,z) + f(x,z)/λ, which is L/λ but for a term without z.
func penalised[T any](build prim.Algebra[T], fz, gz, inverseLambda T) T {
	return build.Do(prim.Add, gz, build.Do(prim.Mul, inverseLambda, fz))
}

// Nodes are gorgonia nodes by the names of their tensors.
type Nodes = map[string]*gorgonia.Node

// LagrangianGraph is L and gorgonia's own gradients of it.
type LagrangianGraph struct {
	Graph            *gorgonia.ExprGraph
	X, Y, Z, Eta, Xi Nodes
	Lambda, L        *gorgonia.Node
	GradX, GradZ     Nodes
}

// LagrangianGraph builds L on a fresh graph. The model must be one for the tape.
func (m *Model) LagrangianGraph() (LagrangianGraph, error) {
	var l LagrangianGraph
	err := importer.Build(func() error {
		g, p, z, lambda := newGraph(), m.point(), m.Y.inputs("z", ir.Inner, true), scalarInput("lambda")
		root := lagrangian(gop.Nodes, g.scalar(m.f, p.at(z)), g.scalar(m.g, p.at(z)), g.scalar(m.g, p), g.node(lambda))
		gradients, err := g.grad(root, slices.Concat(p.x, z))
		if err != nil {
			return err
		}
		l = LagrangianGraph{
			Graph: g.ExprGraph, Lambda: g.node(lambda), L: root, GradX: Nodes{}, GradZ: Nodes{},
			X: g.named(m.X, p.x), Y: g.named(m.Y, p.y), Z: g.named(m.Y, z), Eta: g.named(m.Eta, p.eta), Xi: g.named(m.Xi, p.xi),
		}
		for i, field := range m.X.Fields {
			l.GradX[field.Name] = gradients[i]
		}
		for i, field := range m.Y.Fields {
			l.GradZ[field.Name] = gradients[len(p.x)+i]
		}
		return nil
	})
	return l, err
}

func scalarInput(slot string) *ir.Node { return ir.NewInput(slot, nil, ir.Inner, false) }

// scalar builds f or g on a graph that may already hold the other. Each was
// checked alone, so any difference from that build is a merge between the two.
func (g graph) scalar(f *function, p point) *gorgonia.Node {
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
	for _, input := range inputs {
		if ir.Influenced(root, input)[root] {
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
