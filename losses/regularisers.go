package losses

import (
	"fmt"

	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/ops"
)

// L2 is ½ Σ aᵢ² over all elements: a sum, not a mean. [Weights] makes it
// ½ Σ wᵢaᵢ², with w broadcast to the shape of a.
func L2(a *gorgonia.Node, options ...Option) *gorgonia.Node {
	return ops.Scale(0.5, weightedSum("L2", ops.Square(a), options))
}

// L1 is Σ |aᵢ| over all elements, and with [Weights] Σ wᵢ|aᵢ|. Where a is a
// tensor of y or a slice of one, the lower level's solution has true zeros.
func L1(a *gorgonia.Node, options ...Option) *gorgonia.Node {
	return weightedSum("L1", ops.Abs(a), options)
}

func weightedSum(name string, terms *gorgonia.Node, options []Option) *gorgonia.Node {
	shape := nodes.Shape(terms)
	for _, option := range options {
		if option.weights == nil {
			continue
		}
		if terms = ops.Mul(option.weights, terms); nodes.Shape(terms).Size() != shape.Size() {
			panic(fmt.Errorf("%s: shape mismatch: weights of shape %v for a tensor of shape %v", name, nodes.Shape(option.weights), shape))
		}
	}
	return ops.Sum(terms)
}

// Proximal is ½‖a − centre‖², the [L2] of the difference.
func Proximal(a, centre *gorgonia.Node, options ...Option) *gorgonia.Node {
	return L2(residual("proximal term", a, centre), options...)
}
