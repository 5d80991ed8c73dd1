// Package losses builds losses and regularisers as gorgonia nodes.
//
// Every loss takes a prediction, a target and options, and returns a scalar:
// the mean over rows (axis 0) of each row's total. A prediction is never
// broadcast against its target. Their shapes must be equal but for axes of
// size 1, so (4,1) against (4) is four rows. Like the builders of package ops,
// a loss panics with an error on operands that do not fit, and the library
// returns that error.
package losses

import (
	"errors"
	"fmt"
	"slices"

	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/internal/compiler/gop"
	"github.com/csbo/csbo/ops"
)

var nodes = gop.Nodes

// Option changes how a loss is computed. The zero value changes nothing.
type Option struct {
	weights *gorgonia.Node
}

// Weights multiplies each row's loss by its weight; for a regulariser such as
// [L1] or [L2], each of its terms. The mean still divides by the number of rows, not by the sum
// of the weights, so that a minibatch estimates it without bias.
func Weights(weights *gorgonia.Node) Option {
	if weights == nil {
		panic(errors.New("losses: the weights are nil"))
	}
	return Option{weights: weights}
}

// meanOverRows reduces a loss for each element to a scalar.
func meanOverRows(name string, loss *gorgonia.Node, options []Option) *gorgonia.Node {
	shape := nodes.Shape(loss).Padded(max(1, loss.Dims()))
	rows := shape[0]
	for _, option := range options {
		if option.weights == nil {
			continue
		}
		if given := nodes.Shape(option.weights); !slices.Equal(squeezed(given), squeezed([]int{rows})) {
			panic(fmt.Errorf("%s: shape mismatch: weights of shape %v for %d rows", name, given, rows))
		}
		loss = ops.Mul(ops.Reshape(loss, rows, -1), ops.Reshape(option.weights, rows, 1))
	}
	return ops.Scale(1/float64(rows), ops.Sum(loss))
}

// matched gives target the shape of prediction, if they hold the same things.
func matched(name string, prediction, target *gorgonia.Node) *gorgonia.Node {
	want, got := nodes.Shape(prediction), nodes.Shape(target)
	if !slices.Equal(squeezed(want), squeezed(got)) {
		panic(fmt.Errorf("%s: shape mismatch: %v against %v; losses never broadcast, so make them agree with ops.Reshape or ops.Broadcast", name, want, got))
	}
	return nodes.Reshape(target, want)
}

func squeezed(shape []int) []int {
	return slices.DeleteFunc(slices.Clone(shape), func(n int) bool { return n == 1 })
}
