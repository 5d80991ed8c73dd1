// Package gop makes gorgonia ops of the primitive operations. Package ops
// builds them, gorgonia's tape runs them, and the importer reads them back.
package gop

import (
	"fmt"
	"hash"
	"io"
	"slices"

	"github.com/chewxy/hm"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/csbo/csbo/internal/compiler/prim"
)

// Op is a primitive operation on operands of known shapes.
type Op struct {
	Prim prim.Op

	operands []*gorgonia.Node
	shape    prim.Shape
	hash     uint32 // of its node
	// guarded is set once a later op may leave the result unused.
	guarded bool
}

// fold computes an op of constants at once: they have no graph to put it on.
func (op *Op) fold(args []*gorgonia.Node) *gorgonia.Node {
	prim.Reserve(4, op.Prim, op.shape) // the result, what Constant makes of it, and that of a second build
	values := make([]gorgonia.Value, len(args))
	for i, arg := range args {
		values[i] = arg.Value()
	}
	out, err := op.eval(values)
	if err != nil {
		panic(err)
	}
	return Constant(out)
}

func (op *Op) eval(values []gorgonia.Value) (prim.Tensor, error) {
	args := make([]prim.Tensor, len(values))
	for i, value := range values {
		shape := Nodes.Shape(op.operands[i])
		data, err := Floats(value, shape)
		if err != nil {
			return prim.Tensor{}, fmt.Errorf("%v: %w", op, err)
		}
		args[i] = prim.Tensor{Shape: shape, Data: data}
	}
	out := prim.NewTensor(op.shape)
	return out, op.Prim.Eval(out, args)
}

// Do implements gorgonia.Op.
func (op *Op) Do(values ...gorgonia.Value) (gorgonia.Value, error) {
	out, err := op.eval(values)
	if err != nil {
		return nil, err
	}
	return Value(out), nil
}

// DiffWRT implements gorgonia.SDOp.
func (op *Op) DiffWRT(inputs int) []bool {
	differentiable := make([]bool, inputs)
	for i := range differentiable {
		differentiable[i] = op.Prim.Kind.Differentiable(i)
	}
	return differentiable
}

// SymDiff implements gorgonia.SDOp.
func (op *Op) SymDiff(args gorgonia.Nodes, out, grad *gorgonia.Node) (gorgonia.Nodes, error) {
	// gorgonia's own rules may hand back (n) for (n,1), or a scalar for a whole tensor.
	if Nodes.Shape(grad).Size() == op.shape.Size() {
		grad = Nodes.Reshape(grad, op.shape)
	}
	grad = Nodes.Broadcast(grad, op.shape)
	grads, gradient := make(gorgonia.Nodes, len(args)), Nodes.Gradient(op.Prim, args, out, grad, op.guarded)
	for i := range args {
		if op.Prim.Kind.Differentiable(i) {
			grads[i] = gradient(i)
		}
	}
	return grads, nil
}

// Arity implements gorgonia.Op.
func (op *Op) Arity() int { return len(op.operands) }

// Type implements gorgonia.Op.
func (op *Op) Type() hm.Type {
	var types []hm.Type
	for _, operand := range op.operands {
		types = append(types, operand.Type())
	}
	return hm.NewFnType(append(types, typeOf(op.shape, tensor.Float64))...)
}

// InferShape implements gorgonia.Op.
func (op *Op) InferShape(...gorgonia.DimSizer) (tensor.Shape, error) {
	return tensor.Shape(slices.Clone(op.shape)), nil
}

// ReturnsPtr implements gorgonia.Op.
func (op *Op) ReturnsPtr() bool { return false }

// CallsExtern implements gorgonia.Op.
func (op *Op) CallsExtern() bool { return false }

// OverwritesInput implements gorgonia.Op.
func (op *Op) OverwritesInput() int { return -1 }

// WriteHash implements gorgonia.Op.
func (op *Op) WriteHash(h hash.Hash) { _, _ = io.WriteString(h, op.String()) }

// Hashcode implements gorgonia.Op.
func (op *Op) Hashcode() uint32 { return op.hash }

func (op *Op) String() string { return "csbo." + op.Prim.String() }
