package solvers_test

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"path/filepath"
	"runtime/debug"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/losses"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/ops"
	"github.com/csbo/csbo/solvers"
)

// battery sizes a store that trades at each day's prices.
func battery(periods, days int) (model.Problem, model.Source) {
	cost := func(_, y, _, xi model.Inputs) node {
		return ops.Add(ops.Dot(xi.Get("price"), y.Get("trade")), ops.Scale(0.1, losses.L1(y.Get("trade"))), losses.L2(y.Get("trade")))
	}
	prices := tensorOf("price", normalMatrix(rand.New(rand.NewPCG(1, 2)), days, periods))
	return model.Problem{
		X: []model.Var{{Name: "x", Init: model.Constant(0.5), Within: model.Box(0.1, 10)}}, Y: []model.Var{{Name: "trade", Shape: []int{periods}}}, G: cost,
		F: func(x, y, eta, xi model.Inputs) node { return ops.Add(cost(x, y, eta, xi), ops.Scale(3, x.Get("x"))) },
		SubjectTo: func(x, y, _ model.Inputs) limits {
			level := ops.Cumsum(y.Get("trade"), 0)
			return limits{model.AtLeast(level, ops.Scalar(0)), model.AtMost(level, x.Get("x"))}
		},
	}, must(datasets.NewTable(datasets.TableSpec{Xi: model.Values{prices}}))
}

func TestWarmStartsChangeNoBitAcrossWorkersOrAKill(t *testing.T) {
	problem, source := battery(96, 7)
	run := func(workers, iterations int, path string) solvers.Result {
		return must(solvers.Minimize(t.Context(), problem, source, solvers.Settings{Iterations: iterations, Workers: workers, Checkpoint: solvers.Checkpoint{Path: path}}))
	}
	want, path := run(1, 6, ""), filepath.Join(t.TempDir(), "run.npz")
	run(2, 3, path)
	for name, got := range map[string]solvers.Result{"three workers": run(3, 6, ""), "resumed": run(1, 6, path)} {
		if !floats.Same(got.X[0].Data, want.X[0].Data) || got.Counts != want.Counts || want.X[0].Data[0] == 0.5 {
			t.Errorf("%s: got %v after %+v, want %v after %+v", name, got.X, got.Counts, want.X, want.Counts)
		}
	}
}

func TestWarmStartsSaveFactorisations(t *testing.T) {
	problem, source := battery(96, 7)
	each := func(iterations int) float64 {
		counts := must(solvers.Minimize(t.Context(), problem, source, solvers.Settings{Iterations: iterations})).Counts
		return float64(counts.HessYY) / float64(counts.Contexts)
	}
	if cold, warm := each(1), each(30); warm > 0.75*cold {
		t.Errorf("a solve takes %.1f factorisations in a run, and %.1f at its start", warm, cold)
	}
}

func TestBoundsLimitEachElementOfXAndY(t *testing.T) {
	inf := math.Inf(1)
	for _, n := range []int{3, 300} {
		repeated := func(v ...float64) []float64 { return slices.Repeat(v, n/3) }
		problem := limited(n, func(x, y node) node { return ops.Add(losses.Proximal(x, vectorOf(repeated(5, 5, -5)...)), ops.Sum(y)) },
			func(x, y node) node { return losses.Proximal(y, x) }, func(_, y node) limits { return limits{model.AtMost(y, vectorOf(repeated(inf, inf, 9)...))} })
		problem.X[0].Shape, problem.X[0].Within = []int{n}, model.Bounds(repeated(-inf, 0, -1), repeated(2, inf, inf))
		problem.Y[0].Within = model.Bounds(nil, repeated(1, inf, inf))
		x := must(solvers.Minimize(t.Context(), problem, nil, solvers.Settings{Iterations: 100})).X
		wantClose(t, "x", x[0].Data, 1e-5, repeated(2, 4, -1)...)
		wantClose(t, "y", must(adaptAt(t, problem, x)).Y[0].Data, 1e-5, repeated(1, 4, -1)...)

		problem.Y[0].Within = model.Bounds([]float64{0, 0}, nil)
		refused(t, failure(adaptAt(t, problem, x)), `y "y"`, "limits for 2 elements")
		problem.Y[0].Within = model.Bounds(repeated(0, 2, 0), repeated(1, 1, 1))
		refused(t, failure(adaptAt(t, problem, x)), `y "y"`, "element 1 no value")
	}
}

func TestWhatIsDenseIsNamedBeforeItIsAllocated(t *testing.T) {
	const n = 40_000
	rng := rand.New(rand.NewPCG(1, 2))
	rows, columns := make([]int, 4*n), make([]int, 4*n)
	for k := range rows {
		rows[k], columns[k] = k/4, rng.IntN(n)
	}
	adapt := func(g func(x, y node) node, c func(x, y node) limits) error {
		return failure(adaptAt(t, limited(n, firstOfY, g, c), at(1)))
	}
	wantRefusal(t, "a term", "logsumexp (1) in g", func() error {
		return adapt(func(_, y node) node { return ops.LogSumExp(y) }, func(x, y node) limits { return limits{model.AtLeast(y, x)} })
	})
	skipIfShort(t)
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(5e8))
	refused(t, adapt(halfSquareOfY, func(x, y node) limits { // A random graph has no small separator.
		return limits{model.AtMost(y, x), model.Equal(ops.MatMul(ops.Sparse(rows, columns, slices.Repeat([]float64{1}, 4*n), n, n), y), x)}
	}), "not enough memory", "constraint 1 (Equal) makes dense")
}

func TestACancelledInteriorSolveReturnsItsLastY(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var calls atomic.Int64
	quartic := ops.Define("quartic", func(a float64) float64 {
		if calls.Add(1) == 1000 {
			cancel()
			time.Sleep(10 * time.Millisecond) // The solver hears of it on another goroutine.
		}
		return a * a * a * a
	}, func(a float64) float64 { return 4 * a * a * a })
	problem := limited(100, firstOfY, func(_, y node) node { return ops.Sum(quartic(y)) }, func(x, y node) limits { return limits{model.AtLeast(y, x)} })
	s, err := must(solvers.NewAdapter(problem, solvers.LowerSettings{})).Adapt(ctx, at(1), nil)
	if y := s.Y.Get("y"); !errors.Is(err, context.Canceled) || !s.Stalled || y[0] == 0 || math.Abs(s.G/math.Pow(floats.Norm(y, 4), 4)-1) > 1e-12 {
		t.Errorf("got %+v, %v", s, err)
	}
}
