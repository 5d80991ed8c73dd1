package solvers_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/ops"
	"github.com/csbo/csbo/solvers"
)

// awkwardRows has columns in unlike units, one with an offset, one constant and one that repeats another.
func awkwardRows(rng *rand.Rand, prefix string, rows, features, contexts int) datasets.Part {
	a, b := normalMatrix(rng, rows, features), make([]float64, rows)
	part := datasets.Part{Prefix: prefix, Contexts: make([]int, rows)}
	for i := range b {
		row := a.RawRowView(i)
		b[i], part.Contexts[i] = row[0]-2*row[1]+rng.NormFloat64(), max(i%(contexts+1)-1, 0)
		row[0], row[1], row[2], row[3] = 100*row[0], row[1]+30, 1, row[features-1]
	}
	part.Columns = model.Values{tensorOf("a", a), datasets.Vector("b", b)}
	return part
}

// Least squares is solved directly, on condensed rows. A cube of no weight hides that from the graph.
func TestADirectSolveOnCondensedRowsAgreesWithDescent(t *testing.T) {
	hidden := func(prediction, b node) node {
		return ops.Add(squared(prediction, b), ops.Scale(1e-300, ops.Mean(ops.Pow(ops.Sub(prediction, b), ops.Scalar(3)))))
	}
	rng := rand.New(rand.NewPCG(3, 4))
	for _, c := range []struct{ rows, features, contexts int }{{12, 5, 1}, {700, 6, 1}, {300, 5, 9}, {2000, 20, 3}} {
		source := must(datasets.NewTable(datasets.TableSpec{Parts: []datasets.Part{
			awkwardRows(rng, "", c.rows, c.features, c.contexts), awkwardRows(rng, "val_", c.rows/2, c.features, c.contexts)}}))
		x := model.Values{datasets.Vector("x", normalMatrix(rng, 1, c.features).RawRowView(0))}
		score := func(loss func(prediction, b node) node) solvers.Score {
			settings := solvers.YardstickSettings{Lower: solvers.LowerSettings{Tolerance: 1e-11}}
			return must(must(solvers.NewYardstick(regressionBy(c.features, loss), source, settings)).Score(t.Context(), x))
		}
		got, want := score(squared), score(hidden)
		wantAlike(t, fmt.Sprint(c, " F"), []float64{got.Objective}, []float64{want.Objective}, 1e-9)
		wantAlike(t, fmt.Sprint(c, " ∇F"), got.Gradient.Get("x"), want.Gradient.Get("x"), 1e-6)
		if got.Approximate {
			t.Errorf("%v: got %+v", c, got)
		}
	}
}

// y* = e⁻ˣ is lost in the rounding of one step from y's start at 1, and F = (1 − eˣy)² + (x − 100)² would then be vast.
func TestADirectSolveDoesNotLoseATinyY(t *testing.T) {
	miss := func(x, y node) node { return ops.Square(ops.Sub(ops.Mul(ops.Exp(x), y), ops.Scalar(1))) }
	problem := scalars(30, func(x, y node) node { return ops.Add(miss(x, y), ops.Square(ops.Sub(x, ops.Scalar(100)))) }, miss)
	problem.Y[0].Init = model.Constant(1)
	result := must(solvers.Minimize(t.Context(), problem, nil, solvers.Settings{Iterations: 500}))
	if wantClose(t, "x", result.X[0].Data, 1e-6, 100); !(math.Abs(result.Objective) < 1e-9) {
		t.Errorf("%v at F = %v", result.Status, result.Objective)
	}
}

// A table's only context is cut into blocks that cores share. Two copies of it are not.
func TestBlocksOfOneContextChangeNoBit(t *testing.T) {
	const features = 30
	problem := regressionBy(features, func(prediction, b node) node { return ops.Mean(ops.Softplus(ops.Mul(prediction, ops.Tanh(b)))) })
	for _, rows := range []int{5003, 20_001} {
		rng := rand.New(rand.NewPCG(5, uint64(rows)))
		var once, twice []datasets.Part
		for _, prefix := range []string{"", "val_"} {
			columns := model.Values{tensorOf("a", normalMatrix(rng, rows, features)), datasets.Vector("b", normalMatrix(rng, 1, rows).RawRowView(0))}
			once = append(once, datasets.Part{Prefix: prefix, Columns: columns})
			twice = append(twice, datasets.Part{Prefix: prefix, Columns: columns, Groups: slices.Repeat(datasets.OneGroup(rows), 2)})
		}
		score := func(parts []datasets.Part, workers int) []float64 {
			yardstick := must(solvers.NewYardstick(problem, must(datasets.NewTable(datasets.TableSpec{Parts: parts})), solvers.YardstickSettings{Workers: workers}))
			s := must(yardstick.Score(t.Context(), model.Values{datasets.Vector("x", slices.Repeat([]float64{math.Log(0.1)}, features))}))
			return append(s.Gradient.Get("x"), s.Objective)
		}
		alone := score(once, 1)
		for _, workers := range []int{2, 3} {
			if got := score(once, workers); !slices.Equal(got, alone) {
				t.Errorf("%d rows: %d workers gave %v, and one gave %v", rows, workers, got, alone)
			}
		}
		wantAlike(t, fmt.Sprint(rows, " rows"), alone, score(twice, 2), 1e-9)
	}
}
