package program

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/internal/compiler/gop"
	"github.com/csbo/csbo/internal/compiler/importer"
	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/prim"
)

// taped is the reference engine. f and g stay single ops, whose values and
// gradients come from gorgonia's own gradient nodes on its tape machine.
type taped map[*function]*tapeOp

func newTaped(functions ...*function) taped {
	t := taped{}
	for _, f := range functions {
		t[f] = &tapeOp{f: f, inX: &tapeOp{f: f, gives: gradientInX}, inY: &tapeOp{f: f, gives: gradientInY}}
	}
	return t
}

func (t taped) call(f *function, at point) *ir.Node {
	return (&ir.Node{Form: ir.Foreign, Foreign: t[f]}).With(at.all()...)
}

// tapeOp takes all the tensors of x, y, η and ξ, and gives a function's value,
// or all the tensors of a gradient end to end.
type tapeOp struct {
	f        *function
	gives    tapeResult
	inX, inY *tapeOp

	// idle holds the tapes that no worker is running.
	mutex sync.Mutex
	idle  []*tape
}

type tapeResult int

const (
	value tapeResult = iota
	gradientInX
	gradientInY
)

func (op *tapeOp) String() string { return fmt.Sprint("tape of ", op.f.name, " ", op.gives) }

func (op *tapeOp) Differentiable(i int) bool {
	return i < len(op.f.signature.X.Fields)+len(op.f.signature.Y.Fields)
}

func (op *tapeOp) Gradients(out, d *ir.Node) (gradients []*ir.Node, _ error) {
	if op.gives != value {
		return nil, errors.New("the tape's second derivatives are wrong")
	}
	xs, ys := len(op.f.signature.X.Fields), len(op.f.signature.Y.Fields)
	for i, tensors := range [][]*ir.Node{out.Args[:xs], out.Args[xs : xs+ys]} {
		size := 0
		for _, t := range tensors {
			size += t.Size()
		}
		all := (&ir.Node{Form: ir.Foreign, Foreign: []*tapeOp{op.inX, op.inY}[i], Shape: prim.Shape{size}}).With(out.Args...)
		start := 0
		for _, t := range tensors {
			gradients = append(gradients, ir.Build.Do(prim.Mul, d, ir.Build.Reshape(ir.Build.Slice(all, 0, start, t.Size()), t.Shape)))
			start += t.Size()
		}
	}
	return gradients, nil
}

func (op *tapeOp) Eval(out prim.Tensor, args []prim.Tensor) error {
	t, err := op.take()
	if err != nil {
		return fmt.Errorf("building the tape: %w", err)
	}
	defer op.give(t)
	return t.run(out.Data, args)
}

func (op *tapeOp) take() (t *tape, err error) {
	op.mutex.Lock()
	defer op.mutex.Unlock()
	if last := len(op.idle) - 1; last >= 0 {
		t, op.idle = op.idle[last], op.idle[:last]
		return t, nil
	}
	return newTape(op.f, op.gives)
}

func (op *tapeOp) give(t *tape) {
	op.mutex.Lock()
	defer op.mutex.Unlock()
	op.idle = append(op.idle, t)
}

// tape is one gorgonia machine.
type tape struct {
	runAll          func() error
	inputs, outputs []*gorgonia.Node
}

func newTape(f *function, gives tapeResult) (*tape, error) {
	t := &tape{}
	return t, importer.Build(func() (err error) {
		g, p := newGraph(), newPoint(f.signature)
		cost := g.scalar(f, p)
		switch gives {
		case value:
			t.outputs = []*gorgonia.Node{gop.Nodes.Apply(prim.Op{Kind: prim.Broadcast}, g.AddNode(cost))}
		case gradientInX:
			t.outputs, err = g.grad(cost, p.x)
		case gradientInY:
			t.outputs, err = g.grad(cost, p.y)
		}
		for _, input := range p.all() {
			t.inputs = append(t.inputs, g.node(input))
		}
		t.runAll = g.Tape()
		return err
	})
}

func (t *tape) run(out []float64, args []prim.Tensor) error {
	for i, arg := range args {
		arg.Data = slices.Clone(arg.Data) // gorgonia's ops may overwrite their operands.
		if err := gorgonia.Let(t.inputs[i], gop.Value(arg)); err != nil {
			return err
		}
	}
	if err := t.runAll(); err != nil {
		return fmt.Errorf("running the tape: %w", err)
	}
	for _, node := range t.outputs {
		data, err := gop.Floats(node.Value(), prim.Shape(node.Shape()))
		if err != nil {
			return err
		}
		out = out[copy(out, data):]
	}
	return nil
}
