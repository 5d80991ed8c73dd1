package losses

import (
	"fmt"
	"math"

	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/ops"
)

// Squared is ½(prediction − target)².
func Squared(prediction, target *gorgonia.Node, options ...Option) *gorgonia.Node {
	const name = "squared loss"
	return ops.Scale(0.5, meanOverRows(name, ops.Square(residual(name, prediction, target)), options))
}

// Huber is ½r² where the residual r is at most delta in size, and
// delta·(|r| − ½delta) elsewhere.
func Huber(prediction, target *gorgonia.Node, delta float64, options ...Option) *gorgonia.Node {
	const name = "Huber loss"
	if !(delta > 0) || math.IsInf(delta, 1) {
		panic(fmt.Errorf("%s: delta is %v, and must be positive and finite", name, delta))
	}
	r := residual(name, prediction, target)
	clipped := ops.Maximum(ops.Minimum(r, ops.Scalar(delta)), ops.Scalar(-delta))
	return meanOverRows(name, ops.Mul(clipped, ops.Sub(r, ops.Scale(0.5, clipped))), options)
}

// Pinball is q·(target − prediction) where the prediction is too low, and (1 − q)·(prediction − target)
// elsewhere. It is least at the target's quantile q, which lies between 0 and 1.
func Pinball(prediction, target *gorgonia.Node, quantile float64, options ...Option) *gorgonia.Node {
	const name = "pinball loss"
	if !(quantile > 0 && quantile < 1) {
		panic(fmt.Errorf("%s: the quantile is %v, and must be between 0 and 1", name, quantile))
	}
	r := residual(name, prediction, target)
	return meanOverRows(name, ops.Maximum(ops.Scale(1-quantile, r), ops.Scale(-quantile, r)), options)
}

// Costs are the parameters of [Newsvendor].
type Costs struct {
	// Holding (h) is the cost of each unit left over, and Shortage (b) that of
	// each unit of demand not met.
	Holding, Shortage float64
	// Sharpness (β) rounds the kink off over about 1/β units. Zero keeps the
	// kink, which gives the true cost.
	Sharpness float64
}

// Newsvendor is (h·softplus(β(order − demand)) + b·softplus(β(demand − order)))/β,
// which tends to h·(order − demand)₊ + b·(demand − order)₊ as β grows.
func Newsvendor(order, demand *gorgonia.Node, costs Costs, options ...Option) *gorgonia.Node {
	const name = "newsvendor loss"
	h, b, beta := costs.Holding, costs.Shortage, costs.Sharpness
	if !(min(h, b, beta) >= 0) || h+b == 0 || math.IsInf(h+b+beta, 1) {
		panic(fmt.Errorf("%s: %+v must be finite and not negative, with Holding or Shortage above 0", name, costs))
	}
	hinge := ops.Softplus
	if beta == 0 {
		hinge, beta = ops.ReLU, 1
	}
	excess := ops.Scale(beta, residual(name, order, demand))
	return meanOverRows(name, ops.Add(ops.Scale(h/beta, hinge(excess)), ops.Scale(b/beta, hinge(ops.Neg(excess)))), options)
}

func residual(name string, prediction, target *gorgonia.Node) *gorgonia.Node {
	return ops.Sub(prediction, matched(name, prediction, target))
}
