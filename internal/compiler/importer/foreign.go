package importer

import (
	"errors"
	"fmt"
	"slices"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/csbo/csbo/internal/compiler/gop"
	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/prim"
)

// foreign runs an op that the compiler does not know through its Do and SymDiff.
type foreign struct {
	op     gorgonia.Op
	dtypes []tensor.Dtype
	// smooth is op, if it has a derivative.
	smooth gorgonia.SDOp
}

func newForeign(v view, args []*ir.Node) *ir.Node {
	f := &foreign{op: v.Op()}
	if v.kind != "col2imOp" && v.kind != "upsampleDiffOp" { // these inherit another op's SymDiff
		f.smooth, _ = f.op.(gorgonia.SDOp)
	}
	for _, child := range v.children() {
		f.dtypes = append(f.dtypes, child.Dtype())
	}
	if len(args) == 0 {
		panic(fmt.Errorf("op %v has no operands: use ops.Constant, or draw its value as a part of η", f))
	}
	return (&ir.Node{Form: ir.Foreign, Foreign: f, Shape: prim.Shape(v.Shape())}).With(args...)
}

// String gives the type alone: an op's own String may print addresses or state.
func (f *foreign) String() string { return fmt.Sprintf("%T", f.op) }

func (f *foreign) Eval(out prim.Tensor, args []prim.Tensor) error {
	if err := f.eval(out, args); err != nil {
		return fmt.Errorf("op %v: %w", f, err)
	}
	return nil
}

func (f *foreign) eval(out prim.Tensor, args []prim.Tensor) (err error) {
	defer Recover(&err)
	values := make([]gorgonia.Value, len(args))
	for i, arg := range args {
		values[i] = copyAs(arg, f.dtypes[i])
	}
	value, err := f.op.Do(values...)
	if err != nil {
		return err
	}
	data, err := gop.Floats(value, out.Shape)
	copy(out.Data, data)
	return err
}

// copyAs copies, because an op may overwrite or keep its operands.
func copyAs(t prim.Tensor, dtype tensor.Dtype) gorgonia.Value {
	switch dtype {
	case tensor.Int:
		return convert(t, func(v float64) int { return int(v) }, gorgonia.NewI)
	case tensor.Bool:
		return convert(t, func(v float64) bool { return v != 0 }, gorgonia.NewB)
	}
	return gop.Value(prim.Tensor{Shape: t.Shape, Data: slices.Clone(t.Data)})
}

func convert[T any, S gorgonia.Value](t prim.Tensor, element func(float64) T, scalar func(T) S) gorgonia.Value {
	data := make([]T, len(t.Data))
	for i, v := range t.Data {
		data[i] = element(v)
	}
	if len(t.Shape) == 0 {
		return scalar(data[0])
	}
	return tensor.New(tensor.WithShape(t.Shape...), tensor.WithBacking(data))
}

// Differentiable is true of an op with no SymDiff, so that needing its gradient is an error and not 0.
func (f *foreign) Differentiable(i int) bool {
	if f.smooth == nil {
		return true
	}
	wrt := f.smooth.DiffWRT(len(f.dtypes))
	return i >= len(wrt) || wrt[i]
}

// Gradients calls SymDiff on a scratch graph and imports what it builds.
func (f *foreign) Gradients(out, d *ir.Node) ([]*ir.Node, error) {
	if f.smooth == nil {
		return nil, errors.New("it has no DiffWRT and SymDiff methods")
	}
	gradients := make([]*ir.Node, len(out.Args))
	return gradients, Build(func() error {
		g := NewGraph()
		var inputs gorgonia.Nodes
		for i, arg := range out.Args {
			inputs = append(inputs, g.input(fmt.Sprint("operand ", i), arg, f.dtypes[i]))
		}
		output := gorgonia.Must(gorgonia.ApplyOp(f.op, slices.Clone(inputs)...))
		g.read[output] = out
		nodes, err := f.smooth.SymDiff(inputs, output, g.input("gradient", d, tensor.Float64))
		if err != nil {
			return err
		}
		for i, arg := range out.Args {
			if !f.Differentiable(i) {
				continue
			}
			if i >= len(nodes) || nodes[i] == nil {
				return fmt.Errorf("its SymDiff gave no gradient for operand %d", i)
			}
			gradients[i] = build.Broadcast(fit(g.translate(nodes[i]), arg.Shape), arg.Shape)
		}
		return nil
	})
}
