package program

import (
	"fmt"
	"slices"

	"github.com/csbo/csbo/internal/compiler/exec"
	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/jacobian"
	"github.com/csbo/csbo/internal/compiler/kernel"
	"github.com/csbo/csbo/internal/memory"
)

// LiftedLane evaluates a lifted programme on the x, ξ and η of one lane.
type LiftedLane struct {
	*jacobian.Evaluator
	// Z, Nu, V and Mu are the variables, the multipliers and their two adjoints, as [LiftedLane.Hypergradient] reads them.
	Z, Nu, V, Mu []float64
	// W weighs the requirements in f.
	W []float64
	// Design is the memory of a regression's matrix.
	Design []float64

	lifted                    *Lifted
	slots                     slotMemory
	weights                   [][]float64
	parameters, hypergradient *exec.Machine
}

// NewLane allocates the memory. A hypergradient goes to u, which has x's layout.
func (l *Lifted) NewLane(lanes *Lanes, lane int, u []float64) (*LiftedLane, error) {
	graph, err := l.graph()
	if err != nil {
		return nil, err
	}
	m := l.model
	e := &LiftedLane{lifted: l, slots: slotMemory{}, Z: kernel.Alloc(l.Size), V: kernel.Alloc(l.Size), Nu: kernel.Alloc(l.Rows), Mu: kernel.Alloc(l.Rows)}
	e.slots.bind(m.X, "x", lanes.worker.X, 0)
	e.slots.bind(m.X, "u", u, len(u))
	xi, eta := lanes.Data(lane)
	for i, t := range xi {
		e.slots[slot(m.Xi, "xi", i)] = exec.Buffer{Data: t.Data, Stride: len(t.Data)}
	}
	for i, t := range eta {
		e.slots[slot(m.Eta, "eta", i)] = exec.Buffer{Data: t.Data, Stride: len(t.Data)}
	}
	e.bindNumbered("z", e.Z, l.Variables)
	e.bindNumbered("v", e.V, l.Variables)
	e.bindNumbered("nu", e.Nu, l.Roots()[1:])
	e.bindNumbered("mu", e.Mu, l.Roots()[1:])
	if m.r != nil {
		e.W = kernel.Alloc(m.R.Size)
		e.bindNumbered("w", e.W, []*ir.Node{m.r.root})
	}

	nodes, size := l.given(graph), 0
	for _, n := range nodes {
		size += n.Size()
	}
	if err := memory.Check(memory.Number*float64(size), m.cause); err != nil {
		return nil, err
	}
	given := e.bindNumbered("given", kernel.Alloc(size), nodes)
	e.weights = given[len(graph.Parameters):][:len(l.Weights)]
	if l.Design.Matrix != nil {
		switch matrix := l.Design.Matrix.Unshaped(); matrix.Form {
		case ir.Input:
			e.Design = e.slots[matrix.Slot].Data
		case ir.Constant:
			e.Design = matrix.Data
		default:
			e.Design = given[len(given)-1]
		}
	}
	if e.parameters, err = e.newMachine(l.parameters); err != nil {
		return nil, err
	}
	e.Evaluator, err = graph.NewEvaluator(given)
	return e, err
}

// bindNumbered divides a vector among the slots of [standIns].
func (e *LiftedLane) bindNumbered(name string, flat []float64, like []*ir.Node) (parts [][]float64) {
	for i, n := range like {
		parts, flat = append(parts, flat[:n.Size():n.Size()]), flat[n.Size():]
		e.slots[fmt.Sprint(name, " ", i)] = exec.Buffer{Data: parts[i], Stride: n.Size()}
	}
	return parts
}

func (e *LiftedLane) newMachine(compiled func() (*plan, error)) (*exec.Machine, error) {
	p, err := compiled()
	if err != nil {
		return nil, err
	}
	machine := e.lifted.model.newMachine(p.entries, e.slots, 1, nil)
	return machine, memory.Allocate(p.bytes(1, 1), e.lifted.model.cause, func() { machine.Prepare(0) })
}

// Load must follow each change of x, ξ or η. It reports false if a kink then has a negative weight, so that the lifted programme is not the user's.
func (e *LiftedLane) Load() (equal bool, err error) {
	e.ParametersChanged()
	e.parameters.Changed(ir.Outer)
	if err := e.parameters.Run(0); err != nil {
		return false, err
	}
	return !slices.ContainsFunc(e.weights, func(w []float64) bool { return slices.Min(w) < 0 }), nil
}

// Hypergradient sets u to ∇F.
func (e *LiftedLane) Hypergradient() error {
	if e.hypergradient == nil {
		machine, err := e.newMachine(e.lifted.hypergradient)
		if err != nil {
			return err
		}
		e.hypergradient = machine
		e.lifted.model.secondOrder.Store(true)
	}
	e.hypergradient.Changed(ir.Outer)
	return e.hypergradient.Run(0)
}
