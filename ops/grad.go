package ops

import (
	"fmt"

	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/internal/compiler/importer"
)

// Grad returns the gradient of a scalar in a node, which may be an input or
// anything computed from inputs, but not a constant. It is zeros if the scalar
// does not depend on the node.
//
// The result is a node like any other, so it can be differentiated in turn: a
// few steps w − α·Grad(loss(w), w) make an unrolled model such as MAML.
func Grad(scalar, node *gorgonia.Node) *gorgonia.Node {
	if shape := nodes.Shape(scalar); shape.Size() != 1 {
		panic(fmt.Errorf("grad: its first operand has shape %v, but must be a scalar: reduce it with Mean or Sum", shape))
	}
	gradient, err := importer.Gradient(scalar, node)
	if err != nil {
		panic(fmt.Errorf("grad: %w", err))
	}
	return gradient
}
