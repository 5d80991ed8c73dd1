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

// GroupL1 is Σ ‖aᵢ‖₂ over the rows of a, and with [Weights] Σ wᵢ‖aᵢ‖₂. It makes whole rows 0.
// Reshape a vector to (groups, size), or add a term for each [ops.Slice] where the groups differ in size.
func GroupL1(a *gorgonia.Node, options ...Option) *gorgonia.Node {
	if shape := nodes.Shape(a); len(shape) < 2 {
		panic(fmt.Errorf("GroupL1: the tensor has shape %v, and needs a row for each group: use ops.Reshape, or ops.Norm for one group", shape))
	}
	return weightedSum("GroupL1", ops.Norm(ops.Reshape(a, nodes.Shape(a)[0], -1), 2, 1), options)
}

// TotalVariation is Σ |aᵢ₊₁ − aᵢ| along every axis, which makes a constant in pieces. With
// [Weights], they are broadcast to the differences along each axis.
func TotalVariation(a *gorgonia.Node, options ...Option) *gorgonia.Node {
	var sum *gorgonia.Node
	for axis, n := range nodes.Shape(a) {
		if n == 1 {
			continue
		}
		term := weightedSum("TotalVariation", ops.Abs(ops.Sub(ops.Slice(a, axis, 1, n), ops.Slice(a, axis, 0, n-1))), options)
		if sum != nil {
			term = ops.Add(sum, term)
		}
		sum = term
	}
	if sum == nil {
		panic(fmt.Errorf("TotalVariation: a tensor of shape %v has no two neighbours", nodes.Shape(a)))
	}
	return sum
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
