package solvers_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/losses"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/ops"
	"github.com/csbo/csbo/solvers"
)

func followsX(x, y node) node { return losses.Proximal(y, x) }

func matrixOf(rows int, data ...float64) node { return ops.Constant(data, rows, len(data)/rows) }

func TestConvergedIsAMinimum(t *testing.T) {
	columns := func(unit float64) model.Problem { // (1, 3) fits exactly.
		return scalars(0, func(_, y node) node {
			return losses.Squared(ops.MatMul(matrixOf(4, 2*unit, 0, 3*unit, 1, 5*unit, 0, 4*unit, 1), y), vectorOf(2*unit, 3*unit+3, 5*unit, 4*unit+3))
		}, followsX, 2)
	}
	twice := ops.Define("twice", func(a float64) float64 { return 2 * a }, func(float64) float64 { return 2 })
	for name, c := range map[string]struct {
		problem model.Problem
		want    []float64
	}{
		"a column in billions":  {columns(1e9), []float64{1, 3}},
		"a column in trillions": {columns(1e12), []float64{1, 3}},
		"a steep start":         {scalars(50, func(_, y node) node { return ops.Sub(ops.Exp(y), ops.Scale(2, y)) }, followsX), []float64{math.Ln2}},
		"a start on a maximum": {scalars(0, func(_, y node) node {
			return ops.Add(losses.L2(ops.ReLU(ops.Neg(y))), losses.Proximal(ops.Square(y), ops.Scalar(4)))
		}, followsX),
			[]float64{2}},
		"an op of one's own": {scalars(0, func(_, y node) node { return losses.Proximal(y, ops.Scalar(1)) }, func(x, y node) node {
			return ops.Add(losses.Proximal(twice(y), ops.Scalar(6)), ops.Mul(ops.Exp(x), losses.L2(y)))
		}), []float64{math.Log(8)}},
		// The most likely correlation is the sample's, and long steps leave the definite matrices.
		"a domain": {scalars(0, func(x, _ node) node {
			c := ops.Add(matrixOf(2, 1, 0, 0, 1), ops.Mul(x, matrixOf(2, 0, 1, 1, 0)))
			return ops.Add(ops.LogDet(c), ops.Sum(ops.Diag(ops.Solve(c, matrixOf(2, 1, 0.99, 0.99, 1)))))
		}, followsX), []float64{0.99}},
	} {
		result := must(solvers.Minimize(t.Context(), c.problem, nil, solvers.Settings{Iterations: 1000}))
		if wantClose(t, name, result.X.Get("x"), 1e-3, c.want...); result.Status != solvers.Converged {
			t.Errorf("%s ended as %v", name, result.Status)
		}
	}
}

// F = 1 + (x − 1)⁴ is so flat near its minimum that the tolerance decides where the run ends.
func TestToleranceBoundsWhatIsLeft(t *testing.T) {
	problem, iterations := scalars(3, func(_, y node) node { return ops.Add(ops.Scalar(1), ops.Square(ops.Square(ops.Sub(y, ops.Scalar(1))))) }, followsX), 0
	for _, tolerance := range []float64{1e-2, 1e-6, 1e-12} {
		result := must(solvers.Minimize(t.Context(), problem, nil, solvers.Settings{Iterations: 1000, Tolerance: tolerance}))
		if left := math.Pow(result.X[0].Data[0]-1, 4); result.Status != solvers.Converged || left > tolerance || result.Iterations <= iterations {
			t.Errorf("for %v: %v after %d iterations, with %v left", tolerance, result.Status, result.Iterations, left)
		}
		iterations = result.Iterations
	}
	for _, tolerance := range []float64{-1, 1, math.NaN()} {
		refused(t, failure(solvers.Minimize(t.Context(), problem, nil, solvers.Settings{Iterations: 1, Tolerance: tolerance})), "Tolerance")
	}
}

// g = ½‖M(y − x)‖² has a condition of about 2/ε². No y may pass for solved unless it is.
func TestANearlyCollinearLowerLevelIsSolvedOrStalled(t *testing.T) {
	for _, epsilon := range []float64{1e-3, 1e-5, 1e-6, 1e-7} {
		problem := scalars(0, firstOfY, func(x, y node) node {
			return losses.L2(ops.MatMul(matrixOf(2, 1+epsilon, 1, 1, 1+2*epsilon), ops.Sub(y, x)))
		}, 2)
		if s := must(adaptAt(t, problem, model.Values{datasets.Vector("x", []float64{1, 2})})); !s.Stalled || epsilon >= 1e-5 {
			wantClose(t, fmt.Sprint("y* for ", epsilon), s.Y.Get("y"), 1e-4, 1, 2)
		}
	}
}

// With u = y − offset, g = ½(u − x)² + 4·softplus(u). At x = 2, u* = 0 and dy*/dx = ½.
func TestDifferencesGiveWayOnlyWhereTheyFail(t *testing.T) {
	for offset, fails := range map[float64]bool{1: false, 1.7e9: true, 1.7e12: true} {
		problem := scalars(0, func(_, y node) node { return losses.Proximal(y, ops.Scalar(offset-1)) }, func(x, y node) node {
			u := ops.Sub(y, ops.Scalar(offset))
			return ops.Add(losses.Proximal(u, x), ops.Scale(4, ops.Softplus(u)))
		})
		problem.Y[0].Init = model.Constant(offset)
		estimate := must(must(solvers.NewEstimator(problem, nil, solvers.Settings{})).Estimate(t.Context(), at(2), 1))
		wantClose(t, fmt.Sprint("F′ under ", offset), estimate.Gradient.Get("x"), 1e-3, 0.5)
		result := must(solvers.Minimize(t.Context(), problem, nil, solvers.Settings{Iterations: 3}))
		if result.Choices.SecondOrder != fails || (estimate.Counts.HessYY > 0) != fails {
			t.Errorf("under %v: got %+v and %+v", offset, result.Choices, estimate.Counts)
		}
	}
}

func TestAnEstimateOnAKinkIsAnError(t *testing.T) {
	problem := scalars(0, halfSquareOfY, func(x, y node) node {
		return ops.Add(ops.Sqrt(ops.Abs(ops.Sub(ops.Scale(3, y), ops.Scalar(1)))), followsX(x, y))
	})
	estimator := must(solvers.NewEstimator(problem, nil, solvers.Settings{Method: solvers.Auto{Way: solvers.Exact}}))
	refused(t, failure(estimator.Estimate(t.Context(), at(0.4), 1)), "∇F is not known")
}

// y* = 0 at x = 0, on one constraint with the multiplier 0.37.
func TestTheGradientWhereAConstrainedYIsZero(t *testing.T) {
	problem := scalars(0, towards(1, -2), func(x, y node) node {
		return ops.Sub(losses.L2(y, losses.Weights(vectorOf(1, 3))), ops.Dot(y, ops.Add(x, ops.Scale(0.37, vectorOf(0.3, 0.7)))))
	}, 2)
	problem.SubjectTo = func(_, y, _ model.Inputs) limits {
		return limits{model.AtMost(ops.Dot(y.Get("y"), vectorOf(0.3, 0.7)), ops.Scalar(0))}
	}
	for _, start := range []float64{0, 1} {
		problem.Y[0].Init = model.Constant(start)
		estimate := must(must(solvers.NewEstimator(problem, nil, solvers.Settings{})).Estimate(t.Context(), must(solvers.InitialX(problem, 0)), 1))
		wantClose(t, "∇F", estimate.Gradient.Get("x"), 1e-6, -91.0/76, 39.0/76)
	}
}

// Along (1, 1), S has the eigenvalue 1.6s, and P has the root of 0.1p² + 1.6s·p = 1.
func TestALowerStepOutOfTheDefiniteMatricesIsTakenBack(t *testing.T) {
	for _, s := range []float64{1, 4, 25} {
		problem := limited(4, func(_, y node) node { return ops.Sum(y) }, func(x, y node) node {
			p := ops.Reshape(y, 2, 2)
			return ops.Add(ops.Neg(ops.LogDet(ops.Scale(0.5, ops.Add(p, ops.Transpose(p))))), ops.Dot(y, vectorOf(s, 0.6*s, 0.6*s, s)), ops.Mul(x, losses.L2(y)))
		}, nil)
		problem.Y[0].Init = model.Given(1, 0, 0, 1)
		wantClose(t, "F", []float64{scoreAt(t, problem, at(0.1)).Objective}, 1e-6, (math.Sqrt(2.56*s*s+0.4)-1.6*s)/0.1)
	}
}

func oneColumn(values []float64, batch int) *datasets.Table {
	return must(datasets.NewTable(datasets.TableSpec{Parts: []datasets.Part{{Columns: model.Values{datasets.Vector("a", values)}, Batch: batch}}}))
}

// The rows have the mean 3, and a sample has two. At x = 1, y* = (2·3 + 1)/3 under a sum, and (4·3 + 1)/5 if they are coupled.
func TestTheYardstickMeansTheProblemOfASample(t *testing.T) {
	source := oneColumn([]float64{0, 1, 2, 3, 4, 5, 6}, 2)
	for _, c := range []struct {
		fit     func(misses node) node
		y       float64
		sampled bool
	}{{func(misses node) node { return losses.L2(misses) }, 7.0 / 3, false}, {func(misses node) node { return losses.L2(ops.Sum(misses)) }, 13.0 / 5, true}} {
		problem := scalars(0, func(_, y node) node { return y }, nil)
		problem.G = func(x, y, eta, _ model.Inputs) node {
			return ops.Add(c.fit(ops.Sub(y.Get("y"), eta.Get("a"))), followsX(x.Get("x"), y.Get("y")))
		}
		score := must(must(solvers.NewYardstick(problem, source, solvers.YardstickSettings{})).Score(t.Context(), at(1)))
		if score.Sampled != c.sampled || (score.StandardError > 0) != c.sampled || score.StandardError > 0.02 || math.Abs(score.Objective-c.y) > 3*score.StandardError+1e-8 {
			t.Errorf("got %+v, want F = %v", score, c.y)
		}
	}
}

// One context in 5,000 makes up half of the answer.
func TestATableOfAnySizeIsSummed(t *testing.T) {
	const contexts = 5000
	targets := slices.Repeat([]float64{1}, contexts)
	targets[1234] += contexts
	problem := scalars(0, nil, followsX)
	problem.F = func(_, y, _, xi model.Inputs) node { return losses.Proximal(y.Get("y"), xi.Get("target")) }
	source := must(datasets.NewTable(datasets.TableSpec{Xi: model.Values{datasets.Vector("target", targets)}}))
	result := must(solvers.Minimize(t.Context(), problem, source, solvers.Settings{Iterations: 1000}))
	if wantClose(t, "x", result.X.Get("x"), 1e-6, 2); result.Status != solvers.Converged {
		t.Errorf("it ended as %v", result.Status)
	}
}

// The table is 0.3 MB, but each value of its layer would be 160 MB.
func TestMemoryDoesNotGrowWithAContextsRows(t *testing.T) {
	skipIfShort(t)
	limit := debug.SetMemoryLimit(128 << 20)
	defer debug.SetMemoryLimit(limit)
	rng := rand.New(rand.NewPCG(1, 2))
	rows, knots := normalMatrix(rng, 1, 40_000).RawRowView(0), normalMatrix(rng, 1, 500).RawRowView(0)
	fit := func(_, y, eta, _ model.Inputs) node {
		return losses.Squared(ops.Mul(ops.Mean(ops.Square(ops.Outer(eta.Get("a"), ops.Constant(knots))), 1), y.Get("y")), ops.Abs(eta.Get("a")))
	}
	problem := scalars(0, nil, followsX)
	problem.F = fit
	result := must(solvers.Minimize(t.Context(), problem, oneColumn(rows, 8), solvers.Settings{Iterations: 2000, Workers: 1}))
	score := must(must(solvers.NewYardstick(problem, oneColumn(rows, 8), solvers.YardstickSettings{})).Score(t.Context(), result.X))
	if result.Status != solvers.Converged || score.Stationarity > 1e-6 {
		t.Errorf("got %v, with %+v", result.Status, score)
	}
	debug.SetMemoryLimit(limit)
	problem.G = fit
	solution := must(adaptAt(t, problem, at(0), model.Values{datasets.Vector("a", rows[:8000])}))
	wantClose(t, "y* on a fifth of the rows", solution.Y.Get("y"), 0.05, result.X.Get("x")...)
}

func TestACancelledAdaptReturnsItsLastY(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var calls atomic.Int64
	slowExp := ops.Define("exp", func(a float64) float64 {
		if calls.Add(1) >= 10 && a < 25 {
			cancel()
			time.Sleep(time.Millisecond) // The cancel reaches the solver on another goroutine.
		}
		return math.Exp(a)
	}, math.Exp)
	problem := scalars(0, nil, func(x, y node) node { return ops.Add(slowExp(y), followsX(x, y)) })
	problem.Y[0].Init = model.Constant(300)
	s, err := must(solvers.NewAdapter(problem, solvers.LowerSettings{})).Adapt(ctx, at(0), nil)
	if !errors.Is(err, context.Canceled) || !s.Stalled || !(s.Y.Get("y")[0] > 0 && s.Y.Get("y")[0] < 300) {
		t.Errorf("got %+v, %v", s, err)
	}
}

// A loose lower solve can underestimate F, from which a line search would never move on.
func TestCrossValidationFindsALassosWeight(t *testing.T) {
	skipIfShort(t)
	const rows, features = 100, 40
	rng := rand.New(rand.NewPCG(3, 4))
	for trial := range 3 {
		a, b := sparseRows(rng, rows, features)
		fit, judge, err := datasets.GroupBy(make([]int, rows)).Folds(5)
		must(0, err)
		columns := model.Values{tensorOf("a", a), datasets.Vector("b", b)}
		source := must(datasets.NewTable(datasets.TableSpec{Parts: []datasets.Part{{Columns: columns, Groups: fit}, {Columns: columns, Groups: judge, Prefix: "val_"}}}))
		problem := elasticNet(features, 0)
		problem.X[0] = model.Var{Name: "x", Init: model.Constant(float64(-trial))}
		yardstick, best := must(solvers.NewYardstick(problem, source, solvers.YardstickSettings{SkipGradient: true})), math.Inf(1)
		for x := -4.0; x < -1; x += 0.25 {
			best = min(best, must(yardstick.Score(t.Context(), at(x))).Objective)
		}
		result := must(solvers.Minimize(t.Context(), problem, source, solvers.Settings{Iterations: 1000}))
		if got := must(yardstick.Score(t.Context(), result.X)).Objective; got > 1.02*best || result.Status != solvers.Converged {
			t.Errorf("trial %d: %v at F = %v, where a grid finds %v", trial, result.Status, got, best)
		}
	}
}

// y* = 2x and f = ½(y − 6)², so F = 2(x − 3)², whose least value in [0, 1] is 8.
func TestResultsSayHowGoodTheyAre(t *testing.T) {
	problem := model.Problem{
		X: []model.Var{{Name: "x", Init: model.Constant(0.5), Within: model.Box(0, 1)}}, Y: []model.Var{{Name: "y"}},
		F: func(_, y, _, _ model.Inputs) *gorgonia.Node { return losses.L2(ops.Sub(y.Get("y"), ops.Scalar(6))) },
		G: func(x, y, _, _ model.Inputs) *gorgonia.Node {
			return losses.Proximal(y.Get("y"), ops.Scale(2, x.Get("x")))
		},
	}
	for name, settings := range map[string]solvers.Settings{
		"quasi-Newton": {},
		"stochastic":   {Optimiser: solvers.Adam{}},
		"sampled":      {Method: solvers.Auto{Way: solvers.Sampled}},
		"penalty":      {Method: solvers.Penalty{}, InnerStep: solvers.Constant(0.5)},
		"soba":         {Method: solvers.SOBA{}},
		"monitored":    {Monitor: solvers.Monitor{Metric: func(_ context.Context, x model.Values) (float64, error) { return -x.Get("x")[0], nil }}},
	} {
		var last float64
		settings.Iterations, settings.Callback = 400, func(p solvers.Progress) error { last = p.Objective; return nil }
		r, err := solvers.Minimize(t.Context(), problem, nil, settings)
		if err != nil || r.Y == nil {
			t.Fatalf("%s: %v, and y is %v", name, err, r.Y)
		}
		if !(math.Abs(r.Objective-8) < 0.02 && math.Abs(last-8) < 0.02 && r.Stationarity < 1e-3 && math.Abs(r.Y.Get("y")[0]-2*r.X.Get("x")[0]) < 1e-7) {
			t.Errorf("%s: F is %v and was %v, its projected gradient %v and y %v", name, r.Objective, last, r.Stationarity, r.Y)
		}
	}

	problem.X[0].Within = nil
	r, err := solvers.Minimize(t.Context(), problem, nil, solvers.Settings{Iterations: 2})
	if off := r.X.Get("x")[0] - 3; err != nil || math.Abs(r.Objective-2*off*off) > 1e-5 || math.Abs(r.Stationarity+4*off) > 1e-5 {
		t.Errorf("at %v, F is %v and its gradient %v: %v", r.X, r.Objective, r.Stationarity, err)
	}
}
