package ops

import (
	"fmt"
	"slices"

	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/internal/compiler/gop"
	"github.com/csbo/csbo/internal/compiler/prim"
)

// Scalar returns a constant number.
func Scalar(value float64) *gorgonia.Node { return nodes.Scalar(value) }

// Constant returns a copy of row-major data as a constant tensor; with no
// shape, it is a vector. Unlike gorgonia.NewConstant's, two such nodes are
// merged only if all of their elements are equal.
func Constant(data []float64, shape ...int) *gorgonia.Node {
	t := prim.Tensor{Shape: slices.Clone(shape), Data: data}
	if len(shape) == 0 {
		t.Shape = prim.Shape{len(data)}
	}
	if err := t.Shape.Check(); err != nil {
		panic(fmt.Errorf("constant: %w", err))
	}
	if t.Shape.Size() != len(data) {
		panic(fmt.Errorf("constant: shape mismatch: %d numbers cannot fill %v", len(data), t.Shape))
	}
	return gop.Constant(t)
}
