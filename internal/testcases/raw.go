package testcases

import (
	"slices"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/csbo/csbo/ops"
)

// rawOp applies one of gorgonia's own builders, to operands for which it is defined.
func (g *grower) rawOp(a, b node) node {
	shape := a.Shape()
	axis := g.IntN(max(1, len(shape)))
	switch g.IntN(12) {
	case 0, 1:
		unary := []func(node) (node, error){
			gorgonia.Neg, gorgonia.Square, gorgonia.Cube, gorgonia.Sin, gorgonia.Cos, gorgonia.Tanh, gorgonia.Sigmoid, gorgonia.Abs, gorgonia.Rectify,
		}
		return gorgonia.Must(unary[g.IntN(len(unary))](a))
	case 2:
		unary := []func(node) (node, error){gorgonia.Exp, gorgonia.Expm1, gorgonia.Log, gorgonia.Log1p, gorgonia.Sqrt, gorgonia.Inverse}
		return gorgonia.Must(unary[g.IntN(len(unary))](positive(a)))
	case 3, 4:
		binary := []func(a, b node) (node, error){gorgonia.Add, gorgonia.Sub, gorgonia.HadamardProd, gorgonia.HadamardDiv}
		return gorgonia.Must(binary[g.IntN(len(binary))](a, ops.Broadcast(positive(b), shape...)))
	case 5:
		if inner := b.Shape(); len(shape) > 0 && len(inner) > 0 && shape[len(shape)-1] == inner[0] {
			return gorgonia.Must(gorgonia.Mul(a, b))
		}
		return gorgonia.Must(gorgonia.Mul(gorgonia.NewConstant(0.7), a))
	case 6:
		reduce := []func(node, ...int) (node, error){gorgonia.Sum, gorgonia.Mean, gorgonia.Max}
		return gorgonia.Must(reduce[g.IntN(len(reduce))](a, []int{axis}[:g.IntN(2)]...))
	case 7:
		return gorgonia.Must(gorgonia.Transpose(a, g.Perm(len(shape))...))
	case 8:
		return gorgonia.Must(gorgonia.Reshape(a, tensor.Shape{1, shape.TotalSize()}))
	case 9:
		start := g.IntN(shape[axis])
		return gorgonia.Must(gorgonia.Slice(a, append(make([]tensor.Slice, axis), gorgonia.S(start, start+1+g.IntN(shape[axis]-start)))...))
	case 10:
		return gorgonia.Must(gorgonia.Concat(axis, a, ops.Tanh(a)))
	}
	sum := ops.Reshape(ops.Sum(a, axis), slices.Replace(slices.Clone(shape), axis, axis+1, 1)...)
	return gorgonia.Must(gorgonia.BroadcastHadamardProd(a, sum, nil, []byte{byte(axis)}))
}
