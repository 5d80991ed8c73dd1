package ops_test

import (
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/autodiff"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/ops"
)

func vector(data ...float64) node { return ops.Constant(data) }

// Each function is of a = [−1 0 4]. The second derivative is that of the sum of the first.
func TestDerivativesAtEdges(t *testing.T) {
	nan, zero := math.NaN(), ops.Scalar(0)
	ifPositive := func(a, b node) node { return ops.Where(ops.Less(zero, a), b, zero) }
	for name, c := range map[string]struct {
		f             func(a node) node
		first, second []float64
	}{
		"an unused root":     {func(a node) node { return ifPositive(a, ops.Sqrt(a)) }, []float64{0, 0, 0.25}, []float64{0, 0, -1.0 / 32}},
		"an unused quotient": {func(a node) node { return ops.Where(a, ops.Div(ops.Scalar(8), a), a) }, []float64{-8, 1, -0.5}, []float64{-16, 0, 0.25}},
		"nested choices": {func(a node) node {
			return ifPositive(a, ops.Where(ops.Less(a, ops.Scalar(5)), ops.Mul(a, ops.Log(a)), ops.Sqrt(ops.Neg(a))))
		}, []float64{0, 0, math.Log(4) + 1}, []float64{0, 0, 0.25}},
		"a missing target, and an exact fit": {func(a node) node {
			targets := vector(nan, 0, 1)
			return ops.Where(ops.Equal(targets, targets), ops.Square(ops.Sub(a, targets)), zero)
		}, []float64{0, 0, 6}, []float64{0, 2, 2}},
		"an unused row of features": {func(a node) node {
			return ops.Where(vector(0, 1), ops.Square(ops.MatMul(ops.Constant([]float64{nan, 1, math.Inf(1), 1, 2, 1}, 2, 3), a)), zero)
		}, []float64{6, 12, 6}, []float64{8, 16, 8}},
		"an unused image": {func(a node) node {
			out := ops.Conv1D(ops.Constant([]float64{nan, 1, 1, 1, 2, 1}, 2, 1, 3), ops.Reshape(a, 1, 1, 3), nil)
			return ops.Where(vector(0, 1), ops.Square(ops.Reshape(out, 2)), zero)
		}, []float64{6, 12, 6}, []float64{8, 16, 8}},
		"an unused reduction": {func(a node) node {
			return ops.Where(zero, ops.LogSumExp(ops.Log(a)), ops.Sum(ops.Square(a)))
		}, []float64{-2, 0, 8}, []float64{2, 2, 2}},
		"a hidden node after a stable rewrite": {func(a node) node { // the slope in a is 2·hidden·2a, and that one's in hidden is 4a
			hidden := ops.Add(ops.Square(ops.Sqrt(ops.Square(a))), ops.Scalar(1))
			return ops.Grad(ops.Sum(ops.Grad(ops.Sum(ops.Square(hidden)), a)), hidden)
		}, []float64{4, 4, 4}, []float64{0, 0, 0}},
		"the ends of a clip": {func(a node) node { return ops.Square(ops.Clip(a, -1, 0)) }, []float64{-2, 0, 0}, []float64{2, 2, 0}},
		"a tie in a pooling": {func(a node) node {
			return ops.MaxPool1D(ops.Reshape(ops.Square(ops.Add(a, ops.Scalar(0.5))), 1, 3))
		}, []float64{-1, 0, 0}, []float64{2, 0, 0}},
	} {
		first := func(x model.Inputs) node { return ops.Sum(c.f(x.Get("a"))) }
		second := func(x model.Inputs) node { return ops.Sum(ops.Grad(first(x), x.Get("a"))) }
		for _, engine := range []autodiff.Engine{autodiff.Compiled, autodiff.Tape} {
			for order, f := range []func(model.Inputs) node{first, second} {
				got, err := gradientAt(model.Values{{Name: "a", Shape: []int{3}, Data: []float64{-1, 0, 4}}}, engine, f)
				if want := [][]float64{c.first, c.second}[order]; err != nil || !floats.EqualApprox(got.Get("a"), want, 1e-14) {
					t.Errorf("%s on %v: derivative %d is %v, %v; want %v", name, engine, order+1, got.Get("a"), err, want)
				}
			}
		}
	}
}

func TestOwnOpsOfOneNameStayApart(t *testing.T) {
	got, err := eval(func(_, v node) node {
		times := func(c float64) node {
			return ops.Define("times", func(a float64) float64 { return c * a }, func(float64) float64 { return c })(v)
		}
		return ops.Sub(times(3), times(2))
	})
	if err != nil || !floats.Equal(got.Data, []float64{1, 0, 2}) {
		t.Errorf("got %v, %v", got.Data, err)
	}
}

func TestABadlyScaledMatrixIsNotSingular(t *testing.T) {
	got, err := eval(func(_, v node) node { return ops.Solve(ops.Diag(vector(1e-100, 1, 1e100)), v) })
	if err != nil || !floats.EqualApprox(got.Data, []float64{1e100, 0, 2e-100}, 1e-15) {
		t.Errorf("got %v, %v", got.Data, err)
	}
}

// A solver recovers from a NaN by taking shorter steps, but not from an error.
func TestMatricesPassOnNaN(t *testing.T) {
	got, err := eval(func(_, v node) node {
		a := ops.Diag(ops.Mul(v, vector(1, math.NaN(), 1)))
		return ops.Stack(0, ops.Sum(ops.Solve(a, v)), ops.LogDet(a), ops.Sum(ops.Cholesky(a)))
	})
	if nan := math.NaN(); err != nil || !floats.Same(got.Data, []float64{nan, nan, nan}) {
		t.Errorf("got %v, %v", got.Data, err)
	}
}

func TestBadNetworksAndMatricesAreErrors(t *testing.T) {
	gram := func(m node) node { return ops.MatMul(ops.Transpose(m), ops.Scale(0.1, m)) } // of rank 2, but for rounding
	image := func(m node) node { return ops.Reshape(m, 1, 1, 2, 3) }
	slope := func(a, v node) node { return ops.Grad(ops.Sum(a), v) }
	for want, build := range map[string]func(m, v node) node{
		"solve: a 3×3 matrix is singular":  func(m, v node) node { return ops.Solve(gram(m), v) },
		"logdet: a 3×3 matrix is singular": func(m, _ node) node { return ops.LogDet(gram(m)) },
		"cholesky: a matrix is singular":   func(m, _ node) node { return ops.Cholesky(gram(m)) },
		"has the determinant -3":           func(m, _ node) node { return ops.LogDet(ops.Slice(m, 1, 0, 2)) },
		"(2,3) is not a square matrix":     ops.Solve,
		"must have as many rows":           func(m, _ node) node { return ops.Solve(gram(m), m) },
		"must have 4 axes":                 func(m, _ node) node { return ops.Conv2D(image(m), m, nil) },
		"the bias is (3), and must be (1)": func(m, v node) node { return ops.Conv2D(image(m), image(m), v) },
		"the window spans 3 elements":      func(m, _ node) node { return ops.Conv2D(image(m), image(m), nil, ops.Dilation(2)) },
		"stride 0":                         func(m, _ node) node { return ops.MeanPool1D(m, ops.Stride(0)) },
		"Padding is [1 2]":                 func(m, _ node) node { return ops.MaxPool1D(m, ops.Padding(1, 2)) },
		"holds only padding":               func(m, _ node) node { return ops.MaxPool1D(m, ops.Padding(2)) },
		"needs an axis of channels":        func(m, _ node) node { return ops.MaxPool2D(m) },
		"cannot form 2 equal groups":       func(m, _ node) node { return ops.GroupNorm(m, 2, nil, nil) },
		"no variance":                      func(_, v node) node { return ops.BatchNorm(ops.Reshape(v, 1, 3), v, v) },
		"the input's last axes are (2)":    func(m, v node) node { return ops.LayerNorm(ops.Transpose(m), v, nil) },
		"stack: shape mismatch":            func(m, v node) node { return ops.Stack(0, m, v) },
		"use Slice to cut":                 func(m, _ node) node { return ops.Pad(m, 0, -1, 0) },
		"low is 2":                         func(m, _ node) node { return ops.Clip(m, 2, 1) },
		"must be a scalar":                 ops.Grad,
		"is a constant":                    func(m, _ node) node { return slope(m, vector(1)) },
		"no derivative of order 3":         func(_, v node) node { return slope(slope(slope(arctan(v), v), v), v) },
		"op failing: panic: no":            func(m, _ node) node { return ops.Define("failing", func(float64) float64 { panic("no") }, math.Cos)(m) },
		"derivatives is nil":               func(m, _ node) node { return ops.Define("sin", math.Sin, nil)(m) },
		"both build a maximum":             func(m, _ node) node { return gorgonia.Must(gorgonia.AveragePool1D(image(m), 2, 0, 1)) },
	} {
		if _, err := eval(build); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got the error %v, want one with %q", err, want)
		}
	}
}

func TestTiesShareEquallyOverAnyAxes(t *testing.T) {
	x := model.Values{{Name: "a", Shape: []int{2, 2, 2}, Data: []float64{1, 1, 0, 2, 1, 0, 0, 2}}}
	want := []float64{1.0 / 3, 1.0 / 3, 0, 0.5, 1.0 / 3, 0, 0, 0.5}
	for name, f := range map[string]func(a node) node{
		"Max":  func(a node) node { return ops.Max(a, 0, 2) },
		"Min":  func(a node) node { return ops.Neg(ops.Min(ops.Neg(a), -1, 0)) },
		"Norm": func(a node) node { return ops.Norm(a, math.Inf(1), 2, 0) },
	} {
		for _, engine := range []autodiff.Engine{autodiff.Compiled, autodiff.Tape} {
			got, err := gradientAt(x, engine, func(x model.Inputs) node { return ops.Sum(f(x.Get("a"))) })
			if err != nil || !floats.EqualApprox(got.Get("a"), want, 1e-15) {
				t.Errorf("%s on %v: the gradient is %v, %v; want %v", name, engine, got.Get("a"), err, want)
			}
		}
	}
}
