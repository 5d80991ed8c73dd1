package solvers_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/internal/testcases"
	"github.com/csbo/csbo/losses"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/ops"
	"github.com/csbo/csbo/solvers"
)

var ways = []solvers.Auto{{Way: solvers.Exact}, sampled}

// f + g is constant in y near y's start, but not at y*. F = ½·max(x − 1, 0)².
func TestAGameOnlyNearTheStartKeepsBothChains(t *testing.T) {
	g := func(x, y node) node { return losses.Proximal(y, x) }
	problem := scalars(5, func(x, y node) node { return ops.Sub(losses.L2(ops.ReLU(ops.Sub(y, ops.Scalar(1)))), g(x, y)) }, g)
	for _, method := range ways {
		if x := must(solvers.Minimize(t.Context(), problem, nil, solvers.Settings{Method: method, Iterations: 200})).X[0].Data[0]; x > 1.1 {
			t.Errorf("%v: x = %v", method.Way, x)
		}
	}
}

// centres has tasks round (3, −2), which x gives in the units. spoil may change a sample.
func centres(units [2]float64, spoil func(a []float64)) (model.Problem, model.Source) {
	fit := func(_, y, eta, _ model.Inputs) node {
		return losses.Squared(ops.Dot(eta.Get("a"), y.Get("y")), eta.Get("b"))
	}
	problem := scalars(0, nil, nil, 2)
	problem.F, problem.G = fit, func(x, y, eta, xi model.Inputs) node {
		return ops.Add(fit(x, y, eta, xi), losses.Proximal(y.Get("y"), ops.Div(x.Get("x"), ops.Constant(units[:]))))
	}
	return problem, datasets.FromFunc(model.Schema{Eta: []model.Field{{Name: "a", Shape: []int{2}}, {Name: "b"}}}, func(rng *rand.Rand, _ model.Values) (model.Sampler, error) {
		w0, w1 := 3+0.3*rng.NormFloat64(), -2+0.3*rng.NormFloat64()
		return model.SamplerFunc(func(rng *rand.Rand, eta model.Values) error {
			a := eta[0].Data
			a[0], a[1] = rng.NormFloat64(), rng.NormFloat64()
			eta[1].Data[0] = w0*a[0] + w1*a[1]
			spoil(a)
			return nil
		}), nil
	})
}

func TestAutoIsIndifferentToUnitsAndToAWildSample(t *testing.T) {
	t.Parallel()
	skipIfShort(t)
	for _, method := range ways {
		for _, c := range []struct {
			units [2]float64
			wild  int64
		}{{[2]float64{1e-8, 1e-8}, 0}, {[2]float64{1e7, 1e7}, 0}, {[2]float64{1e-3, 1e3}, 0}, {[2]float64{1, 1}, 1}, {[2]float64{1, 1}, 347}, {[2]float64{1, 1}, 9000}} {
			var draws atomic.Int64
			problem, source := centres(c.units, func(a []float64) {
				if draws.Add(1) == c.wild {
					a[0] = 999999
				}
			})
			x := must(solvers.Minimize(t.Context(), problem, source, solvers.Settings{Method: method, Iterations: 1000, Workers: 1})).X[0].Data
			wantClose(t, fmt.Sprintf("%v, %+v: x", method.Way, c), []float64{x[0] / c.units[0], x[1] / c.units[1]}, 0.1, 3, -2)
		}
	}
}

// Where the demand d passes x, a penalty raises g's curvature a hundredfold, and y* = x + (d − x)/101.
// F′ = 0.25 − P(d > x)·100/101, which vanishes at x = 0.7475.
func TestAutoCopesWithCurvatureThatJumpsBetweenContexts(t *testing.T) {
	problem := scalars(2, func(x, y node) node { return ops.Sub(ops.Scale(0.25, x), y) }, nil)
	problem.G = func(x, y, _, xi model.Inputs) node {
		return ops.Add(losses.Proximal(y.Get("y"), xi.Get("demand")), ops.Scale(100, losses.L2(ops.ReLU(ops.Sub(y.Get("y"), x.Get("x"))))))
	}
	source := datasets.FromFunc(model.Schema{Xi: []model.Field{{Name: "demand"}}}, func(rng *rand.Rand, xi model.Values) (model.Sampler, error) {
		xi[0].Data[0] = rng.Float64()
		return model.SamplerFunc(func(*rand.Rand, model.Values) error { return nil }), nil
	})
	for _, method := range ways {
		result := must(solvers.Minimize(t.Context(), problem, source, solvers.Settings{Method: method, Iterations: 300}))
		wantClose(t, fmt.Sprint(method.Way, ": x"), result.X[0].Data, 0.05, 0.7475)
	}
}

func TestARunThatIsStuckOrWorseSaysSo(t *testing.T) {
	near := func(x, y node) node { return losses.Proximal(y, x) }
	// F = ½x² jumps up by 10 below x = 1.
	cliff := scalars(3, func(_, y node) node { return ops.Add(losses.L2(y), ops.Scale(10, ops.Less(y, ops.Scalar(1)))) }, near)
	if r := must(solvers.Minimize(t.Context(), cliff, nil, solvers.Settings{Iterations: 2000})); r.Status != solvers.Stuck ||
		!slices.Contains(kinds(r.Findings), solvers.NoProgress) || math.Abs(r.X[0].Data[0]-1) > 1e-3 {
		t.Errorf("at a cliff: %+v", r)
	}
	// F rises with y, but its gradient says that it falls.
	lie := scalars(0, func(_, y node) node {
		return ops.Add(losses.Proximal(y, ops.Scalar(3)), ops.Scale(9, ops.StopGradient(y)))
	}, near)
	if r := must(solvers.Minimize(t.Context(), lie, nil, solvers.Settings{Method: sampled, Iterations: 100})); !slices.Contains(kinds(r.Findings), solvers.Worse) {
		t.Errorf("with a wrong gradient: %+v", r)
	}
	if r := must(solvers.Minimize(t.Context(), lie, nil, solvers.Settings{Iterations: 2000})); r.Status != solvers.Stuck {
		t.Errorf("with a wrong gradient and a line search: %+v", r)
	}
	for _, method := range ways {
		if r := must(solvers.Minimize(t.Context(), testcases.Shrinkage(), testcases.PlainShrinkage.Source(), solvers.Settings{Method: method, Iterations: 100})); len(r.Findings) > 0 {
			t.Errorf("a sound run has %v", r.Findings)
		}
	}
}

// With too few samples for the rare feature, a jackknife rewards noise and x runs off.
func TestASimulatedContextGetsMoreSamplesWhereItsBiasShows(t *testing.T) {
	t.Parallel()
	skipIfShort(t)
	data := testcases.ShrinkageData{Variances: [4]float64{100, 1, 0.1, 0.03}, Spread: 0.5}
	result := must(solvers.Minimize(t.Context(), testcases.Shrinkage(), data.Source(), solvers.Settings{Iterations: 120}))
	if f, _ := data.Exact(result.X[0].Data); f-testcases.ShrinkageOptimum > 0.02 || result.Counts.Samples < 100*result.Counts.Contexts {
		t.Errorf("F − F* = %v, with %+v", f-testcases.ShrinkageOptimum, result)
	}
}

func TestTheLowerSolveIsIndifferentToScale(t *testing.T) {
	// y + x/y is least at √x, and very steep near its bound.
	for _, start := range []float64{0, 1e-6, 1.5, 1500, 1e9} {
		problem := scalars(0, halfSquareOfY, func(x, y node) node { return ops.Add(y, ops.Div(x, y)) })
		problem.Y[0].Init, problem.Y[0].Within = model.Constant(start), model.Box(1e-12, math.Inf(1))
		wantClose(t, fmt.Sprint("y* from ", start), must(adaptAt(t, problem, at(4))).Y[0].Data, 1e-6, 2)
	}
	// One element is far stiffer than the others, in a y that is small enough for a dense Hessian or too large.
	for _, size := range []int{2, 500} {
		for _, stiffness := range []float64{1e-12, 1e6, 1e16} {
			weights, ones := slices.Repeat([]float64{1}, size), slices.Repeat([]float64{1}, size)
			weights[0] = stiffness
			problem := scalars(1, halfSquareOfY, func(x, y node) node { return losses.L2(ops.Sub(y, x), losses.Weights(ops.Constant(weights))) }, size)
			s := must(adaptAt(t, problem, must(solvers.InitialX(problem, 0))))
			if wantClose(t, fmt.Sprint("y* of ", size, " with stiffness ", stiffness), s.Y[0].Data, 1e-6, ones...); s.Stalled {
				t.Error("it stalled")
			}
		}
	}
}

// Between two plateaus, F has a valley that growing steps can leap over.
func TestAutoReturnsToAValleyThatItOvershot(t *testing.T) {
	t.Parallel()
	skipIfShort(t)
	problem, source := ridgeWeights(6), correlated(100, 30, 10, 3, 1, 1)
	problem.X[0].Init = model.Constant(1)
	first := objective(problem, source, must(solvers.InitialX(problem, 0)))
	for seed := range uint64(12) {
		if f := objective(problem, source, must(solvers.Minimize(t.Context(), problem, source, solvers.Settings{Iterations: 150, Seed: seed})).X); f > first/4 {
			t.Errorf("seed %d went from %v to %v", seed, first, f)
		}
	}
}
