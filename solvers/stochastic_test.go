package solvers_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/internal/testcases"
	"github.com/csbo/csbo/losses"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/ops"
	"github.com/csbo/csbo/solvers"
)

// copying has y* = x, and an f of y and of the context's number v.
func copying(f func(y, v node) node) model.Problem {
	problem := scalars(0, nil, func(x, y node) node { return losses.Proximal(y, x) })
	problem.F = func(_, y, _, xi model.Inputs) node { return f(y.Get("y"), ops.Sum(xi.Get("v"))) }
	return problem
}

func drawnNumbers(draw func(*rand.Rand) float64) model.Source {
	return datasets.FromFunc(model.Schema{Xi: []model.Field{{Name: "v"}}}, func(rng *rand.Rand, xi model.Values) (model.Sampler, error) {
		xi[0].Data[0] = draw(rng)
		return nil, nil
	})
}

// rarelyLarge has a mean of 2, half of which comes from one draw in every so many.
func rarelyLarge(every int) func(*rand.Rand) float64 {
	return func(rng *rand.Rand) float64 {
		return 1 + 0.3*rng.NormFloat64() + float64(every*(rng.IntN(every)/(every-1)))
	}
}

func TestARareCostlyContextCounts(t *testing.T) {
	skipIfShort(t)
	const contexts = 250
	problem, values := copying(func(y, v node) node { return losses.Proximal(y, v) }), make([]float64, contexts)
	values[7] = 2 * contexts
	table := must(datasets.NewTable(datasets.TableSpec{Xi: model.Values{datasets.Vector("v", values)}}))
	for name, source := range map[string]model.Source{"a simulator": drawnNumbers(rarelyLarge(contexts)), "a table": table} {
		result := must(solvers.Minimize(t.Context(), problem, source, solvers.Settings{Iterations: 4000, Contexts: 16, Workers: 1}))
		wantClose(t, name+": x", result.X[0].Data, 0.25, 2)
	}
}

// y* = 2x, and f is least at y = 1. It is not quadratic, so no jackknife makes up for too few samples.
func TestARareLargeSampleCounts(t *testing.T) {
	skipIfShort(t)
	problem := scalars(0, func(_, y node) node { return ops.Sqrt(ops.Add(ops.Scalar(1), ops.Square(ops.Sub(y, ops.Scalar(1))))) }, nil)
	problem.G = func(x, y, eta, _ model.Inputs) node {
		return losses.Proximal(y.Get("y"), ops.Mul(x.Get("x"), eta.Get("v")))
	}
	draw := rarelyLarge(2000)
	source := datasets.FromSampler([]model.Field{{Name: "v"}}, func(rng *rand.Rand, eta model.Values) error {
		eta[0].Data[0] = draw(rng)
		return nil
	})
	wantClose(t, "x", must(solvers.Minimize(t.Context(), problem, source, solvers.Settings{InnerSteps: 3e6})).X[0].Data, 0.075, 0.5)
}

func TestTheInnerLoopGrowsThoughItShowsNoBias(t *testing.T) {
	steps := func(iterations int) int {
		return must(solvers.Minimize(t.Context(), follow(1), nil, solvers.Settings{Method: sampled, Iterations: iterations})).Choices.Steps
	}
	if before, after := steps(1000), steps(1100); after < 2*before {
		t.Errorf("it went from %d steps to %d", before, after)
	}
}

// Kelly's bet: stake the share x, and lose it once in 200 times. x* = 0.99, and F is infinite from 1 up.
func TestRareRuinIsNotDropped(t *testing.T) {
	problem := copying(func(y, v node) node { return ops.Neg(ops.Log1p(ops.Mul(y, v))) })
	source := drawnNumbers(func(rng *rand.Rand) float64 { return 1 - 2*float64(rng.IntN(200)/199) })
	for _, method := range ways {
		result := must(solvers.Minimize(t.Context(), problem, source, solvers.Settings{Method: method, Iterations: 1000, Workers: 1}))
		if x := result.X[0].Data[0]; x < 0.95 || x >= 1 || result.Choices.BackOffs == 0 {
			t.Errorf("%v: got %v, with %+v", method.Way, x, result.Choices)
		}
	}
	hopeless := copying(func(y, v node) node { return ops.Add(losses.Proximal(y, v), ops.Log(v)) })
	refused(t, failure(solvers.Minimize(t.Context(), hopeless, source, solvers.Settings{Iterations: 1000})), "not finite", "v = [-1]")
}

// The most likely correlation is the sample's, 0.99, and steps that grow towards it pass 1.
func TestAStochasticStepOutOfAMatrixOpsDomainIsTakenBack(t *testing.T) {
	likelihood := func(r node) node {
		c := ops.Add(ops.Constant([]float64{1, 0, 0, 1}, 2, 2), ops.Mul(r, ops.Constant([]float64{0, 1, 1, 0}, 2, 2)))
		return ops.Add(ops.LogDet(c), ops.Sum(ops.Diag(ops.Solve(c, ops.Constant([]float64{1, 0.99, 0.99, 1}, 2, 2)))))
	}
	bilevel := scalars(0, func(_, y node) node { return likelihood(y) }, func(x, y node) node { return losses.Proximal(y, x) })
	single := model.Problem{X: bilevel.X, F: func(x, _, _, _ model.Inputs) node { return likelihood(x.Get("x")) }}
	for _, problem := range []model.Problem{bilevel, single} {
		for _, method := range ways {
			settings := solvers.Settings{Method: method, Contexts: 1, Iterations: 300}
			result := must(solvers.Minimize(t.Context(), problem, nil, settings))
			if math.Abs(result.X[0].Data[0]-0.99) > 1e-3 || result.Choices.BackOffs == 0 {
				t.Errorf("%v, with %d y: got %v, with %+v", method.Way, len(problem.Y), result.X, result.Choices)
			}
			settings.Start = at(2)
			refused(t, failure(solvers.Minimize(t.Context(), problem, nil, settings)), "2×2 matrix has the determinant -3")
		}
	}
}

// y* = w/(1 + x), and f wants w/2, so the best weight is 1. F is nearly flat far beyond it.
func TestAutoFindsTheAnswerWithEachOptimiser(t *testing.T) {
	problem := copying(func(y, w node) node { return losses.Proximal(y, ops.Scale(0.5, w)) })
	problem.X[0].Init, problem.X[0].Within = model.Constant(0.2), model.Box(0.01, 100)
	problem.G = func(x, y, _, xi model.Inputs) node {
		return ops.Add(losses.Proximal(y.Get("y"), xi.Get("v")), ops.Mul(x.Get("x"), losses.L2(y.Get("y"))))
	}
	source := drawnNumbers(func(rng *rand.Rand) float64 { return 1 + 0.3*rng.NormFloat64() })
	for _, optimiser := range []solvers.Optimiser{solvers.SGD{}, solvers.Momentum{}, solvers.Adam{}} {
		for _, method := range ways {
			result := must(solvers.Minimize(t.Context(), problem, source, solvers.Settings{Method: method, Iterations: 200, Optimiser: optimiser}))
			wantClose(t, fmt.Sprintf("%T, %v: x", optimiser, method.Way), result.X[0].Data, 0.05, 1)
		}
	}
}

func TestWithNoYAStepCostsOneMinibatch(t *testing.T) {
	problem, source := meanProblem()
	settings := solvers.Settings{Method: solvers.Auto{LastIterate: true}, Optimiser: solvers.Adam{}, OuterStep: solvers.Constant(0.01), Contexts: 3, InnerSteps: 150}
	last := must(solvers.Minimize(t.Context(), problem, source, settings)).X
	for _, method := range methodsOfEveryKind() {
		settings.Method, settings.Workers = method, 1
		result := must(solvers.Minimize(t.Context(), problem, source, settings))
		if want := (solvers.Counts{Contexts: 150, Samples: 150, InnerSteps: 150, GradXF: 150}); result.Counts != want || result.Iterations != 50 {
			t.Errorf("%T: %d iterations took %+v", method, result.Iterations, result.Counts)
		}
		if _, averages := method.(solvers.Auto); !averages {
			testcases.Near(t, "x", result.X, last, 0)
		}
	}
}

// x is large enough for its gradient to be kept as the rows that were read.
func TestWithNoYAGatherMovesOnlyItsRows(t *testing.T) {
	problem := model.Problem{X: []model.Var{{Name: "x", Shape: []int{5000}}}, F: func(x, _, _, xi model.Inputs) node {
		return losses.Proximal(ops.Gather(x.Get("x"), ops.Reshape(xi.Get("v"), 1)), vectorOf(1))
	}}
	source := drawnNumbers(func(rng *rand.Rand) float64 { return 4999 * float64(rng.IntN(2)) })
	want := make([]float64, 5000)
	want[0], want[4999] = 1, 1
	wantClose(t, "x", must(solvers.Minimize(t.Context(), problem, source, solvers.Settings{Iterations: 200})).X[0].Data, 1e-3, want...)
}
