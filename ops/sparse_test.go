package ops_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/autodiff"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/ops"
)

// Both are [[0 0 3] [−1 0 0]]. Two entries of the first add up to the 3.
func sparseMatrix() node {
	return ops.Sparse([]int{0, 1, 0}, []int{2, 0, 2}, []float64{1, -1, 2}, 2, 3)
}
func denseMatrix() node { return ops.Constant([]float64{0, 0, 3, -1, 0, 0}, 2, 3) }

func TestSparseAgreesWithDense(t *testing.T) {
	for name, build := range map[string]func(s, m, v node) node{
		"by a vector":   func(s, _, v node) node { return ops.MatMul(s, v) },
		"by a matrix":   func(s, m, _ node) node { return ops.MatMul(s, ops.Transpose(m)) },
		"by a stack":    func(s, m, _ node) node { return ops.MatMul(s, ops.Reshape(m, 2, 3, 1)) },
		"a vector by":   func(s, _, v node) node { return ops.MatMul(ops.Slice(v, 0, 1, 3), s) },
		"a stack by":    func(s, m, _ node) node { return ops.MatMul(ops.Reshape(m, 3, 1, 2), s) },
		"transposed":    func(s, m, _ node) node { return ops.MatMul(m, ops.Transpose(s)) },
		"by itself":     func(s, _, v node) node { return ops.Mul(ops.MatMul(ops.Transpose(s), s), v) },
		"in another op": func(s, m, _ node) node { return ops.Mul(s, m) },
		"beside its like": func(s, _, v node) node {
			return ops.Sub(ops.MatMul(s, v), ops.MatMul(ops.Sparse(nil, nil, nil, 2, 3), v))
		},
	} {
		got, err := eval(func(m, v node) node { return build(sparseMatrix(), m, v) })
		want, _ := eval(func(m, v node) node { return build(denseMatrix(), m, v) })
		if err != nil || !slices.Equal(got.Shape, want.Shape) || !slices.Equal(got.Data, want.Data) {
			t.Errorf("%s: got %v, %v, want %v", name, got, err, want)
		}
		f := func(x, y, _, _ model.Inputs) node {
			return ops.Sum(ops.Sin(build(sparseMatrix(), x.Get("m"), y.Get("v"))))
		}
		problem := model.Problem{X: []model.Var{{Name: "m", Shape: []int{2, 3}}}, Y: []model.Var{{Name: "v", Shape: []int{3}}}, F: f,
			G: func(x, y, eta, xi model.Inputs) node { return ops.Add(f(x, y, eta, xi), ops.Sum(y.Get("v"))) }}
		for _, engine := range []autodiff.Engine{autodiff.Compiled, autodiff.Tape} {
			if _, err := autodiff.CheckGradients(problem, nil, autodiff.CheckOptions{Engine: engine}); err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
}

func TestASparseMatrixMayBeFarTooLargeToBeDense(t *testing.T) {
	const n = 300_000
	got, err := eval(func(_, v node) node {
		return ops.Sum(ops.MatMul(ops.Sparse([]int{n - 1}, []int{2}, []float64{4}, n, n), ops.Pad(v, 0, 0, n-3)))
	})
	if err != nil || got.Data[0] != 8 {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestBadSparseMatricesAreRefused(t *testing.T) {
	one := []int{0}
	for want, build := range map[string]func(v node) node{
		"must be two sizes":     func(node) node { return ops.Sparse(one, one, []float64{1}, 3) },
		"1 rows, 0 columns":     func(node) node { return ops.Sparse(one, nil, []float64{1}, 3, 3) },
		"entry 0 is at (0,3)":   func(node) node { return ops.Sparse(one, []int{3}, []float64{1}, 3, 3) },
		"entry 0 is NaN":        func(node) node { return ops.Sparse(one, one, []float64{math.NaN()}, 3, 3) },
		"multiply (3) by (2,3)": func(v node) node { return ops.MatMul(v, sparseMatrix()) },
		"use ops.MatMul":        func(v node) node { return gorgonia.Must(gorgonia.Mul(sparseMatrix(), v)) },
	} {
		if _, err := eval(func(_, v node) node { return build(v) }); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got the error %v, want one with %q", err, want)
		}
	}
}
