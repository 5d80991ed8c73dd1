package stable_test

import (
	"math"
	"testing"

	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/losses"
	"github.com/csbo/csbo/ops"
)

var (
	add, sub, mul, div = ops.Add, ops.Sub, ops.Mul, ops.Div
	exp, log, sum      = ops.Exp, ops.Log, ops.Sum
	sigmoid, square    = ops.Sigmoid, ops.Square
	number, raw        = ops.Scalar, gorgonia.Must
)

func vector(data ...float64) node { return ops.Constant(data) }
func oneMinus(a node) node        { return sub(number(1), a) }
func pow(a node, p float64) node  { return ops.Pow(a, number(p)) }
func element(a node, i int) node  { return ops.Slice(a, 0, i, i+1) }
func softmax(a node) node         { return ops.Softmax(a, 0) }
func norm(a node) node            { return ops.Norm(a, 2) }
func masked(a node) node          { return add(a, vector(0, 0, math.Inf(-1))) }

// spellings are ways to write one function, with its value, its gradient and
// the first column of its Hessian at a point where the plain formula fails.
var spellings = []struct {
	name             string
	at               numbers
	value            float64
	gradient, column numbers
	ways             []func(a node) node
}{
	{"log sigmoid", numbers{-800}, -800, numbers{1}, numbers{0}, []func(node) node{
		func(a node) node { return log(sigmoid(a)) },
		func(a node) node { return log(oneMinus(sigmoid(ops.Neg(a)))) },
		func(a node) node { return log(add(ops.Neg(ops.Reshape(sigmoid(ops.Neg(a)), 1, 1)), vector(1))) },
		func(a node) node { return ops.Log1p(ops.Neg(sigmoid(ops.Neg(a)))) },
		func(a node) node { return log(ops.Scale(0.1, sub(number(10), ops.Scale(10, sigmoid(ops.Neg(a)))))) },
		func(a node) node { return ops.Mean(log(ops.Broadcast(sigmoid(a), 3, 1))) },
		func(a node) node { return log(div(number(1), add(number(1), exp(ops.Neg(a))))) },
		func(a node) node { return log(oneMinus(div(number(1), add(number(1), exp(a))))) },
		func(a node) node { return log(oneMinus(div(exp(ops.Neg(a)), add(exp(ops.Neg(a)), number(1))))) },
		func(a node) node { return log(ops.Scale(0.5, add(number(1), ops.Tanh(ops.Scale(0.5, a))))) },
		func(a node) node { return ops.Neg(ops.Log1p(exp(ops.Neg(a)))) },
		func(a node) node { return ops.Scale(math.Ln2, ops.Log2(sigmoid(a))) },
		func(a node) node { return ops.Scale(2, log(ops.Sqrt(sigmoid(a)))) },
		func(a node) node { return raw(gorgonia.Log(raw(gorgonia.Sigmoid(a)))) },
		func(a node) node { return log(ops.Softplus(a)) },
		func(a node) node { return log(log(add(number(1), exp(a)))) },
		func(a node) node { return log(exp(a)) },
	}},
	{"a, through exponentials", numbers{800}, 800, numbers{1}, numbers{0}, []func(node) node{
		func(a node) node { return log(sub(exp(a), number(1))) },
		func(a node) node { return log(add(exp(a), square(a))) },
		func(a node) node { return log(add(exp(a), exp(ops.Neg(a)))) },
		func(a node) node { return div(a, add(number(1), exp(ops.Neg(a)))) },
		func(a node) node { return mul(a, mul(exp(a), exp(ops.Neg(a)))) },
		func(a node) node { return mul(a, div(sub(exp(a), exp(ops.Neg(a))), add(exp(a), exp(ops.Neg(a))))) },
	}},
	{"log(1 − tanh²)", numbers{400}, 2*math.Ln2 - 800, numbers{-2}, numbers{0}, []func(node) node{
		func(a node) node { return log(oneMinus(square(ops.Tanh(a)))) },
		func(a node) node { return log(oneMinus(mul(ops.Tanh(a), ops.Tanh(a)))) },
		func(a node) node { return ops.Log1p(ops.Neg(pow(ops.Tanh(a), 2))) },
		func(a node) node { return log(mul(oneMinus(ops.Tanh(a)), add(number(1), ops.Tanh(a)))) },
	}},
	{"log Σ exp", numbers{-900, -900}, math.Ln2 - 900, numbers{0.5, 0.5}, numbers{0.25, -0.25}, []func(node) node{
		func(a node) node { return log(sum(exp(a))) },
		func(a node) node { return log(ops.Scale(2, ops.Mean(exp(ops.Reshape(a, 2, 1))))) },
		func(a node) node { return log(add(exp(element(a, 0)), exp(element(a, 1)))) },
		func(a node) node { return log(ops.Dot(vector(1, 1), exp(a))) },
		func(a node) node { return log(sum(mul(vector(1, 1, 0), exp(ops.Concat(0, a, vector(5000)))))) },
		func(a node) node { return ops.Mean(log(ops.MatMul(ops.Constant(numbers{1, 1, 1, 1}, 2, 2), exp(a)))) },
		func(a node) node { return raw(gorgonia.Log(raw(gorgonia.Sum(raw(gorgonia.Exp(a)))))) },
	}},
	{"a running sum", numbers{800, 800, 1}, 2400 + 2*math.Ln2, numbers{2, 1, 0}, numbers{0.5, -0.5, 0}, []func(node) node{
		func(a node) node { return log(ops.Cumsum(exp(a), 0)) },
		func(a node) node { return log(ops.Cumsum(mul(vector(1, 1, 0), exp(a)), -1)) },
		func(a node) node {
			return ops.Mean(log(ops.Cumsum(exp(ops.Broadcast(ops.Reshape(a, 3, 1), 2, 3, 2)), 1)), 0, 2)
		},
		func(a node) node { return ops.Scale(2, log(ops.Sqrt(ops.Cumsum(exp(a), 0)))) },
		func(a node) node { return ops.Slice(log(ops.Cumsum(ops.Pad(exp(a), 0, 0, 1), 0)), 0, 0, 3) },
		func(a node) node { return log(ops.Cumsum(ops.Where(vector(1, 1, 0), exp(a), number(0)), 0)) },
		func(a node) node { return log(ops.Cumsum(ops.Maximum(exp(a), number(5)), 0)) },
		func(a node) node { return log(ops.Cumsum(ops.Concat(0, exp(ops.Slice(a, 0, 0, 2)), element(a, 2)), 0)) },
	}},
	{"a running sum that starts far below its end", numbers{-2000, 1, 3000}, 1001, numbers{1, 1, 1}, numbers{0, 0, 0}, []func(node) node{
		func(a node) node { return log(ops.Cumsum(exp(a), 0)) },
		func(a node) node { return add(log(ops.Cumsum(softmax(a), 0)), ops.LogSumExp(a)) },
		func(a node) node { return div(ops.Cumsum(mul(a, exp(a)), 0), ops.Cumsum(exp(a), 0)) },
	}},
	{"a weighted mean of zeros", numbers{0, 0}, 0, numbers{0.5, 0.5}, numbers{0.5, -0.5}, []func(node) node{
		func(a node) node { e := exp(add(a, number(800))); return div(sum(mul(a, e)), sum(e)) },
		func(a node) node {
			e := exp(add(a, number(800)))
			return element(div(ops.Cumsum(mul(a, e), 0), ops.Cumsum(e, 0)), 1)
		},
	}},
	{"a clipped overflow", numbers{-1, 5, 800}, 2 + 1/math.E, numbers{1 / math.E, 0, 0}, numbers{1 / math.E, 0, 0}, []func(node) node{
		func(a node) node { return ops.Clip(exp(a), 0, 1) },
		func(a node) node { return ops.Clip(square(exp(ops.Scale(0.5, a))), math.Inf(-1), 1) },
		func(a node) node { return ops.Minimum(exp(a), number(1)) },
		func(a node) node { return ops.Neg(ops.Maximum(number(-1), ops.Neg(exp(a)))) },
		func(a node) node { return oneMinus(ops.ReLU(oneMinus(exp(a)))) },
		func(a node) node { return ops.Min(ops.Stack(0, exp(a), vector(1, 1, 1)), 0) },
		func(a node) node { return ops.Neg(ops.MaxPool1D(ops.Neg(ops.Stack(1, exp(a), vector(1, 1, 1))))) },
	}},
	{"a clipped pole", numbers{1, 0}, -99, numbers{1, 0}, nil, []func(node) node{
		func(a node) node { return ops.Maximum(add(log(a), number(1)), number(-100)) },
		func(a node) node { return ops.Maximum(sub(number(2), div(number(1), a)), number(-100)) },
		func(a node) node { return sub(ops.Maximum(ops.Scale(2, ops.Sqrt(a)), number(1)), number(51)) },
	}},
	{"a saturated overflow", numbers{800}, 1, numbers{0}, numbers{0}, []func(node) node{
		func(a node) node { return ops.Tanh(exp(a)) },
		func(a node) node { return sigmoid(mul(a, exp(a))) },
		func(a node) node { return ops.Erf(ops.Expm1(a)) },
		func(a node) node { return oneMinus(exp(ops.Neg(exp(a)))) },
	}},
	{"log softmax", numbers{0, 5000}, -5000, numbers{1, -1}, numbers{0, 0}, []func(node) node{
		func(a node) node { return element(log(softmax(a)), 0) },
		func(a node) node { return log(ops.Gather(softmax(a), number(0))) },
		func(a node) node { return log(sum(mul(softmax(a), ops.OneHot(number(0), 2)))) },
		func(a node) node { return log(element(div(exp(a), sum(exp(a))), 0)) },
		func(a node) node { return element(log(oneMinus(softmax(a))), 1) },
	}},
	{"a masked class", numbers{0, 0, 0}, -math.Ln2, numbers{0.5, -0.5, 0}, numbers{-0.25, 0.25, 0}, []func(node) node{
		func(a node) node { return ops.Neg(losses.CrossEntropy(masked(a), vector(1, 0, 0))) },
		func(a node) node { return ops.Neg(losses.CrossEntropy(add(a, log(vector(1, 1, 0))), number(0))) },
		func(a node) node { return mul(log(softmax(masked(a))), vector(1, 0, 0)) },
		func(a node) node { return ops.Dot(vector(1, 0, 0), ops.LogSoftmax(masked(a), 0)) },
		func(a node) node { return sub(ops.Dot(vector(1, 0, 0), masked(a)), ops.LogSumExp(masked(a))) },
		func(a node) node {
			e := mul(vector(1, 1, 0), exp(a))
			return mul(vector(1, 0, 0), log(div(e, sum(e))))
		},
		func(a node) node {
			return mul(vector(1, 0, 0), sub(ops.LogSoftmax(masked(a), 0), log(vector(1, 0, 0))))
		},
	}},
	{"a mask under a temperature", numbers{1, 0, 0}, math.Log(1 + math.E), numbers{1 / (1 + 1/math.E), 1 / (1 + math.E), 0}, nil, []func(node) node{
		func(a node) node { return ops.LogSumExp(div(masked(a), ops.Cos(element(a, 2)))) },
	}},
	{"masked entropy", numbers{0, 0, 0}, -math.Ln2, numbers{0, 0, 0}, numbers{0.25, -0.25, 0}, []func(node) node{
		func(a node) node { return mul(softmax(masked(a)), log(softmax(masked(a)))) },
	}},
	{"x·log x", numbers{2, 0}, 4 * math.Log(4), numbers{4*math.Log(4) + 4, 0}, numbers{2*math.Log(4) + 6, 0}, []func(node) node{
		func(a node) node { return mul(square(a), log(square(a))) },
		func(a node) node { return mul(square(a), log(div(square(a), vector(1, 0)))) },
	}},
	{"a label of 0 on a probability of 0", numbers{0.5, 0}, -math.Ln2, numbers{2, 0}, numbers{-4, 0}, []func(node) node{
		func(a node) node { return mul(vector(1, 0), log(a)) },
		func(a node) node { return mul(vector(1, 0), log(oneMinus(oneMinus(a)))) },
	}},
	{"a squared norm", numbers{0, 0}, 0, numbers{0, 0}, numbers{2, 0}, []func(node) node{
		func(a node) node { return square(norm(a)) },
		func(a node) node { return pow(ops.Reshape(norm(a), 1), 2) },
		func(a node) node { return mul(norm(a), norm(a)) },
		func(a node) node { return mul(mul(ops.Cos(sum(a)), norm(a)), ops.Reshape(norm(a), 1)) },
		func(a node) node { return ops.Scale(4, square(ops.Scale(0.5, norm(a)))) },
		func(a node) node { return square(ops.Sqrt(ops.Dot(a, a))) },
		func(a node) node { return square(ops.Abs(a)) },
		func(a node) node { return square(ops.Norm(ops.Reshape(a, 2, 1), 2, 1)) },
		func(a node) node { rows := ops.Norm(ops.Reshape(a, 2, 1), 2, 1); return ops.Dot(rows, rows) },
		func(a node) node { return raw(gorgonia.Square(raw(gorgonia.Norm(a, 0, 2)))) },
	}},
	{"norms at 0", numbers{0, 0}, 0, numbers{0, 0}, numbers{0, 0}, []func(node) node{
		func(a node) node { return ops.Norm(a, 3) },
		func(a node) node { return pow(norm(a), 3) },
		func(a node) node { return pow(sum(square(a)), 2) },
		func(a node) node { return raw(gorgonia.Norm(a, 0, 4)) },
	}},
	{"a large norm", numbers{3e200, 4e200}, 5e200, numbers{0.6, 0.8}, numbers{0.128e-200, -0.096e-200}, twoNorms},
	{"a small norm", numbers{3e-200, 4e-200}, 5e-200, numbers{0.6, 0.8}, numbers{0.128e200, -0.096e200}, twoNorms},
	{"a high norm", numbers{-1e5, 1}, 1e5, numbers{-1, 0}, numbers{0, 0}, []func(node) node{
		func(a node) node { return ops.Norm(a, 2000) },
		func(a node) node { return ops.Scale(1e10, ops.Norm(ops.Scale(1e-10, a), 100)) },
		func(a node) node { return pow(sum(pow(ops.Abs(a), 101)), 1.0/101) },
	}},
	{"the logarithm of a power", numbers{1e-3}, 400 * math.Log(1e-3), numbers{4e5}, numbers{-4e8}, []func(node) node{
		func(a node) node { return log(pow(a, 400)) },
		func(a node) node { return ops.Scale(2, log(sum(pow(a, 200)))) },
	}},
}

var twoNorms = []func(node) node{
	norm,
	func(a node) node { return ops.Sqrt(ops.Dot(a, a)) },
	func(a node) node { return pow(ops.Scale(2, ops.Mean(mul(a, a))), 0.5) },
	func(a node) node { return ops.Sqrt(add(square(element(a, 0)), square(element(a, 1)))) },
	func(a node) node { return norm(ops.Reshape(a, 2, 1)) },
	func(a node) node { return raw(gorgonia.Norm(a, 0, 2)) },
}

func TestFiniteResultsAreComputedFinitely(t *testing.T) {
	for _, c := range spellings {
		for i, way := range c.ways {
			t.Run(c.name+" "+string(rune('a'+i)), func(t *testing.T) {
				value, gradient, column := spelt(t, way, c.at)
				near(t, "the value", value, numbers{c.value})
				near(t, "the gradient", gradient, c.gradient)
				near(t, "the Hessian's column", column, c.column)
			})
		}
	}
}

func TestResultsThatAreNotFiniteStaySo(t *testing.T) {
	for name, f := range map[string]func(a node) node{
		"a masked label":        func(a node) node { return losses.CrossEntropy(masked(a), number(2)) },
		"log 0":                 func(a node) node { return mul(vector(1, 0, 0), log(a)) },
		"log of a sum of zeros": func(a node) node { return log(ops.Dot(a, exp(a))) },
		"log of a negative sum": func(a node) node { return log(ops.Dot(vector(1, -1, -1), exp(a))) },
		"log of a zero norm":    func(a node) node { return log(sum(square(a))) },
	} {
		if value, _, _ := spelt(t, f, numbers{0, 0, 0}); !math.IsNaN(value[0] - value[0]) {
			t.Errorf("%s is %v", name, value)
		}
	}
}
