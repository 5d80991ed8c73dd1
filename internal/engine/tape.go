package engine

import (
	"fmt"
	"slices"

	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/internal/compiler/gop"
	"github.com/csbo/csbo/internal/compiler/importer"
	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/prim"
)

// tape runs a cost and gorgonia's own gradients of it on gorgonia's tape machine.
type tape struct {
	machine gorgonia.VM
	inputs  []tapeInput
	outputs []*gorgonia.Node
}

type tapeInput struct {
	slot  string
	node  *gorgonia.Node
	value prim.Tensor
}

// newTape takes a function that builds scalars, and differentiates the first of them.
func newTape(wrt []*ir.Node, build func(graph) []*gorgonia.Node) (*tape, error) {
	t := &tape{}
	err := importer.Build(func() error {
		g := newGraph()
		scalars := build(g)
		gradients, err := g.grad(scalars[0], wrt)
		if err != nil {
			return err
		}
		t.outputs = gradients
		for _, scalar := range scalars {
			t.outputs = append(t.outputs, gop.Nodes.Apply(prim.Op{Kind: prim.Broadcast}, g.AddNode(scalar)))
		}
		for input, node := range g.nodes {
			t.inputs = append(t.inputs, tapeInput{input.Slot, node, prim.NewTensor(input.Shape)})
		}
		t.machine = gorgonia.NewTapeMachine(g.ExprGraph)
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("building the tape: %w", err)
	}
	return t, nil
}

// run reads the inputs from memory, and returns the gradients followed by the scalars.
func (t *tape) run(from memory) ([][]float64, error) {
	t.machine.Reset()
	for _, input := range t.inputs {
		copy(input.value.Data, from[input.slot].Data)
		if err := gorgonia.Let(input.node, gop.Value(input.value)); err != nil {
			return nil, err
		}
	}
	if err := t.machine.RunAll(); err != nil {
		return nil, fmt.Errorf("running the tape: %w", err)
	}
	results := make([][]float64, len(t.outputs))
	for i, node := range t.outputs {
		var err error
		if results[i], err = gop.Floats(node.Value(), prim.Shape(node.Shape())); err != nil {
			return nil, err
		}
	}
	return results, nil
}

// lowerTape gives ∇_y g, then g.
func (m *Model) lowerTape() (*tape, error) {
	p := m.point()
	return newTape(p.y, func(g graph) []*gorgonia.Node { return []*gorgonia.Node{g.scalar(m.g, p)} })
}

// penalisedTape gives ∇_z (g + sign·f/λ) for the chain in the slots of owner.
func (m *Model) penalisedTape(owner string, sign float64, inverseLambda string) (*tape, error) {
	p := m.point().at(m.Y.inputs(owner, ir.Inner, true))
	return newTape(p.y, func(g graph) []*gorgonia.Node {
		inverse := gop.Nodes.Do(prim.Mul, gop.Nodes.Scalar(sign), g.node(scalarInput(inverseLambda)))
		return []*gorgonia.Node{penalised(gop.Nodes, g.scalar(m.f, p), g.scalar(m.g, p), inverse)}
	})
}

// lagrangianTape gives ∇_x L and ∇_z L, then L and f, for the given slots.
func (m *Model) lagrangianTape(y, z, lambda string, symmetric bool) (*tape, error) {
	p := m.point()
	atY, atZ := p.at(m.Y.inputs(y, ir.Inner, true)), p.at(m.Y.inputs(z, ir.Inner, true))
	return newTape(slices.Concat(p.x, atZ.y), func(g graph) []*gorgonia.Node {
		f, gz, gy, penalty := g.scalar(m.f, atZ), g.scalar(m.g, atZ), g.scalar(m.g, atY), g.node(scalarInput(lambda))
		if symmetric {
			return []*gorgonia.Node{symmetricLagrangian(gop.Nodes, f, g.scalar(m.f, atY), gz, gy, penalty), f}
		}
		return []*gorgonia.Node{lagrangian(gop.Nodes, f, gz, gy, penalty), f}
	})
}
