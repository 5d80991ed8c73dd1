package losses

import (
	"fmt"

	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/internal/compiler/prim"
	"github.com/csbo/csbo/ops"
)

// CrossEntropy is −Σ labels·log softmax(logits). The logits have shape
// (rows, classes), or (classes) for one row. The labels are either one class
// index for each row, or probabilities of the logits' shape, such as one-hot rows.
// A logit of −Inf masks its class, which costs nothing where its label is 0.
func CrossEntropy(logits, labels *gorgonia.Node, options ...Option) *gorgonia.Node {
	const name = "cross-entropy"
	logits, labels = classRows(name, logits, labels)
	return ops.Neg(meanOverRows(name, ops.Mul(labels, ops.LogSoftmax(logits, 1)), options))
}

// ErrorRate is the share of rows whose largest logit is not at the label, for
// operands as [CrossEntropy] takes them. A tie counts as a random guess among
// the tied classes. It is for measuring: its gradient in the logits is 0.
func ErrorRate(logits, labels *gorgonia.Node, options ...Option) *gorgonia.Node {
	const name = "error rate"
	logits, labels = classRows(name, logits, labels)
	top := ops.Equal(logits, nodes.Along(prim.Max, 1, logits))
	right := ops.Div(ops.Sum(ops.Mul(top, labels), 1), ops.Sum(top, 1))
	return meanOverRows(name, ops.Sub(ops.Scalar(1), right), options)
}

// Logistic is the cross-entropy of sigmoid(logits) against labels between 0
// and 1. Any other label, such as −1, is an error when the graph runs.
func Logistic(logits, labels *gorgonia.Node, options ...Option) *gorgonia.Node {
	const name = "logistic loss"
	p := nodes.Do(prim.Probability, matched(name, logits, labels))
	// The loss is softplus(z) − p·z, and also softplus(−z) − (p − 1)·z. With the smaller factor, nothing cancels at large logits.
	flipped := ops.Less(ops.Scalar(0.5), p)
	sign := ops.Sub(ops.Scalar(1), ops.Scale(2, flipped))
	return meanOverRows(name, ops.Sub(ops.Softplus(ops.Mul(sign, logits)), ops.Mul(ops.Sub(p, flipped), logits)), options)
}

// Hinge is max(0, 1 − score) for a label of 1, and max(0, 1 + score) for a label of 0 or −1: that of a support vector machine.
// Any label above 0 counts as 1.
func Hinge(scores, labels *gorgonia.Node, options ...Option) *gorgonia.Node {
	const name = "hinge loss"
	signs := ops.Sub(ops.Scale(2, ops.Less(ops.Scalar(0), matched(name, scores, labels))), ops.Scalar(1))
	return meanOverRows(name, ops.ReLU(ops.Sub(ops.Scalar(1), ops.Mul(signs, scores))), options)
}

// classRows returns the logits and the labels, both as (rows, classes).
func classRows(name string, logits, labels *gorgonia.Node) (_, _ *gorgonia.Node) {
	shape := nodes.Shape(logits)
	if len(shape) == 0 || len(shape) > 2 || shape[len(shape)-1] < 2 {
		panic(fmt.Errorf("%s: the logits have shape %v, and need (rows, classes) with at least two classes; "+
			"use Logistic for one logit in each row", name, shape))
	}
	shape = shape.Padded(2)
	logits = nodes.Reshape(logits, shape)
	if given := nodes.Shape(labels); given.Size() == shape[0] && len(squeezed(given)) <= 1 {
		return logits, ops.OneHot(ops.Reshape(labels, -1), shape[1])
	}
	return logits, matched(name, logits, labels)
}
