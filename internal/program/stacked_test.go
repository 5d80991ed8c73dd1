package program_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/internal/testcases"
	"github.com/csbo/csbo/losses"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/ops"
)

type term = *gorgonia.Node

// The batch equals the width, so that a mistaken axis has the right length.
const batch, width = 2, 2

// rowModel has x and y of two numbers each, and η of two rows a.
func rowModel(t *testing.T, f, g func(x, y, a term) term) *program.Model {
	t.Helper()
	of := func(build func(x, y, a term) term) model.Func {
		return func(x, y, eta, _ model.Inputs) term {
			return ops.Add(ops.Sum(build(x.Get("x"), y.Get("y"), eta.Get("a"))), ops.Sum(x.Get("x")))
		}
	}
	m, err := program.NewModel(model.Problem{X: []model.Var{{Name: "x", Shape: []int{width}}}, Y: []model.Var{{Name: "y", Shape: []int{width}}}, F: of(f), G: of(g)},
		model.Schema{Eta: []model.Field{{Name: "a", Shape: []int{batch, width}}}}, program.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func lowerAt(t *testing.T, m *program.Model, eta ...[]float64) float64 {
	t.Helper()
	e := m.NewEvaluator()
	copy(e.X, []float64{0.3, -0.7})
	copy(e.Y, []float64{1.1, 0.4})
	for i, tensor := range m.Eta.View(e.Eta) {
		copy(tensor.Data, eta[i])
	}
	if err := e.Run(program.Lower); err != nil {
		t.Fatal(err)
	}
	return *e.Value
}

func TestAllRowsAtOnceGiveTheExpectationOrAreRefused(t *testing.T) {
	const rows = 3
	table, weights := testcases.Draw(rand.New(rand.NewPCG(1, 2)), "a", 1, rows, width).Data, []float64{0.5, 0.3, 0.2}
	for name, c := range map[string]struct {
		coupled bool
		g       func(x, y, a term) term
	}{
		"a mean":            {false, func(_, y, a term) term { return ops.Mean(ops.Square(ops.MatMul(a, y))) }},
		"a sum":             {false, func(x, y, a term) term { return ops.Add(ops.Sum(ops.Exp(ops.Mul(a, y))), losses.Proximal(y, x)) }},
		"a fixed divisor":   {false, func(_, y, a term) term { return ops.Scale(1.0/7, ops.Sum(ops.Tanh(ops.MatMul(y, ops.Transpose(a))))) }},
		"a Gram matrix":     {false, func(_, y, a term) term { return ops.Dot(y, ops.MatMul(ops.MatMul(ops.Transpose(a), a), y)) }},
		"within each row":   {false, func(_, y, a term) term { return ops.LogSumExp(ops.Mul(a, y), 1) }},
		"flattened":         {false, func(_, y, a term) term { return ops.Square(ops.Reshape(ops.Mul(a, y), -1)) }},
		"a square of a sum": {true, func(_, y, a term) term { return ops.Square(ops.Sum(ops.MatMul(a, y))) }},
		"a norm":            {true, func(_, y, a term) term { return ops.Norm(ops.MatMul(a, y), 2) }},
		"across the rows":   {true, func(_, y, a term) term { return ops.LogSumExp(ops.Mul(a, y), 0) }},
		"the worst row":     {true, func(_, y, a term) term { return ops.Max(ops.MatMul(a, y)) }},
		"centred":           {true, func(_, y, a term) term { return ops.Square(ops.MatMul(ops.Sub(a, ops.Mean(a, 0)), y)) }},
		"pairs of rows":     {true, func(_, y, a term) term { return ops.Square(ops.MatMul(ops.Mul(a, y), ops.Transpose(a))) }},
		"by position":       {true, func(_, y, a term) term { return ops.Square(ops.MatMul(y, a)) }},
		"the first row":     {true, func(_, y, a term) term { return ops.Square(ops.MatMul(ops.Slice(a, 0, 0, 1), y)) }},
	} {
		m := rowModel(t, c.g, c.g)
		var want float64
		var samples, chances []float64
		for i := range rows * rows {
			sample := append(append([]float64{}, table[i/rows*width:][:width]...), table[i%rows*width:][:width]...)
			samples, chances = append(samples, sample...), append(chances, weights[i/rows]*weights[i%rows])
			want += chances[i] * lowerAt(t, m, sample)
		}
		if got := lowerAt(t, m.Stacked([]int{0}, []int{rows * rows}), samples, chances); math.Abs(got-want) > 1e-12 {
			t.Errorf("%s: all samples at once give %v, want %v", name, got, want)
		}
		perRow := m.PerRow([]int{0})
		if (perRow == nil) != c.coupled {
			t.Errorf("%s: is it coupled? got %v", name, perRow == nil)
		} else if perRow != nil {
			if got := lowerAt(t, perRow.Stacked([]int{0}, []int{rows}), table, weights); math.Abs(got-want) > 1e-12 {
				t.Errorf("%s: all rows at once give %v, want %v", name, got, want)
			}
		}
	}
}

func TestWhatTheGraphProves(t *testing.T) {
	type traits struct{ stronglyConvex, zeroSum, rounded, atZero, elsewhere bool }
	fit := func(_, y, a term) term { return losses.L2(ops.MatMul(a, y)) }
	ridge := func(x, y, a term) term { return ops.Add(fit(x, y, a), losses.L2(y, losses.Weights(ops.Exp(x)))) }
	sine := ops.Define("sine", math.Sin, math.Cos)
	plus := func(extra func(x, y, a term) term) func(x, y, a term) term {
		return func(x, y, a term) term { return ops.Add(ridge(x, y, a), ops.Sum(extra(x, y, a))) }
	}
	for name, c := range map[string]struct {
		f, g func(x, y, a term) term
		want traits
	}{
		"a ridge":              {fit, ridge, traits{stronglyConvex: true}},
		"rows alone":           {fit, fit, traits{}},
		"a weight of any sign": {fit, func(x, y, _ term) term { return losses.L2(y, losses.Weights(x)) }, traits{}},
		"half of y":            {fit, func(_, y, _ term) term { return losses.L2(ops.Slice(y, 0, 0, 1)) }, traits{}},
		"less a square":        {fit, plus(func(_, y, _ term) term { return ops.Neg(ops.Square(y)) }), traits{}},
		"a network":            {fit, plus(func(_, y, a term) term { return ops.Tanh(ops.MatMul(a, y)) }), traits{}},
		"a lasso":              {fit, plus(func(_, y, _ term) term { return ops.Abs(y) }), traits{stronglyConvex: true, atZero: true}},
		"a hinge":              {fit, plus(func(_, y, a term) term { return ops.ReLU(ops.MatMul(a, y)) }), traits{stronglyConvex: true, elsewhere: true}},
		"an op of one's own":   {fit, plus(func(_, y, _ term) term { return sine(y) }), traits{}},
		"one with a kink":      {fit, plus(func(_, y, _ term) term { return ops.Kinked(sine(y)) }), traits{elsewhere: true}},
		"a squared hinge":      {fit, plus(func(_, y, a term) term { return ops.Square(ops.ReLU(ops.MatMul(a, y))) }), traits{stronglyConvex: true, rounded: true}},
		"a game":               {func(x, y, a term) term { return ops.Sub(ops.Sum(ops.Sin(x)), ridge(x, y, a)) }, ridge, traits{stronglyConvex: true, zeroSum: true}},
		"nearly a game":        {func(x, y, a term) term { return ops.Scale(-1.000001, ridge(x, y, a)) }, ridge, traits{stronglyConvex: true}},
		"a game near y = 0": {func(x, y, a term) term {
			return ops.Sub(losses.L2(ops.ReLU(ops.Sub(y, ops.Scalar(9)))), ridge(x, y, a))
		},
			ridge, traits{stronglyConvex: true}},
	} {
		m := rowModel(t, c.f, c.g)
		kinks := m.Kinks()
		if got := (traits{m.StronglyConvex(), m.ZeroSum(), kinks.Rounded, kinks.AtZero[0], kinks.Elsewhere}); got != c.want {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}
