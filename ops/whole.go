package ops

import (
	"fmt"
	"slices"

	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/internal/compiler/prim"
)

// Array is the numbers of a node in row-major order, as an op of [DefineWhole] sees them.
type Array struct {
	Shape []int
	Data  []float64
}

// DefineWhole makes an op of your own, from one or more whole tensors to one.
// shape gives the result's shape from the inputs', and nil means the first input's.
// value fills out. gradient fills inGradients with a scalar's gradient in each
// input, given that in out. What they fill starts as zeros.
//
// The functions must be pure and safe for concurrent use, and must neither keep
// their arguments nor change the others. An error from them ends the run. Second
// derivatives are taken by a central difference, and there are no third ones.
// If the gradient jumps, pass the result to [Kinked].
func DefineWhole(
	name string,
	shape func(in [][]int) []int,
	value func(out Array, in []Array) error,
	gradient func(inGradients []Array, outGradient, out Array, in []Array) error,
) func(in ...*gorgonia.Node) *gorgonia.Node {
	if shape == nil {
		shape = func(in [][]int) []int { return in[0] }
	}
	op := prim.Op{Kind: prim.Whole, Function: prim.NewWholeFunction(name, prim.WholeFunction{
		Shape: func(in []prim.Shape) prim.Shape {
			shapes := make([][]int, len(in))
			for i, s := range in {
				shapes[i] = slices.Clone(s)
			}
			return slices.Clone(shape(shapes))
		},
		Value: func(out prim.Tensor, in []prim.Tensor) error { return value(array(out), arrays(in)) },
		Gradient: func(inGradients []prim.Tensor, outGradient, out prim.Tensor, in []prim.Tensor) error {
			return gradient(arrays(inGradients), array(outGradient), array(out), arrays(in))
		},
	})}
	return func(in ...*gorgonia.Node) *gorgonia.Node {
		if value == nil || gradient == nil || len(in) == 0 {
			panic(fmt.Errorf("op %s needs a function for its value, one for its gradient, and at least one input", name))
		}
		return nodes.Apply(op, in...)
	}
}

func array(t prim.Tensor) Array { return Array{t.Shape, slices.Clip(t.Data)} }

func arrays(tensors []prim.Tensor) []Array {
	all := make([]Array, len(tensors))
	for i, t := range tensors {
		all[i] = array(t)
	}
	return all
}
