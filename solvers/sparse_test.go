package solvers_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/autodiff"
	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/internal/ranks/rankstest"
	"github.com/csbo/csbo/losses"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/ops"
	"github.com/csbo/csbo/solvers"
)

// sparseFeatures has about each entries in a row, forty times as many in its first, and empty rows and columns.
func sparseFeatures(rng *rand.Rand, n, d, each int) model.Tensor {
	var rows, columns []int
	var values []float64
	for i := range n {
		count := rng.IntN(2*each + 1)
		if i == 0 {
			count = 40 * each
		}
		for k := 0; k < count && i%7 != 3; k++ {
			rows, columns, values = append(rows, i), append(columns, rng.IntN(d-1)&^2), append(values, rng.NormFloat64()/math.Sqrt(float64(count)))
		}
	}
	return must(datasets.Sparse("features", rows, columns, values, n, d))
}

func denseCopy(t model.Tensor) model.Tensor {
	dense, d := model.NewValues(model.Field{Name: t.Name, Shape: t.Shape})[0], t.Shape[len(t.Shape)-1]
	for i, row := range t.Data {
		columns, values := t.Sparse.Row(int(row))
		for e, j := range columns {
			dense.Data[i*d+int(j)] = values[e]
		}
	}
	return dense
}

// sparseTable has contexts of uneven sizes, whose rows interleave.
func sparseTable(features model.Tensor, contexts, batch, classes int) *datasets.Table {
	labels, of := make([]int, features.Shape[0]), make([]int, features.Shape[0])
	for i := range labels {
		labels[i], of[i] = i*i/3%max(classes, 2), min(i%(contexts+1), contexts-1)
	}
	columns := model.Values{features, datasets.Vector("labels", labels)}
	reversed := slices.Clone(of)
	slices.Reverse(reversed)
	return must(datasets.NewTable(datasets.TableSpec{Parts: []datasets.Part{
		{Columns: columns, Contexts: of, Batch: batch}, {Columns: columns, Contexts: reversed, Prefix: "val_", Batch: batch},
	}}))
}

// sparseProblem has a vector of weights for one class, and otherwise a matrix.
func sparseProblem(d, classes int, predict func(features, w node) node) model.Problem {
	shape, ridges, loss := []int{d}, []int{d}, losses.Logistic
	if classes > 1 {
		shape, ridges, loss = []int{d, classes}, []int{d, 1}, losses.CrossEntropy
	}
	fit := func(prefix string, y, eta model.Inputs) node {
		return loss(predict(eta.Get(prefix+"features"), y.Get("w")), eta.Get(prefix+"labels"))
	}
	return model.Problem{
		X: []model.Var{{Name: "log", Shape: ridges, Init: model.Normal(-2, 0.5)}},
		Y: []model.Var{{Name: "w", Shape: shape}},
		F: func(_, y, eta, _ model.Inputs) node { return fit("val_", y, eta) },
		G: func(x, y, eta, _ model.Inputs) node {
			return ops.Add(fit("", y, eta), losses.L2(y.Get("w"), losses.Weights(ops.Exp(x.Get("log")))))
		},
	}
}

func wantAlike(t *testing.T, what string, got, want []float64, share float64) {
	t.Helper()
	if size := floats.Norm(want, 2); !(floats.Distance(got, want, 2) <= share*size && size > 0) {
		t.Errorf("%s: got %.6g, want %.6g", what, got, want)
	}
}

func TestSparseAndDenseTablesScoreAlike(t *testing.T) {
	t.Parallel()
	predictions := []func(features, w node) node{
		ops.MatMul,
		func(a, w node) node { return ops.MatMul(ops.Tanh(a), w) },
		func(a, w node) node { return ops.Add(ops.MatMul(a, w), ops.MatMul(ops.Square(a), w)) },
		func(a, w node) node { return ops.Transpose(ops.MatMul(ops.Transpose(w), ops.Transpose(a))) },
	}
	for seed := range 60 {
		rng := rand.New(rand.NewPCG(uint64(seed), 1))
		d, classes, contexts, batch := 4+rng.IntN(500), []int{1, 1, 3, 9}[rng.IntN(4)], 1+rng.IntN(3), 1+3*rng.IntN(2)
		features, problem := sparseFeatures(rng, 8+rng.IntN(60), d, 3), sparseProblem(d, classes, predictions[seed%4])
		if ridge := problem.G; seed%5 == 1 {
			problem.G = func(x, y, eta, xi model.Inputs) node {
				return ops.Add(ridge(x, y, eta, xi), ops.Scale(1e-3, losses.L1(y.Get("w"))))
			}
		} else if seed%5 == 2 {
			problem.Y[0].Within = model.Box(-0.02, 0.1)
		} else if seed%5 == 3 && classes == 1 {
			problem.SubjectTo = func(_, y, _ model.Inputs) limits { return limits{model.Equal(ops.Sum(y.Get("w")), ops.Scalar(1))} }
		} else if seed%5 == 4 && classes == 1 {
			problem.G = func(x, y, eta, xi model.Inputs) node {
				return ops.Add(ridge(x, y, eta, xi), losses.Hinge(ops.MatMul(eta.Get("features"), y.Get("w")), eta.Get("labels")))
			}
		}
		var found [2][]float64
		for i, column := range []model.Tensor{features, denseCopy(features)} {
			yardstick := must(solvers.NewYardstick(problem, sparseTable(column, contexts, batch, classes), solvers.YardstickSettings{}))
			score := must(yardstick.Score(t.Context(), must(solvers.InitialX(problem, 1))))
			if found[i] = append(score.Gradient[0].Data, score.Objective); score.Sampled || score.Approximate {
				t.Errorf("seed %d: the score is sampled or approximate", seed)
			}
		}
		if floats.Norm(found[0][:d], 1)+floats.Norm(found[1][:d], 1) != 0 { // Both are 0 if the box holds every weight.
			wantAlike(t, fmt.Sprint("∇F of seed ", seed), found[0][:d], found[1][:d], 1e-7)
		}
		wantAlike(t, fmt.Sprint("F of seed ", seed), found[0][d:], found[1][d:], 1e-10)
	}
}

func TestEveryMethodTakesSparseRows(t *testing.T) {
	const d = 12
	features := sparseFeatures(rand.New(rand.NewPCG(1, 2)), 40, d, 2)
	for i, method := range []solvers.Method{solvers.Auto{Way: solvers.Sampled}, solvers.Penalty{}, solvers.Penalty{}, solvers.RTMLMC{}, solvers.Hessian{},
		solvers.StocBiO{}, solvers.SOBA{}, solvers.Reduction{Basis: solvers.Chebyshev{}}, solvers.Auto{}} {
		classes := 1 + 2*(i%2)
		problem, settings := sparseProblem(d, classes, ops.MatMul), solvers.Settings{Method: method, Iterations: 5, Seed: 1}
		if i == 2 {
			settings.Engine = autodiff.Tape
		}
		var moves [2][]float64
		for j, column := range []model.Tensor{features, denseCopy(features)} {
			moves[j] = must(solvers.Minimize(t.Context(), problem, sparseTable(column, 1, 1+i%3, classes), settings)).X[0].Data
			floats.Sub(moves[j], must(solvers.InitialX(problem, 1))[0].Data)
		}
		share := 1e-6
		if method == (solvers.Auto{}) { // Its lower solves stop early, and have other preconditioners.
			share = 0.1
		}
		wantAlike(t, fmt.Sprintf("%T", method), moves[0], moves[1], share)
	}
}

func TestSparseRunsRepeatOnRanksAndAfterACheckpoint(t *testing.T) {
	features, problem := sparseFeatures(rand.New(rand.NewPCG(1, 3)), 60, 450, 3), sparseProblem(450, 1, ops.MatMul)
	source, settings := sparseTable(features, 3, 1, 1), solvers.Settings{Iterations: 8, Workers: 1}
	want := must(solvers.Minimize(t.Context(), problem, source, settings)).X[0].Data
	err := rankstest.Run(t, 2, func(r *rankstest.Rank) {
		shared := settings
		shared.Cluster, shared.Workers = r, 2
		if got := must(solvers.Minimize(t.Context(), problem, source, shared)).X[0].Data; !slices.Equal(got, want) {
			t.Error("ranks changed x")
		}
	})
	if err != nil {
		t.Fatal(err)
	}
	settings.Checkpoint.Path, settings.Iterations = filepath.Join(t.TempDir(), "run.npz"), 3
	must(solvers.Minimize(t.Context(), problem, source, settings))
	settings.Iterations = 8
	if got := must(solvers.Minimize(t.Context(), problem, source, settings)).X[0].Data; !slices.Equal(got, want) {
		t.Error("a checkpoint changed x")
	}
	other := sparseTable(sparseFeatures(rand.New(rand.NewPCG(2, 3)), 60, 450, 3), 3, 1, 1)
	if _, err := solvers.Minimize(t.Context(), problem, other, settings); err == nil || !strings.Contains(err.Error(), "other data") {
		t.Errorf("other entries gave %v", err)
	}
}

func TestNewSparseRowsAreAdaptedToAndEvaluated(t *testing.T) {
	rng, problem := rand.New(rand.NewPCG(1, 4)), sparseProblem(30, 3, ops.MatMul)
	x, adapter := must(solvers.InitialX(problem, 1)), must(solvers.NewAdapter(problem, solvers.LowerSettings{}))
	predict := autodiff.NewFunction(func(_, y, eta, xi model.Inputs) node {
		return ops.Add(ops.MatMul(eta.Get("features"), y.Get("w")), ops.MatMul(xi.Get("features"), y.Get("w")))
	})
	labels := datasets.Vector("labels", []int{0, 1, 2, 2, 1})
	for range 2 { // The second matrices have the shapes of the first.
		a, b := sparseFeatures(rng, 5, 30, 2), sparseFeatures(rng, 5, 30, 2)
		y := must(adapter.Adapt(t.Context(), x, nil, model.Values{a, labels}, model.Values{b, labels})).Y
		want := must(adapter.Adapt(t.Context(), x, nil, model.Values{denseCopy(a), labels}, model.Values{denseCopy(b), labels})).Y
		wantAlike(t, "y", y[0].Data, want[0].Data, 1e-7)
		xi, _ := must2(must(datasets.NewTable(datasets.TableSpec{Xi: model.Values{b}})).Context(0))
		wantAlike(t, "the predictions", must(predict.Eval(nil, y, model.Values{a}, xi)).Data,
			must(predict.Eval(nil, y, model.Values{denseCopy(a)}, model.Values{denseCopy(xi[0])})).Data, 1e-12)
		a.Data[0] = 5
		if _, err := predict.Eval(nil, y, model.Values{a}, xi); err == nil || !strings.Contains(err.Error(), "from 0 to 4") {
			t.Errorf("a row past the matrix gave %v", err)
		}
	}
}

func must2[A, B any](a A, b B, err error) (A, B) { return must(a, err), b }

// A lasso and a constraint take other methods than a ridge does.
func TestKinksAndConstraintsLeaveSparseRowsSparse(t *testing.T) {
	const n, d = 2000, 10_000 // 160 MB if dense
	source := sparseTable(sparseFeatures(rand.New(rand.NewPCG(1, 6)), n, d, 1), 1, 1, 1)
	lasso, constrained := sparseProblem(d, 1, ops.MatMul), sparseProblem(d, 1, ops.MatMul)
	lasso.G = func(x, y, eta, _ model.Inputs) node {
		fit := losses.Squared(ops.MatMul(eta.Get("features"), y.Get("w")), eta.Get("labels"))
		return ops.Add(fit, ops.Scale(0.01, losses.L1(y.Get("w"), losses.Weights(ops.Exp(x.Get("log"))))))
	}
	constrained.SubjectTo = func(_, y, _ model.Inputs) limits { return limits{model.Equal(ops.Sum(y.Get("w")), ops.Scalar(1))} }
	for name, problem := range map[string]model.Problem{"the lasso": lasso, "the constraint": constrained} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		score := must(must(solvers.NewYardstick(problem, source, solvers.YardstickSettings{Workers: 1})).Score(t.Context(), must(solvers.InitialX(problem, 1))))
		if runtime.ReadMemStats(&after); score.Approximate || after.TotalAlloc-before.TotalAlloc > 100<<20 {
			t.Errorf("%s took %d MB, and is approximate: %v", name, (after.TotalAlloc-before.TotalAlloc)>>20, score.Approximate)
		}
	}
}

func TestSparseMemoryFollowsTheEntries(t *testing.T) {
	const n, d = 100_000, 50_000 // 40 GB if dense, and more elements than any tensor may have
	features, problem := sparseFeatures(rand.New(rand.NewPCG(1, 5)), n, d, 1), sparseProblem(d, 1, ops.MatMul)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	yardstick := must(solvers.NewYardstick(problem, sparseTable(features, 1, 1, 1), solvers.YardstickSettings{Workers: 1}))
	score := must(yardstick.Score(t.Context(), must(solvers.InitialX(problem, 1))))
	if runtime.ReadMemStats(&after); score.Approximate || score.Sampled || after.TotalAlloc-before.TotalAlloc > 100<<20 {
		t.Errorf("the score took %d MB, and is approximate (%v) or sampled (%v)", (after.TotalAlloc-before.TotalAlloc)>>20, score.Approximate, score.Sampled)
	}
	eval := func(build func(node) node) error {
		_, err := autodiff.NewFunction(func(_, _, eta, _ model.Inputs) node { return build(eta.Get("features")) }).Eval(nil, nil, model.Values{features}, nil)
		return err
	}
	if err := eval(func(a node) node { return ops.MatMul(a, ops.Constant(make([]float64, d), d)) }); err != nil {
		t.Error(err)
	}
	features = must(datasets.Sparse("features", nil, nil, nil, n, 1<<22))
	if err := eval(ops.Tanh); err == nil || !strings.Contains(err.Error(), "makes the sparse eta.features dense") {
		t.Errorf("a dense op gave %v", err)
	}
}
