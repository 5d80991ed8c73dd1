package testcases

import (
	"math"
	"math/rand/v2"
	"slices"

	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/losses"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/ops"
)

type node = *gorgonia.Node

// Random returns a problem of random ops on random shapes, and a source for it.
// With raw, gorgonia's own builders are mixed in.
func Random(seed uint64, raw bool) (model.Problem, model.Source) {
	rng := rand.New(rand.NewPCG(seed, 0))
	sizes := []int{1, 1 + rng.IntN(3), 2 + rng.IntN(8), 2 + rng.IntN(30)}
	shape := func() []int {
		shape := make([]int, []int{0, 1, 1, 2, 2, 2, 2, 3}[rng.IntN(8)])
		for i := range shape {
			shape[i] = sizes[rng.IntN(len(sizes)-len(shape)/3)]
		}
		return shape
	}
	matrix := []int{sizes[3], sizes[1+rng.IntN(2)]}
	start := model.Normal(0, 0.5)
	objective := func(stream uint64) model.Func {
		return func(x, y, eta, xi model.Inputs) node {
			g := grower{rand.New(rand.NewPCG(seed, stream)), raw, eta.Get("index"),
				[]node{x.Get("a"), x.Get("m"), y.Get("b"), y.Get("m"), eta.Get("c"), eta.Get("rows"), xi.Get("d")}}
			fit := ops.Mean(ops.Sin(ops.MatMul(eta.Get("rows"), y.Get("m"))))
			return ops.Add(g.objective(), fit, losses.Proximal(y.Get("m"), x.Get("m")), losses.L2(y.Get("b")))
		}
	}
	problem := model.Problem{
		X: []model.Var{{Name: "a", Shape: shape(), Init: start}, {Name: "m", Shape: matrix, Init: start}},
		Y: []model.Var{{Name: "b", Shape: shape(), Init: start}, {Name: "m", Init: model.FromX("m")}},
		F: objective(1),
		G: objective(1 + seed%3), // sometimes f's own graph, so that the two share everything
	}
	return problem, Normals(
		[]model.Field{{Name: "d", Shape: shape()}},
		[]model.Field{{Name: "c", Shape: shape()}, {Name: "rows", Shape: []int{sizes[rng.IntN(3)], sizes[3]}}, {Name: "index", Shape: []int{3}}},
	)
}

// Normals draws standard normal numbers, but 0 or 1 for a tensor named "index".
func Normals(xi, eta []model.Field) model.Source {
	fill := func(rng *rand.Rand, values model.Values) error {
		for _, t := range values {
			for i := range t.Data {
				if t.Data[i] = rng.NormFloat64(); t.Name == "index" {
					t.Data[i] = float64(rng.IntN(2))
				}
			}
		}
		return nil
	}
	return datasets.FromFunc(model.Schema{Xi: xi, Eta: eta}, func(rng *rand.Rand, xi model.Values) (model.Sampler, error) {
		return model.SamplerFunc(fill), fill(rng, xi)
	})
}

// grower adds random ops to a pool of nodes.
type grower struct {
	*rand.Rand
	raw   bool
	index node
	pool  []node
}

func (g *grower) objective() node {
	inputs := len(g.pool)
	for want := inputs + 4 + g.IntN(12); len(g.pool) < want; {
		if n := g.try(); n != nil && n.Shape().TotalSize() <= 2000 {
			g.pool = append(g.pool, n)
		}
	}
	total := ops.Scalar(0)
	for _, n := range g.pool[inputs:] {
		if g.IntN(2) == 0 || n == g.pool[len(g.pool)-1] {
			total = ops.Add(total, ops.Mean(ops.Sin(n)))
		}
	}
	return total
}

// try returns nil where the operands do not fit.
func (g *grower) try() node {
	defer func() { _ = recover() }()
	a, b := g.pool[len(g.pool)-1-g.IntN(1+g.IntN(len(g.pool)))], g.pool[g.IntN(len(g.pool))]
	if g.raw && g.IntN(2) == 0 {
		return g.rawOp(a, b)
	}
	return g.op(a, b)
}

func positive(a node) node { return ops.Add(ops.Scalar(0.5), ops.Sigmoid(a)) }

func (g *grower) constantLike(shape []int) node {
	t := model.NewValues(model.Field{Shape: shape})[0]
	for i := range t.Data {
		t.Data[i] = g.NormFloat64()
	}
	return ops.Reshape(ops.Constant(t.Data), shape...)
}

func (g *grower) op(a, b node) node {
	shape := []int(a.Shape())
	axis := g.IntN(max(1, len(shape)))
	if g.IntN(3) == 0 {
		return g.everydayOp(a, b, axis)
	}
	switch g.IntN(20) {
	case 0, 1:
		unary := []func(node) node{ops.Neg, ops.Abs, ops.Square, ops.Sin, ops.Cos, ops.Tanh, ops.Sigmoid, ops.Softplus, ops.ReLU}
		return unary[g.IntN(len(unary))](a)
	case 2:
		unary := []func(node) node{ops.Sqrt, ops.InverseSqrt, ops.Exp, ops.Expm1, ops.Log, ops.Log1p, ops.Log2}
		return unary[g.IntN(len(unary))](positive(a))
	case 3, 4, 5:
		return []node{ops.Add(a, b), ops.Sub(a, b), ops.Mul(a, b), ops.Sub(ops.Scale(g.NormFloat64(), a), ops.Mul(b, b))}[g.IntN(4)]
	case 6:
		return []node{ops.Div(a, positive(b)), ops.Pow(positive(a), ops.Tanh(b)), ops.Maximum(a, b), ops.Minimum(a, b)}[g.IntN(4)]
	case 7, 8, 9:
		return ops.MatMul(a, b)
	case 10:
		return ops.MatMul(a, ops.Transpose(b))
	case 11:
		return ops.MatMul(ops.Transpose(a), b)
	case 12:
		return []node{ops.Sum(a, axis), ops.Mean(a, axis), ops.Max(a, axis), ops.LogSumExp(a, axis), ops.Norm(positive(a), float64(1+g.IntN(3)), axis)}[g.IntN(5)]
	case 13:
		return []node{ops.Softmax(a, axis), ops.LogSoftmax(a, axis)}[g.IntN(2)]
	case 14:
		start := g.IntN(shape[axis])
		return ops.SliceStep(a, axis, start, start+1+g.IntN(shape[axis]-start), 1+g.IntN(2))
	case 15:
		return ops.Transpose(a, g.Perm(len(shape))...)
	case 16:
		return []node{ops.Reshape(a, -1), ops.Reshape(a, -1, 1), ops.Reshape(a, 1, -1), ops.Broadcast(a, slices.Concat([]int{2}, shape)...)}[g.IntN(4)]
	case 17:
		return ops.Concat(axis, a, b, a)
	case 18:
		return ops.Gather(ops.Concat(0, a, ops.Neg(a)), g.index)
	}
	return []node{ops.Mul(a, g.constantLike(shape)), ops.Outer(ops.Sum(a, axis), g.constantLike([]int{3}))}[g.IntN(2)]
}

var softsign = ops.Define("softsign",
	func(a float64) float64 { return a / math.Hypot(1, a) },
	func(a float64) float64 { return math.Pow(1+a*a, -1.5) })

func (g *grower) everydayOp(a, b node, axis int) node {
	switch g.IntN(10) {
	case 0: // the root is NaN where it is not taken
		return ops.Where(ops.Less(ops.Scalar(0.2), a), ops.Sqrt(ops.Add(a, ops.Scalar(0.1))), b)
	case 1:
		return []node{ops.Clip(a, -0.3, 0.4), ops.Erf(a), ops.GELU(a), ops.Kinked(softsign(a)), ops.Mul(a, ops.StopGradient(ops.Sum(g.index)))}[g.IntN(5)]
	case 2:
		return []node{ops.Cumsum(a, axis), ops.Pad(a, axis, g.IntN(3), g.IntN(3)), ops.Sub(a, ops.KeepDims(ops.Min, a, axis)), ops.Stack(axis, a, ops.Cos(a))}[g.IntN(4)]
	case 3:
		return ops.Diag(a)
	case 4:
		a = ops.Reshape(a, a.Shape()[0], -1)
		definite := ops.Add(ops.MatMul(a, ops.Transpose(a)), ops.Diag(positive(ops.Sum(a, 1))))
		return []node{ops.Solve(definite, ops.Cos(a)), ops.Cholesky(definite), ops.LogDet(definite)}[g.IntN(3)]
	case 5:
		return ops.Grad(ops.Mean(ops.Sin(ops.Mul(a, b))), b)
	case 6:
		a = ops.Add(ops.Concat(1, a, ops.Cos(a)), ops.Pad(ops.Broadcast(ops.Scalar(2), a.Shape()...), 1, 0, a.Shape()[1])) // never near constant
		channels := ops.Mean(ops.Reshape(ops.Mean(a, 0), a.Shape()[1], -1), 1)
		return []node{ops.LayerNorm(a, ops.Mean(a, 0), nil), ops.GroupNorm(a, 1, channels, ops.Sin(channels)), ops.BatchNorm(ops.Concat(0, a, ops.Sub(a, ops.Scalar(1))), channels, nil)}[g.IntN(3)]
	}
	return g.windowOp(a, b)
}

func (g *grower) windowOp(a, b node) node {
	options := []ops.WindowOption{ops.Stride(1 + g.IntN(2)), ops.Padding(g.IntN(2)), ops.Dilation(1 + g.IntN(2))}
	filters := func(shape ...int) node { return ops.Sin(ops.Add(g.constantLike(shape), ops.Mean(b))) }
	images := ops.Stack(0, a, ops.Cos(a))
	switch g.IntN(5) {
	case 0:
		return ops.Conv1D(a, filters(2, a.Shape()[a.Dims()-2], 1+g.IntN(3)), nil, options...)
	case 1:
		return ops.Conv2D(images, filters(3, images.Shape()[images.Dims()-3], 1+g.IntN(3), 1+g.IntN(3)), filters(3), options...)
	case 2:
		return ops.MaxPool2D(images, options[:g.IntN(4)]...)
	case 3:
		return ops.MeanPool2D(images, options[:g.IntN(4)]...)
	}
	return []node{ops.MaxPool1D(images, options...), ops.MeanPool1D(images, options...)}[g.IntN(2)]
}
