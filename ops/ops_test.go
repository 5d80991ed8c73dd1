package ops_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/autodiff"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/ops"
)

type node = *gorgonia.Node

// eval applies build to the matrix [[1 2 3] [4 5 6]] and the vector [1 0 2].
func eval(build func(m, v node) node) (model.Tensor, error) {
	return autodiff.NewFunction(func(x, _, _, _ model.Inputs) node { return build(x.Get("m"), x.Get("v")) }).Eval(model.Values{
		{Name: "m", Shape: []int{2, 3}, Data: []float64{1, 2, 3, 4, 5, 6}},
		{Name: "v", Shape: []int{3}, Data: []float64{1, 0, 2}},
	}, nil, nil, nil)
}

func TestResultsFollowNumPy(t *testing.T) {
	for name, c := range map[string]struct {
		build func(m, v node) node
		shape []int
		data  []float64
	}{
		"broadcast row":    {func(m, v node) node { return ops.Sub(m, v) }, []int{2, 3}, []float64{0, 2, 1, 3, 5, 4}},
		"broadcast both":   {func(m, v node) node { return ops.Mul(ops.Slice(m, 1, 0, 1), v) }, []int{2, 3}, []float64{1, 0, 2, 4, 0, 8}},
		"matrix by vector": {ops.MatMul, []int{2}, []float64{7, 16}},
		"vector by matrix": {func(m, v node) node { return ops.MatMul(v, ops.Transpose(m)) }, []int{2}, []float64{7, 16}},
		"vector by vector": {func(_, v node) node { return ops.MatMul(v, v) }, nil, []float64{5}},
		"stack by vector":  {func(m, v node) node { return ops.MatMul(ops.Reshape(m, 2, 1, 3), v) }, []int{2, 1}, []float64{7, 16}},
		"vector by stack":  {func(m, v node) node { return ops.MatMul(v, ops.Reshape(m, 2, 3, 1)) }, []int{2, 1}, []float64{7, 16}},
		"matrix by stack":  {func(m, _ node) node { return ops.MatMul(m, ops.Reshape(m, 2, 3, 1)) }, []int{2, 2, 1}, []float64{14, 32, 32, 77}},
		"sum of last axis": {func(m, _ node) node { return ops.Sum(m, -1) }, []int{2}, []float64{6, 15}},
		"sum of two axes":  {func(m, _ node) node { return ops.Sum(ops.Broadcast(m, 2, 2, 3), 0, 2) }, []int{2}, []float64{12, 30}},
		"mean":             {func(m, _ node) node { return ops.Mean(m, 0) }, []int{3}, []float64{2.5, 3.5, 4.5}},
		"max":              {func(m, _ node) node { return ops.Max(m) }, nil, []float64{6}},
		"norms": {func(_, v node) node {
			return ops.Add(ops.Norm(ops.Neg(v), 3), ops.Norm(ops.Neg(v), math.Inf(1)))
		}, nil, []float64{math.Cbrt(9) + 2}},
		"softmax of columns": {func(m, _ node) node { return ops.Softmax(ops.Scale(800, m), 0) }, []int{2, 3}, []float64{0, 0, 0, 1, 1, 1}},
		"transpose":          {func(m, _ node) node { return ops.Transpose(m) }, []int{3, 2}, []float64{1, 4, 2, 5, 3, 6}},
		"slice keeps axes":   {func(m, _ node) node { return ops.Slice(m, 1, 1, 2) }, []int{2, 1}, []float64{2, 5}},
		"slice with a step":  {func(m, _ node) node { return ops.SliceStep(m, -1, 0, 3, 2) }, []int{2, 2}, []float64{1, 3, 4, 6}},
		"concat":             {func(m, _ node) node { return ops.Concat(1, ops.Slice(m, 1, 2, 3), m) }, []int{2, 4}, []float64{3, 1, 2, 3, 6, 4, 5, 6}},
		"gather rows":        {func(m, v node) node { return ops.Gather(ops.Transpose(m), v) }, []int{3, 2}, []float64{2, 5, 1, 4, 3, 6}},
		"gather by a scalar": {func(m, _ node) node { return ops.Gather(m, ops.Scalar(1)) }, []int{3}, []float64{4, 5, 6}},
		"one-hot":            {func(_, v node) node { return ops.OneHot(v, 3) }, []int{3, 3}, []float64{0, 1, 0, 1, 0, 0, 0, 0, 1}},
		"comparisons": {func(_, v node) node {
			return ops.Add(ops.Less(v, ops.Scalar(1)), ops.LessEq(v, ops.Scalar(1)), ops.Scale(4, ops.Equal(v, ops.Scalar(2))))
		}, []int{3}, []float64{1, 2, 4}},
		"constants alone": {func(_, _ node) node { return ops.Exp(ops.Scale(0, ops.Constant([]float64{1, 2}))) }, []int{2}, []float64{1, 1}},
		"an exact difference survives scaling": {func(_, v node) node {
			return ops.Scale(1e9/3, ops.Sub(ops.Add(v, ops.Scalar(0.1)), ops.Add(ops.Scalar(0.1), v)))
		}, []int{3}, []float64{0, 0, 0}},
	} {
		got, err := eval(c.build)
		if err != nil || !slices.Equal(got.Shape, c.shape) || !floats.EqualApprox(got.Data, c.data, 1e-14) {
			t.Errorf("%s: got %v %v, %v; want %v %v", name, got.Shape, got.Data, err, c.shape, c.data)
		}
	}
}

func TestBadOperandsAreErrors(t *testing.T) {
	for want, build := range map[string]func(m, v node) node{
		"(3,2) and (3) do not broadcast": func(m, v node) node { return ops.Add(ops.Transpose(m), v) },
		"cannot multiply (3) by (2,3)":   func(m, v node) node { return ops.MatMul(v, m) },
		"use Mul for a scalar":           func(m, _ node) node { return ops.MatMul(ops.Scalar(2), m) },
		"dot: shape mismatch":            ops.Dot,
		"has no axis 2":                  func(m, _ node) node { return ops.Sum(m, 2) },
		"given twice":                    func(m, _ node) node { return ops.Sum(m, 1, -1) },
		"not an order":                   func(m, _ node) node { return ops.Transpose(m, 1) },
		"cannot become (-1,4)":           func(m, _ node) node { return ops.Reshape(m, -1, 4) },
		"number of elements":             func(m, _ node) node { return ops.Reshape(m, 5) },
		"does not broadcast to (3)":      func(m, _ node) node { return ops.Broadcast(m, 3) },
		"2:4:1 is empty or outside":      func(m, _ node) node { return ops.Slice(m, 1, 2, 4) },
		"may differ only along axis 0":   func(m, v node) node { return ops.Concat(0, m, v) },
		"index 2 is not":                 ops.Gather,
		"must be at least 1":             func(m, _ node) node { return ops.Norm(m, 0.5) },
		"cannot fill (2,2)":              func(_, _ node) node { return ops.Constant([]float64{1}, 2, 2) },
		"operand is nil":                 func(m, _ node) node { return ops.Add(m, nil) },
	} {
		if _, err := eval(build); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got the error %v, want one with %q", err, want)
		}
	}
}
