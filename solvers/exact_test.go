package solvers_test

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"path/filepath"
	"runtime"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/internal/testcases"
	"github.com/csbo/csbo/losses"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/ops"
	"github.com/csbo/csbo/solvers"
)

// ridges has a weight for each feature, which rows of unlike scales and a different truth for f and g make matter.
// Context c has rows(c) rows in each part.
func ridges(contexts, features int, rows func(c int) int) (model.Problem, model.Source) {
	rng := rand.New(rand.NewPCG(5, 5))
	var parts []datasets.Part
	for part, prefix := range []string{"", "val_"} {
		var of []int
		for c := range contexts {
			of = append(of, slices.Repeat([]int{c}, rows(c))...)
		}
		a, b := testcases.Draw(rng, "a", 1, len(of), features), testcases.Draw(rng, "b", 0.3, len(of))
		for i := range a.Data {
			b.Data[i/features] += a.Data[i] * (2 - float64(part))
			a.Data[i] *= math.Pow(3, float64(i%features%3-1))
		}
		parts = append(parts, datasets.Part{Columns: model.Values{a, b}, Contexts: of, Prefix: prefix, Batch: 4})
	}
	return ridgeWeights(features), must(datasets.NewTable(datasets.TableSpec{Parts: parts}))
}

func squared(prediction, b node) node { return losses.Squared(prediction, b) }

func ridgeWeights(features int) model.Problem { return regressionBy(features, squared) }

func regressionBy(features int, loss func(prediction, b node) node) model.Problem {
	fit := func(y, eta model.Inputs, prefix string) node {
		return loss(ops.MatMul(eta.Get(prefix+"a"), y.Get("y")), eta.Get(prefix+"b"))
	}
	return model.Problem{
		X: []model.Var{{Name: "x", Shape: []int{features}, Init: model.Constant(-2)}}, Y: []model.Var{{Name: "y", Shape: []int{features}}},
		F: func(_, y, eta, _ model.Inputs) node { return fit(y, eta, "val_") },
		G: func(x, y, eta, _ model.Inputs) node {
			return ops.Add(fit(y, eta, ""), losses.L2(y.Get("y"), losses.Weights(ops.Exp(x.Get("x")))))
		},
	}
}

func each(rows int) func(int) int { return func(int) int { return rows } }

func TestAutoConvergesOnTables(t *testing.T) {
	for name, c := range map[string]struct {
		contexts, features int
		rows               func(int) int
		y                  model.Projection
	}{
		"one context":          {1, 6, each(50), nil},
		"uneven contexts":      {9, 3, func(c int) int { return 5 + 7*c }, nil},
		"contexts that grow":   {300, 3, each(12), nil},
		"rows that grow":       {2, 3, each(5000), nil},
		"rows read in blocks":  {1, 3, each(150_000), nil},
		"a bounded y":          {5, 6, each(30), model.Box(0, 1.5)},
		"too large for Newton": {1, 410, each(40), nil},
	} {
		problem, source := ridges(c.contexts, c.features, c.rows)
		if problem.Y[0].Within = c.y; c.features > 100 {
			problem.X[0].Shape = nil
		}
		result := must(solvers.Minimize(t.Context(), problem, source, solvers.Settings{Iterations: 5000}))
		yardstick := must(solvers.NewYardstick(problem, source, solvers.YardstickSettings{}))
		before, after := must(yardstick.Score(t.Context(), must(solvers.InitialX(problem, 0)))), must(yardstick.Score(t.Context(), result.X))
		if result.Status != solvers.Converged || !result.Choices.QuasiNewton || after.Objective >= before.Objective || after.Stationarity > 1e-4*before.Stationarity {
			t.Errorf("%s: %v after %d iterations, from %+v to %+v", name, result.Status, result.Iterations, before, after)
		}
	}
}

// F = ½‖x − (3, −1, 0.5)‖², so the answer is that point's projection.
func TestTheQuasiNewtonStepRespectsWithin(t *testing.T) {
	for _, set := range []model.Projection{model.Box(0, 1), model.Ball(1), model.Simplex(3), func(x model.Tensor) error { return model.Box(0, 1)(x) }} {
		want := model.Tensor{Name: "x", Shape: []int{3}, Data: []float64{3, -1, 0.5}}
		target := slices.Clone(want.Data)
		problem := scalars(0.2, func(_, y node) node { return losses.Proximal(y, ops.Constant(target)) }, func(x, y node) node { return losses.Proximal(y, x) }, 3)
		problem.X[0].Within = set
		must(0, set(want))
		result := must(solvers.Minimize(t.Context(), problem, nil, solvers.Settings{Iterations: 500}))
		if testcases.Near(t, "x", result.X, model.Values{want}, 1e-6); result.Status != solvers.Converged {
			t.Errorf("got %v", result.Status)
		}
	}
}

// y* is the mean of a less x's share, and f = ½(y − 1)². All rows at once would change that share.
func TestASampleKeepsItsSize(t *testing.T) {
	t.Parallel()
	source := must(datasets.NewTable(datasets.TableSpec{Parts: []datasets.Part{{Columns: model.Values{datasets.Vector("a", []float64{0, 1, 2, 3, 4, 5, 6})}, Batch: 2}}}))
	for name, c := range map[string]struct {
		fit  func(misses node) node
		want float64
	}{
		"a sum":           {func(misses node) node { return losses.L2(misses) }, -3},                     // 2(y − 3) + y − x = 0
		"a fixed divisor": {func(misses node) node { return ops.Scale(0.25, losses.L2(misses)) }, 0},     // ½(y − 3) + y − x = 0
		"coupled rows":    {func(misses node) node { return losses.L2(ops.Sum(misses)) }, -7},            // 4(y − 3) + y − x = 0
		"a fixed shape":   {func(misses node) node { return losses.L2(ops.Reshape(misses, 2, 1)) }, -3},  // as a sum
		"the first row":   {func(misses node) node { return losses.L2(ops.Slice(misses, 0, 0, 1)) }, -1}, // y − 3 + y − x = 0
	} {
		problem := scalars(5, func(_, y node) node { return losses.Proximal(y, ops.Scalar(1)) }, nil)
		problem.G = func(x, y, eta, _ model.Inputs) node {
			return ops.Add(c.fit(ops.Sub(y.Get("y"), eta.Get("a"))), losses.Proximal(y.Get("y"), x.Get("x")))
		}
		if x := must(solvers.Minimize(t.Context(), problem, source, solvers.Settings{Iterations: 200})).X[0].Data[0]; math.Abs(x-c.want) > 0.1 {
			t.Errorf("%s: x = %v, want %v", name, x, c.want)
		}
	}
}

// correlated simulates ridges' data with features that share a factor, in the given scales.
func correlated(scales ...float64) model.Source {
	n := len(scales)
	fields := []model.Field{{Name: "a", Shape: []int{4, n}}, {Name: "b", Shape: []int{4}}, {Name: "val_a", Shape: []int{4, n}}, {Name: "val_b", Shape: []int{4}}}
	return datasets.FromSampler(fields, func(rng *rand.Rand, eta model.Values) error {
		for i := range 8 {
			part, row, factor := i/4, i%4, 2*rng.NormFloat64()
			a := eta[2*part].Data[row*n:][:n]
			for j := range a {
				a[j] = factor + rng.NormFloat64()
			}
			eta[2*part+1].Data[row] = floats.Sum(a) * (2 - float64(part))
			floats.Mul(a, scales)
		}
		return nil
	})
}

func TestAutoSaysWhichWayItTook(t *testing.T) {
	t.Parallel()
	skipIfShort(t)
	problem, table := ridges(3, 2, each(9))
	_, many := ridges(5000, 2, each(2))
	hinged := problem
	hinged.G = func(x, y, eta, xi model.Inputs) node {
		return ops.Add(problem.G(x, y, eta, xi), ops.Mean(ops.ReLU(ops.MatMul(eta.Get("a"), y.Get("y")))))
	}
	bent := problem
	bent.G = func(x, y, eta, xi model.Inputs) node {
		return ops.Add(problem.G(x, y, eta, xi), ops.Mean(ops.Tanh(ops.ReLU(ops.MatMul(eta.Get("a"), y.Get("y"))))))
	}
	for name, c := range map[string]struct {
		problem     model.Problem
		source      model.Source
		settings    solvers.Settings
		way         solvers.Way
		quasiNewton bool
	}{
		"a table":            {problem, table, solvers.Settings{}, solvers.Exact, true},
		"many contexts":      {problem, many, solvers.Settings{}, solvers.Exact, true},
		"a simulator":        {problem, correlated(1, 1), solvers.Settings{}, solvers.Exact, false},
		"a large simulator":  {ridgeWeights(200), correlated(slices.Repeat([]float64{1}, 200)...), solvers.Settings{}, solvers.Sampled, false},
		"a hinge":            {hinged, table, solvers.Settings{}, solvers.Exact, true},
		"a concave kink":     {bent, table, solvers.Settings{}, solvers.Sampled, false},
		"forced to sample":   {problem, table, solvers.Settings{Method: sampled}, solvers.Sampled, false},
		"forced to be exact": {problem, table, solvers.Settings{Method: solvers.Auto{Way: solvers.Exact}, Contexts: 2}, solvers.Exact, false},
		"Steps":              {problem, table, solvers.Settings{Method: solvers.Auto{Steps: 8}}, solvers.Sampled, false},
		"Contexts":           {problem, table, solvers.Settings{Contexts: 2}, solvers.Exact, false},
		"Optimiser":          {problem, table, solvers.Settings{Optimiser: solvers.Adam{}}, solvers.Exact, false},
		"Clip":               {problem, table, solvers.Settings{Clip: 1}, solvers.Exact, false},
	} {
		c.settings.Iterations = 1
		if got := must(solvers.Minimize(t.Context(), c.problem, c.source, c.settings)).Choices; got.Way != c.way || got.QuasiNewton != c.quasiNewton || got.Reason == "" {
			t.Errorf("%s: got %+v", name, got)
		}
	}
	_, err := solvers.Minimize(t.Context(), problem, table, solvers.Settings{Iterations: 1, Method: solvers.Auto{Way: solvers.Exact, Steps: 8}})
	refused(t, err, "Steps", "Exact")
}

// F has several minima, up to 9% of the gap apart.
func TestPreconditionedChainsMatchTheExactWay(t *testing.T) {
	problem, source := ridgeWeights(6), correlated(100, 30, 10, 3, 1, 1)
	problem.X[0].Init = model.Constant(1)
	run := func(method solvers.Auto) (float64, solvers.Choices) {
		result := must(solvers.Minimize(t.Context(), problem, source, solvers.Settings{Method: method, Iterations: 100}))
		return objective(problem, source, result.X), result.Choices
	}
	first := objective(problem, source, must(solvers.InitialX(problem, 0)))
	best, _ := run(solvers.Auto{})
	got, c := run(sampled)
	_, plain := run(solvers.Auto{Steps: 16})
	if got-best > 0.1*(first-best) || !c.Preconditioned || plain.Preconditioned || c.GreatestCurvature/c.LeastCurvature > plain.GreatestCurvature/plain.LeastCurvature/100 {
		t.Errorf("F went from %v to %v, not %v, with %+v; and with a given loop %+v", first, got, best, c, plain)
	}
}

func TestEachWayKeepsItsBits(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	problem, growing := ridges(150, 2, func(c int) int { return 4 + c%5 })
	_, many := ridges(5000, 2, each(2))
	for name, c := range map[string]struct {
		source model.Source
		method solvers.Auto
	}{"summed": {growing, solvers.Auto{}}, "drawn": {many, solvers.Auto{}}, "simulated": {correlated(1, 3), solvers.Auto{}}, "preconditioned": {correlated(30, 1), sampled}} {
		edit := func(rank int, call *rankCall) {
			call.problem, call.source, call.Contexts, call.Iterations, call.Workers = problem, c.source, 0, 24, 1+rank
			call.Monitor = solvers.Monitor{Metric: firstOfX, Every: 7}
		}
		want := runAlone(t, c.method, edit)
		if want.err != nil || want.Choices.Preconditioned != (name == "preconditioned") {
			t.Fatalf("%s: got %+v", name, want)
		}
		sameOnAllRanks(t, name+" on workers", []rankOutcome{runAlone(t, c.method, func(_ int, call *rankCall) { edit(3, call) })}, want)
		sameOnAllRanks(t, name+" on ranks", must(runRanks(t, 3, c.method, edit)), want)

		path, got, runs := filepath.Join(t.TempDir(), "run.npz"), rankOutcome{err: context.Canceled}, 0
		for ; errors.Is(got.err, context.Canceled) && runs < 30; runs++ {
			got = runAlone(t, c.method, func(_ int, call *rankCall) {
				edit(runs%3, call)
				call.Checkpoint.Path, call.Callback = path, func(p solvers.Progress) error {
					if p.Iteration%3 == 0 {
						call.cancel()
					}
					return nil
				}
			})
		}
		if sameOnAllRanks(t, name+", interrupted", []rankOutcome{got}, want); runs < 3 {
			t.Errorf("%s: there were only %d runs", name, runs)
		}
	}
}

func TestABudgetOfIterationsStaysABudgetOfWork(t *testing.T) {
	skipIfShort(t)
	work := func(rows int) float64 {
		problem, source := ridges(1, 3, each(rows))
		problem.G = func(x, y, eta, xi model.Inputs) node { // A weight for each row's class keeps all the rows in use.
			weights := ops.Gather(ops.Exp(x.Get("x")), ops.Less(eta.Get("b"), ops.Scalar(0)))
			return ops.Add(losses.Squared(ops.MatMul(eta.Get("a"), y.Get("y")), eta.Get("b"), losses.Weights(weights)), losses.L2(y.Get("y")))
		}
		return float64(must(solvers.Minimize(t.Context(), problem, source, solvers.Settings{Iterations: 6})).Counts.Contexts)
	}
	if few, many := work(100), work(400_000); few != 6 || many > 3 {
		t.Errorf("six iterations read a small table %v times, and a large one %v times", few, many)
	}
}

// g's many rows only nudge y, so a part of them serves until F is nearly as low as it goes.
func TestALargeTableGrowsOnlyWhenItsPartMisleads(t *testing.T) {
	const rows, features = 20_000, 30
	rng := rand.New(rand.NewPCG(1, 1))
	var parts []datasets.Part
	for i, n := range []int{rows, features + 10} {
		a := testcases.Draw(rng, "a", 1, n, features)
		for j := range a.Data {
			a.Data[j] /= float64(1 + j%features)
		}
		parts = append(parts, datasets.Part{Prefix: []string{"", "val_"}[i], Columns: model.Values{a, testcases.Draw(rng, "b", 1, n)}})
	}
	source, problem := must(datasets.NewTable(datasets.TableSpec{Parts: parts})), ridgeWeights(features)
	problem.G = func(x, y, eta, _ model.Inputs) node {
		return ops.Add(losses.Squared(ops.MatMul(eta.Get("a"), y.Get("y")), eta.Get("b")), ops.Scale(1e3, losses.Proximal(y.Get("y"), x.Get("x"))))
	}
	counts := must(solvers.Minimize(t.Context(), problem, source, solvers.Settings{Iterations: 30})).Counts
	if counts.Samples > counts.Contexts*rows/10 {
		t.Errorf("%d evaluations read %d rows", counts.Contexts, counts.Samples)
	}
}
