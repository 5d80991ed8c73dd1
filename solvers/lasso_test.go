package solvers_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/losses"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/ops"
	"github.com/csbo/csbo/solvers"
)

func TestALassoHoweverItIsWritten(t *testing.T) {
	for name, penalty := range map[string]func(x, y node) node{
		"L1":   func(x, y node) node { return losses.L1(y, losses.Weights(x)) },
		"Norm": func(x, y node) node { return ops.Mul(x, ops.Norm(y, 1)) },
		"Abs":  func(x, y node) node { return ops.Sum(ops.Abs(ops.Mul(x, y))) },
		"ReLU": func(x, y node) node { return ops.Mul(x, ops.Sum(ops.Add(ops.ReLU(y), ops.ReLU(ops.Neg(y))))) },
		"in parts": func(x, y node) node {
			return ops.Mul(x, ops.Add(losses.L1(ops.Slice(y, 0, 0, 1)), losses.L1(ops.Slice(y, 0, 1, 3))))
		},
	} {
		problem := limited(3, firstOfY, func(x, y node) node { return ops.Add(towards(3, 0.5, -2)(x, y), penalty(x, y)) }, nil)
		s := must(adaptAt(t, problem, at(1)))
		if wantClose(t, name, s.Y.Get("y"), 1e-8, 2, 0, -1); s.Stalled || s.Y.Get("y")[1] != 0 {
			t.Errorf("%s: got %+v", name, s)
		}
		wantClose(t, name+": F′", scoreAt(t, problem, at(1)).Gradient.Get("x"), 1e-8, -1)
	}
	part := limited(3, firstOfY, func(x, y node) node { return ops.Add(towards(-0.5, 0.5, -2)(x, y), losses.L1(ops.Slice(y, 0, 1, 3))) }, nil)
	wantClose(t, "a part of y", must(adaptAt(t, part, at(1))).Y.Get("y"), 1e-8, -0.5, 0, -1)
}

// elasticNet has x = log λ for each feature.
func elasticNet(features int, ridge float64) model.Problem {
	fit := func(y, eta model.Inputs, prefix string) node {
		return losses.Squared(ops.MatMul(eta.Get(prefix+"a"), y.Get("w")), eta.Get(prefix+"b"))
	}
	return model.Problem{
		X: []model.Var{{Name: "x", Shape: []int{features}, Init: model.Constant(-3)}}, Y: []model.Var{{Name: "w", Shape: []int{features}}},
		F: func(_, y, eta, _ model.Inputs) node { return fit(y, eta, "val_") },
		G: func(x, y, eta, _ model.Inputs) node {
			return ops.Add(fit(y, eta, ""), losses.L1(y.Get("w"), losses.Weights(ops.Exp(x.Get("x")))), ops.Scale(ridge, losses.L2(y.Get("w"))))
		},
	}
}

// sparseRows has correlated features, of which the first five matter.
func sparseRows(rng *rand.Rand, rows, features int) (*mat.Dense, []float64) {
	a, b := normalMatrix(rng, rows, features), make([]float64, rows)
	for i := range b {
		row := a.RawRowView(i)
		floats.AddConst(rng.NormFloat64(), row)
		b[i] = floats.Dot(row[:5], []float64{2, -2, 1, -1, 1}) + 0.5*rng.NormFloat64()
	}
	return a, b
}

func coordinateDescent(a *mat.Dense, b, logLambda []float64, ridge float64) []float64 {
	rows, columns := float64(len(b)), mat.DenseCopyOf(a.T())
	w, residual := make([]float64, len(logLambda)), slices.Clone(b)
	for moved := 1.0; moved > 1e-12; {
		moved = 0
		for j, old := range w {
			column := columns.RawRowView(j)
			square := floats.Dot(column, column) / rows
			w[j] = shrink(floats.Dot(column, residual)/rows+square*old, math.Exp(logLambda[j])) / (square + ridge)
			floats.AddScaled(residual, old-w[j], column)
			moved = max(moved, math.Abs(w[j]-old))
		}
	}
	return w
}

func TestLassosAgreeWithCoordinateDescent(t *testing.T) {
	t.Parallel()
	skipIfShort(t)
	const features = 200
	rng := rand.New(rand.NewPCG(5, 6))
	for _, c := range []struct {
		rows                     int
		logLambda, spread, ridge float64
	}{{300, -3, 0, 0}, {300, -4, 1, 0}, {60, -2, 0, 0}, {60, -4, 0.5, 0}, {60, -3, 0, 0.1}, {60, 5, 0, 0}} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			a, b := sparseRows(rng, c.rows, features)
			x := make([]float64, features)
			for j := range x {
				x[j] = c.logLambda + c.spread*rng.NormFloat64()
			}
			s := must(adaptAt(t, elasticNet(features, c.ridge), model.Values{datasets.Vector("x", x)}, model.Values{tensorOf("a", a), datasets.Vector("b", b)}))
			got, want := s.Y.Get("w"), coordinateDescent(a, b, x, c.ridge)
			sameZeros := slices.EqualFunc(got, want, func(u, v float64) bool { return (u == 0) == (v == 0) })
			if off := floats.Distance(got, want, math.Inf(1)); s.Stalled || !sameZeros || !(off < 1e-6) {
				t.Errorf("w is off by %.2g; stalled: %v, the same zeros: %v", off, s.Stalled, sameZeros)
			}
		})
	}
}

// On the support, w = (AᵀA)⁻¹(Aᵀb − rows·λ·sign w), so F is smooth in x between two changes of it.
func TestAWideLassosGradientAgreesWithDifferences(t *testing.T) {
	const features, step = 300, 1e-6
	rng := rand.New(rand.NewPCG(9, 10))
	part := func(prefix string) datasets.Part {
		a, b := sparseRows(rng, 40, features)
		return datasets.Part{Prefix: prefix, Columns: model.Values{tensorOf("a", a), datasets.Vector("b", b)}}
	}
	source := must(datasets.NewTable(datasets.TableSpec{Parts: []datasets.Part{part(""), part("val_")}}))
	for _, c := range []struct{ logLambda, ridge float64 }{{-1, 0}, {-9, 0}, {-2, 0.01}} {
		yardstick, along := must(solvers.NewYardstick(elasticNet(features, c.ridge), source, solvers.YardstickSettings{})), normalMatrix(rng, 1, features).RawRowView(0)
		score := func(length float64) solvers.Score {
			x := floats.AddScaledTo(make([]float64, features), slices.Repeat([]float64{c.logLambda}, features), length, along)
			return must(yardstick.Score(t.Context(), model.Values{datasets.Vector("x", x)}))
		}
		middle := score(0)
		got, want := floats.Dot(middle.Gradient.Get("x"), along), (score(step).Objective-score(-step).Objective)/(2*step)
		if middle.Approximate || math.Abs(got-want) > 1e-3*math.Abs(want) {
			t.Errorf("%v: F's slope is %v, want %v; approximate: %v", c, got, want, middle.Approximate)
		}
	}
}

func TestAutoTunesALasso(t *testing.T) {
	const features = 40
	rng := rand.New(rand.NewPCG(7, 8))
	part := func(prefix string, rows int) datasets.Part {
		a, b := sparseRows(rng, rows, features)
		return datasets.Part{Prefix: prefix, Columns: model.Values{tensorOf("a", a), datasets.Vector("b", b)}}
	}
	problem, source := elasticNet(features, 0), must(datasets.NewTable(datasets.TableSpec{Parts: []datasets.Part{part("", 30), part("val_", 300)}}))
	result := must(solvers.Minimize(t.Context(), problem, source, solvers.Settings{Iterations: 200}))
	// The noise alone costs 0.125.
	start := model.Values{datasets.Vector("x", slices.Repeat([]float64{-3}, features))}
	if before, after := objective(problem, source, start), objective(problem, source, result.X); after > 0.15 || before < 0.2 || result.Choices.Way != solvers.Exact {
		t.Errorf("F went from %v to %v: %+v", before, after, result)
	}
}
