package prim

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// WholeFunction is a user's function of whole tensors. Its results start as zeros.
type WholeFunction struct {
	Shape    func(in []Shape) Shape
	Value    func(out Tensor, in []Tensor) error
	Gradient func(inGradients []Tensor, outGradient, out Tensor, in []Tensor) error
}

// NewWholeFunction makes the function of a Whole op, whose Order says what it computes:
//
//	0: out, of in…
//	1: the gradients in in…, of in…, out and the gradient d in out
//	2: the gradients in all of those operands, of them and the gradient u in that result
//
// Gradients lie end to end in one vector, so that one call finds them all.
func NewWholeFunction(name string, f WholeFunction) *Function {
	return &Function{Name: name, Serial: functionCount.Add(1), whole: f}
}

func wholeShape(op Op, args []Shape) (Shape, error) {
	if op.Order == 0 {
		return op.Function.whole.Shape(args), nil
	}
	args = args[:len(args)-1]
	if op.Order == 1 {
		args = args[:len(args)-1]
	}
	size := 0
	for _, arg := range args {
		size += arg.Size()
	}
	return Shape{size}, nil
}

func wholeRule(g pullback) node {
	args := slices.Clip(g.args)
	if g.op.Order == 0 { // Order 2 follows out's change by itself.
		args = append(args, g.Do(StopGradient, g.out))
	}
	g.op.Order++
	all, shape := g.Apply(g.op, append(args, g.d)...), g.Shape(args[g.i])
	return g.Reshape(g.Apply(Op{Kind: Slice, Start: g.starts[g.i], Step: 1, Length: shape.Size()}, all), shape)
}

func wholeValue(op *Op, out Tensor, args []Tensor) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
		}
		if err != nil {
			err = fmt.Errorf("op %s: %w", op.Function.Name, err)
		}
	}()
	clear(out.Data)
	switch f, n := op.Function.whole, len(args); op.Order {
	case 0:
		return f.Value(out, args)
	case 1:
		return f.Gradient(cut(out.Data, args[:n-2]), args[n-1], args[n-2], args[:n-2])
	case 2:
		return f.secondOrder(out.Data, args[:n-3], args[n-2], args[n-1].Data)
	}
	return fmt.Errorf("it has no derivative of order %d: write it with package ops, or differentiate it less often", op.Order)
}

// cut divides a vector into tensors with the shapes of others.
func cut(flat []float64, like []Tensor) []Tensor {
	parts := make([]Tensor, len(like))
	for i, t := range like {
		n := len(t.Data)
		parts[i], flat = Tensor{Shape: t.Shape, Data: flat[:n:n]}, flat[n:]
	}
	return parts
}

// secondOrder differentiates u·Jᵀd. Its gradients in the inputs and in d are the
// derivatives of Jᵀd and of the value along u, which one central difference gives.
func (f WholeFunction) secondOrder(result []float64, in []Tensor, d Tensor, u []float64) error {
	var centre []float64
	for _, t := range in {
		centre = append(centre, t.Data...)
	}
	longest, size := floats.Norm(u, math.Inf(1)), 0.0
	if longest == 0 {
		return nil
	}
	for i, along := range u {
		size = max(size, math.Abs(along/longest*centre[i]))
	}
	h := differenceStep(size) / longest
	for _, step := range []float64{h, -h} {
		at := cut(floats.AddScaledTo(make([]float64, len(u)), centre, step, u), in)
		gradients, out := make([]float64, len(u)), Tensor{Shape: d.Shape, Data: make([]float64, len(d.Data))}
		if err := f.Value(out, at); err != nil {
			return err
		}
		if err := f.Gradient(cut(gradients, in), d, out, at); err != nil {
			return err
		}
		floats.AddScaled(result[:len(u)], 0.5/step, gradients)
		floats.AddScaled(result[len(result)-len(d.Data):], 0.5/step, out.Data)
	}
	return nil
}
