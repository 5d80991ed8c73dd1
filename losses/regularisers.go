package losses

import (
	"fmt"

	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/ops"
)

// L2 is ½ Σ aᵢ² over all elements: a sum, not a mean. [Weights] makes it
// ½ Σ wᵢaᵢ², with w broadcast to the shape of a.
func L2(a *gorgonia.Node, options ...Option) *gorgonia.Node {
	squares := ops.Square(a)
	for _, option := range options {
		if option.weights == nil {
			continue
		}
		squares = ops.Mul(option.weights, squares)
		if nodes.Shape(squares).Size() != nodes.Shape(a).Size() {
			panic(fmt.Errorf("L2: shape mismatch: weights of shape %v for a tensor of shape %v",
				nodes.Shape(option.weights), nodes.Shape(a)))
		}
	}
	return ops.Scale(0.5, ops.Sum(squares))
}

// Proximal is ½‖a − centre‖², the [L2] of the difference.
func Proximal(a, centre *gorgonia.Node, options ...Option) *gorgonia.Node {
	return L2(residual("proximal term", a, centre), options...)
}
