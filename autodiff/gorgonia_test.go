package autodiff_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/csbo/csbo/autodiff"
	"github.com/csbo/csbo/internal/testcases"
	"github.com/csbo/csbo/losses"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/ops"
	"github.com/csbo/csbo/solvers"
)

type node = *gorgonia.Node

var raw = gorgonia.Must

func vector(name string, data ...float64) model.Values {
	return model.Values{{Name: name, Shape: tensor.Shape{len(data)}, Data: data}}
}

// upper makes f = Σ build(x) the upper objective of a trivial problem.
func upper(size int, build func(x node) node) model.Problem {
	return model.Problem{
		X: []model.Var{{Name: "x", Shape: tensor.Shape{size}}},
		Y: []model.Var{{Name: "y", Shape: tensor.Shape{1}}},
		F: func(x, _, _, _ model.Inputs) node { return ops.Sum(build(x.Get("x"))) },
		G: func(_, y, _, _ model.Inputs) node { return losses.L2(y.Get("y")) },
	}
}

func evaluate(problem model.Problem, engine autodiff.Engine, x []float64) (autodiff.Gradients, error) {
	oracle, err := autodiff.NewOracle(problem, model.Schema{}, engine)
	if err != nil {
		return autodiff.Gradients{}, err
	}
	return oracle.Gradients(autodiff.Point{X: vector("x", x...), Y: vector("y", 1), Z: vector("y", 1), Lambda: 1})
}

func refused(t *testing.T, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Errorf("got the error %v, want one with %q", err, word)
		}
	}
}

func dense(data ...float64) *tensor.Dense { return tensor.New(tensor.WithBacking(data)) }

func counting(n int) []float64 {
	data := make([]float64, n)
	for i := range data {
		data[i] = float64(i)
	}
	return data
}

// spike differs from zeros only in the middle, which gorgonia neither prints nor hashes.
func spike(height float64) []float64 { return []float64{0, 0, 0, 0, 0, height, 0, 0, 0, 0, 0} }

func timesSpike(x node, height float64) node {
	return raw(gorgonia.HadamardProd(x, gorgonia.NewConstant(dense(spike(height)...))))
}

// Each row has gorgonia's builder and ours. gorgonia's gives the right answer
// or is refused with the name of ours, which gives the right answer on both engines.
var faults = []struct {
	name      string
	x         []float64
	raw, safe func(x node) node
	remedy    string
	// compiles says that the compiled engine takes gorgonia's form.
	compiles bool
	f        float64
	gradient []float64
}{
	{
		name: "softmax of large logits", x: []float64{0, 0, 800, 0}, remedy: "ops.Softmax",
		raw: func(x node) node { return raw(gorgonia.SoftMax(ops.Reshape(x, 2, 2))) },
		safe: func(x node) node {
			return ops.Mul(ops.Softmax(ops.Reshape(x, 2, 2), -1), ops.Constant([]float64{1, 3}))
		},
		f: 3, gradient: []float64{-0.5, 0.5, 0, 0},
	},
	{
		name: "outer product", x: []float64{1, 2, 3, 4}, remedy: "ops.Outer", compiles: true,
		raw:  func(x node) node { return raw(gorgonia.OuterProd(ops.Slice(x, 0, 0, 2), ops.Slice(x, 0, 2, 4))) },
		safe: func(x node) node { return ops.Outer(ops.Slice(x, 0, 0, 2), ops.Slice(x, 0, 2, 4)) },
		f:    21, gradient: []float64{7, 7, 3, 3},
	},
	{
		name: "indexing", x: []float64{1, 2, 3, 4}, remedy: "ops.Gather", compiles: true,
		raw: func(x node) node {
			indices := gorgonia.NewConstant(tensor.New(tensor.WithBacking([]int{2, 0})))
			return ops.Dot(raw(gorgonia.ByIndices(x, indices, 0)), ops.Constant([]float64{10, 20}))
		},
		safe: func(x node) node {
			return ops.Dot(ops.Gather(x, ops.Constant([]float64{2, 0})), ops.Constant([]float64{10, 20}))
		},
		f: 50, gradient: []float64{20, 0, 10, 0},
	},
	{
		name: "log2", x: []float64{4}, remedy: "ops.Log2", compiles: true,
		raw: func(x node) node { return raw(gorgonia.Log2(x)) }, safe: ops.Log2,
		f: 2, gradient: []float64{0.25 / math.Ln2},
	},
	{
		name: "inverse root", x: []float64{4}, remedy: "ops.InverseSqrt", compiles: true,
		raw: func(x node) node { return raw(gorgonia.InverseSqrt(x)) }, safe: ops.InverseSqrt,
		f: 0.5, gradient: []float64{-0.0625},
	},
	{
		name: "softplus above 16", x: []float64{16.01}, remedy: "ops.Softplus", compiles: true,
		raw: func(x node) node { return raw(gorgonia.Softplus(x)) }, safe: ops.Softplus,
		f: math.Log(1 + math.Exp(16.01)), gradient: []float64{1 / (1 + math.Exp(-16.01))},
	},
	{
		name: "2-norm at 0", x: []float64{0, 0}, remedy: "ops.Norm", compiles: true,
		raw:  func(x node) node { return raw(gorgonia.Norm(x, 0, 2)) },
		safe: func(x node) node { return ops.Norm(x, 2) },
		f:    0, gradient: []float64{0, 0},
	},
	{
		name: "two unnamed inputs", x: []float64{1, 1}, remedy: "ops.Constant",
		raw: func(x node) node {
			input := func(data ...float64) node {
				return gorgonia.NewVector(x.Graph(), tensor.Float64, gorgonia.WithShape(2), gorgonia.WithValue(dense(data...)))
			}
			return ops.Mul(x, raw(gorgonia.Sub(input(1, 2), input(3, 4))))
		},
		safe: func(x node) node {
			return ops.Mul(x, ops.Sub(ops.Constant([]float64{1, 2}), ops.Constant([]float64{3, 4})))
		},
		f: -4, gradient: []float64{-2, -2},
	},
	{
		name: "constants that differ in the middle", x: counting(11), remedy: "ops.Constant",
		raw: func(x node) node {
			return ops.Add(timesSpike(x, 1), timesSpike(x, 2))
		},
		safe: func(x node) node {
			return ops.Add(raw(gorgonia.HadamardProd(x, ops.Constant(spike(1)))), raw(gorgonia.HadamardProd(x, ops.Constant(spike(2)))))
		},
		f: 15, gradient: spike(3),
	},
	{
		name: "constants with one name", x: []float64{1}, remedy: "ops.Scalar",
		raw: func(x node) node {
			named := func(v float64) node { return gorgonia.NewConstant(v, gorgonia.WithName("c")) }
			return raw(gorgonia.Mul(raw(gorgonia.Mul(x, named(2))), named(3)))
		},
		safe: func(x node) node { return ops.Mul(ops.Mul(x, ops.Scalar(2)), ops.Scalar(3)) },
		f:    6, gradient: []float64{6},
	},
	{
		name: "slices 256 apart", x: counting(258), remedy: "ops.Slice",
		raw: func(x node) node {
			square := func(start int) node { return raw(gorgonia.Square(raw(gorgonia.Slice(x, gorgonia.S(start, start+2))))) }
			return ops.Add(square(0), square(256))
		},
		safe: func(x node) node {
			return ops.Add(ops.Square(ops.Slice(x, 0, 0, 2)), ops.Square(ops.Slice(x, 0, 256, 258)))
		},
		f: 1 + 256*256 + 257*257, gradient: slices.Concat([]float64{0, 2}, make([]float64, 254), []float64{512, 514}),
	},
	{
		name: "softmax beside log-softmax", x: []float64{0, 0}, remedy: "ops.LogSoftmax",
		raw:  func(x node) node { raw(gorgonia.SoftMax(x)); return raw(gorgonia.LogSoftMax(x)) },
		safe: func(x node) node { return ops.Add(ops.Softmax(x, 0), ops.LogSoftmax(x, 0)) },
		f:    1 - 2*math.Ln2, gradient: []float64{0, 0},
	},
	{
		name: "log-sum-exp", x: []float64{1, 2, 3}, remedy: "ops.LogSumExp",
		raw:  func(x node) node { return raw(gorgonia.LogSumExp(x, 0)) },
		safe: func(x node) node { return ops.LogSumExp(x) },
		f:    3.40760596444438, gradient: []float64{0.09003057317038046, 0.24472847105479767, 0.6652409557748219},
	},
	{
		name: "1-norm", x: []float64{1, -2}, remedy: "ops.Norm",
		raw:  func(x node) node { return raw(gorgonia.Norm(x, 0, 1)) },
		safe: func(x node) node { return ops.Norm(x, 1) },
		f:    3, gradient: []float64{1, -1},
	},
	{
		name: "slice with a step", x: counting(6), remedy: "ops.SliceStep",
		raw:  func(x node) node { return raw(gorgonia.Slice(x, gorgonia.S(0, 5, 2))) },
		safe: func(x node) node { return ops.SliceStep(x, 0, 0, 5, 2) },
		f:    6, gradient: []float64{1, 0, 1, 0, 1, 0},
	},
	{
		name: "one element", x: []float64{1, 2, 3}, remedy: "ops.Slice", compiles: true,
		raw:  func(x node) node { return raw(gorgonia.At(x, 1)) },
		safe: func(x node) node { return ops.Slice(x, 0, 1, 2) },
		f:    2, gradient: []float64{0, 1, 0},
	},
}

func TestGorgoniaFaultsGiveTheRightValueOrARefusal(t *testing.T) {
	for _, fault := range faults {
		t.Run(fault.name, func(t *testing.T) {
			right := func(got autodiff.Gradients) {
				t.Helper()
				testcases.Near(t, "f", testcases.Numbers(got.F), testcases.Numbers(fault.f), 1e-13)
				testcases.Near(t, "∇f", got.X, vector("x", fault.gradient...), 1e-13)
			}
			for _, engine := range engines {
				right(must(evaluate(upper(len(fault.x), fault.safe), engine, fault.x)))
				got, err := evaluate(upper(len(fault.x), fault.raw), engine, fault.x)
				if fault.compiles && engine == autodiff.Compiled {
					right(must(got, err))
				} else {
					refused(t, err, fault.remedy)
				}
			}
		})
	}
}

// gorgonia reuses stale gradients in a second call of Grad, fails on a second
// variable or an unused one, and keeps old values without a reset.
func TestGradientsAreIndependentOfEachOtherAndOfEarlierRuns(t *testing.T) {
	problem := model.Problem{
		X: []model.Var{{Name: "x", Shape: tensor.Shape{1}}, {Name: "unused", Shape: tensor.Shape{2}}},
		Y: []model.Var{{Name: "y", Shape: tensor.Shape{2}}},
		F: func(x, y, _, _ model.Inputs) node {
			return raw(gorgonia.Add(raw(gorgonia.Sum(raw(gorgonia.Cube(y.Get("y"))))), raw(gorgonia.Sum(x.Get("x")))))
		},
		G: func(_, y, _, _ model.Inputs) node { return raw(gorgonia.Sum(raw(gorgonia.Square(y.Get("y"))))) },
	}
	for _, engine := range engines {
		oracle := must(autodiff.NewOracle(problem, model.Schema{}, engine))
		at := autodiff.Point{X: append(vector("x", 1), vector("unused", 5, 5)...), Y: vector("y", 7, 7), Z: vector("y", 7, 7), Lambda: 3}
		must(oracle.Gradients(at))
		at.Y, at.Z = vector("y", 1, 2), vector("y", 1, 2)
		got := must(oracle.Gradients(at))
		testcases.Near(t, "∇_y g", got.Y, vector("y", 2, 4), 0)
		testcases.Near(t, "∇_z L", got.Z, vector("y", 9, 24), 0)
		testcases.Near(t, "∇_x L", got.X, append(vector("x", 1), vector("unused", 0, 0)...), 0)
	}
}

// With g = Σy³ − 3x·y, y* = √x and ∇²g = 6y, which gorgonia's Grad of a gradient halves.
func TestSecondDerivativesAreRight(t *testing.T) {
	problem := model.Problem{
		X: []model.Var{{Name: "x", Shape: tensor.Shape{2}}},
		Y: []model.Var{{Name: "y", Shape: tensor.Shape{2}, Init: model.Constant(1.5)}},
		F: func(_, y, _, _ model.Inputs) node { return raw(gorgonia.Sum(y.Get("y"))) },
		G: func(x, y, _, _ model.Inputs) node {
			return ops.Sub(raw(gorgonia.Sum(raw(gorgonia.Cube(y.Get("y"))))), ops.Scale(3, ops.Dot(x.Get("x"), y.Get("y"))))
		},
	}
	score := must(must(solvers.NewYardstick(problem, nil, solvers.YardstickSettings{})).Score(t.Context(), vector("x", 1, 4)))
	testcases.Near(t, "∇F", score.Gradient, vector("x", 3.0/6, 3.0/12), 1e-7)
}

func TestAMergeBetweenFAndGIsRefusedOnlyWhereTheyShareAGraph(t *testing.T) {
	problem := upper(11, func(x node) node { return timesSpike(x, 1) })
	problem.G = func(x, y, _, _ model.Inputs) node {
		return ops.Add(losses.L2(y.Get("y")), ops.Sum(timesSpike(x.Get("x"), 2)))
	}
	for _, engine := range []autodiff.Engine{autodiff.Compiled, autodiff.Tape} {
		if got := must(evaluate(problem, engine, counting(11))); got.F != 5 || got.G != 10.5 {
			t.Errorf("on %v, f = %v and g = %v, want 5 and 10.5", engine, got.F, got.G)
		}
	}
	_, err := autodiff.Lagrangian(problem, model.Schema{})
	refused(t, err, "merged", "ops.Constant")
}

func TestGorgoniaFormsThatAreSafeAreAccepted(t *testing.T) {
	long := func(x node) node { return raw(gorgonia.Slice(x, gorgonia.S(1, 3))) }
	for name, c := range map[string]struct {
		build func(node) node
		f     float64
	}{
		"one slice of a long axis under Mean":    {func(x node) node { return raw(gorgonia.Mean(long(x))) }, 1.5},
		"one slice of a long axis under Rectify": {func(x node) node { return raw(gorgonia.Rectify(long(x))) }, 3},
		"one large constant in a loss": {func(x node) node {
			return losses.Huber(ops.Slice(x, 0, 0, 11), gorgonia.NewConstant(dense(counting(11)...)), 1)
		}, 0},
		"one number twice": {func(x node) node {
			return ops.Add(ops.Mul(long(x), gorgonia.NewConstant(0.1)), gorgonia.NewConstant(0.1))
		}, 0.5},
		"1 + a beside its logarithm": {func(x node) node {
			a := raw(gorgonia.Add(gorgonia.NewConstant(1.0), ops.Slice(x, 0, 1, 3)))
			return ops.Add(raw(gorgonia.Log(a)), a)
		}, math.Log(6) + 5},
	} {
		for _, engine := range engines {
			got, err := evaluate(upper(300, c.build), engine, counting(300))
			if err != nil || math.Abs(got.F-c.f) > 1e-14 {
				t.Errorf("%s on %v: got %v, %v; want %v", name, engine, got.F, err, c.f)
			}
		}
	}
}

func TestGorgoniasOtherProductsCompile(t *testing.T) {
	cube := func(x node) node { return ops.Reshape(x, 2, 3, 4) }
	for name, c := range map[string][2]func(x node) node{
		"batched": {
			func(x node) node { return raw(gorgonia.BatchedMatMul(cube(x), cube(ops.Sin(x)), false, true)) },
			func(x node) node { return ops.MatMul(cube(x), ops.Transpose(cube(ops.Sin(x)), 0, 2, 1)) },
		},
		"tensordot": {
			func(x node) node {
				return raw(gorgonia.Tensordot([]int{1}, []int{1}, cube(x), ops.Reshape(ops.Sin(x), 8, 3)))
			},
			func(x node) node {
				return ops.MatMul(ops.Transpose(cube(x), 0, 2, 1), ops.Transpose(ops.Reshape(ops.Sin(x), 8, 3)))
			},
		},
		"log(1 + exp)": {
			func(x node) node {
				return raw(gorgonia.Log(raw(gorgonia.Add(gorgonia.NewConstant(1.0), raw(gorgonia.Exp(ops.Scale(40, x)))))))
			},
			func(x node) node { return ops.Softplus(ops.Scale(40, x)) },
		},
	} {
		var got [2]autodiff.Gradients
		for i, build := range c {
			weighted := func(x node) node {
				flat := ops.Reshape(build(x), -1)
				return ops.Dot(flat, ops.Constant(counting(flat.Shape()[0])))
			}
			got[i] = must(evaluate(upper(24, weighted), autodiff.Compiled, counting(24)))
		}
		testcases.Near(t, name, got[0].X, got[1].X, 1e-13)
	}
}
