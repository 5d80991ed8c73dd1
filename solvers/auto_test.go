package solvers_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/csbo/csbo/autodiff"
	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/internal/testcases"
	"github.com/csbo/csbo/losses"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/ops"
	"github.com/csbo/csbo/solvers"
)

var sampled = solvers.Auto{Way: solvers.Sampled}

func objective(problem model.Problem, source model.Source, x model.Values) float64 {
	return must(must(solvers.NewYardstick(problem, source, solvers.YardstickSettings{SkipGradient: true})).Score(context.Background(), x)).Objective
}

func kinds(findings []solvers.Finding) (all []solvers.FindingKind) {
	for _, f := range findings {
		all = append(all, f.Kind)
	}
	return all
}

func TestAutoClosesTheGapOfDeterministicProblems(t *testing.T) {
	t.Parallel()
	skipIfShort(t)
	target := func(v float64) func(_, y node) node {
		return func(_, y node) node { return losses.Proximal(y, ops.Scalar(v)) }
	}
	problems := map[string]model.Problem{ // F* = 0 in each
		"P":           follow(1),
		"two squares": scalars(0.5, func(_, y node) node { return ops.Square(ops.Sub(y, ops.Scalar(1))) }, twoSquares),
		"flat start": scalars(1, target(2), func(x, y node) node {
			return ops.Sub(ops.Add(ops.Square(ops.Square(y)), ops.Scale(1e-9, losses.L2(y))), ops.Mul(x, y))
		}),
		"stiffening": scalars(0, target(0.01), func(x, y node) node {
			return ops.Add(losses.Proximal(y, ops.Scalar(1)), ops.Mul(ops.Exp(x), losses.L2(y)))
		}),
		"a kink in g":   scalars(1, target(3), func(x, y node) node { return ops.Add(losses.Proximal(y, x), ops.Scale(0.5, ops.Abs(y))) }),
		"a root in f":   scalars(5, func(x, _ node) node { return ops.Square(ops.Sub(ops.Sqrt(x), ops.Scalar(0.1))) }, func(x, y node) node { return losses.Proximal(y, x) }),
		"a saddle game": scalars(3, game, func(x, y node) node { return ops.Neg(game(x, y)) }),
	}
	for seed, scale := range []float64{1e-6, 1, 1e12} {
		problems[fmt.Sprint("quadratic at ", scale)] = testcases.Quadratic(uint64(seed), 10, 30, scale)
		problems[fmt.Sprint("f scaled by ", scale)] = testcases.Scaled(testcases.Quadratic(uint64(seed), 10, 30, 1), scale, 1/scale)
	}
	for name, problem := range problems {
		for _, method := range []solvers.Auto{{}, sampled} {
			result, err := solvers.Minimize(t.Context(), problem, nil, solvers.Settings{Method: method, InnerSteps: 300_000})
			if err != nil {
				t.Errorf("%s: %v", name, err)
				continue
			}
			left := objective(problem, nil, result.X) / objective(problem, nil, must(solvers.InitialX(problem, 0)))
			if t.Logf("%s: %.2g of the gap is left after %d iterations", name, left, result.Iterations); !(math.Abs(left) <= 0.01) {
				t.Errorf("%s ended at %v with %+v", name, result.X, result.Choices)
			}
		}
	}
}

func twoSquares(x, y node) node {
	return ops.Add(ops.Square(ops.Sub(y, ops.Scalar(1))), ops.Square(ops.Sub(y, x)))
}

// game is xy − ½y², whose maximum in y is ½x².
func game(x, y node) node { return ops.Sub(ops.Mul(x, y), losses.L2(y)) }

func TestAutoDoesNotCareHowLongTheRowsAre(t *testing.T) {
	for _, length := range []float64{0.3, 10} {
		problem, source, err := testcases.OverlappingClasses(16, 3, length)
		must(0, err)
		yardstick := must(solvers.NewYardstick(problem, source, solvers.YardstickSettings{}))
		result := must(solvers.Minimize(t.Context(), problem, source, solvers.Settings{InnerSteps: 400_000}))
		before, after := must(yardstick.Score(t.Context(), must(solvers.InitialX(problem, 0)))), must(yardstick.Score(t.Context(), result.X))
		if after.Stationarity > before.Stationarity/10 || after.Objective > before.Objective {
			t.Errorf("length %v: from %+v to %+v", length, before, after)
		}
	}
}

func TestAutoBacksOffAndGoesOn(t *testing.T) {
	result := must(solvers.Minimize(t.Context(), follow(1), nil, solvers.Settings{Iterations: 300, InnerStep: solvers.Constant(50)}))
	if math.Abs(result.X[0].Data[0]+1) > 0.01 || result.Choices.BackOffs == 0 || !slices.Contains(kinds(result.Findings), solvers.UnstableInnerStep) {
		t.Errorf("with an unstable inner step: %+v", result)
	}
	result = must(solvers.Minimize(t.Context(), follow(1), nil, solvers.Settings{Iterations: 1000, OuterStep: solvers.Constant(50), Optimiser: solvers.SGD{}}))
	if math.Abs(result.X[0].Data[0]+1) > 0.01 || result.Choices.BackOffs == 0 {
		t.Errorf("with an unstable outer step: %v, %+v", result.X, result.Choices)
	}
	_, err := solvers.Minimize(t.Context(), scalars(0, func(x, _ node) node { return x }, halfSquareOfY), nil, solvers.Settings{Iterations: 1000})
	refused(t, err, "no minimum")
	concave := scalars(1, halfSquareOfY, func(x, y node) node { return ops.Neg(losses.Proximal(y, x)) })
	result, _ = solvers.Minimize(t.Context(), concave, nil, solvers.Settings{Iterations: 50})
	if !slices.Contains(kinds(result.Findings), solvers.NotStronglyConvex) {
		t.Errorf("with a concave g: %+v", result)
	}
}

func TestAutoReportsItsChoicesAndTakesOverrides(t *testing.T) {
	kinked := scalars(1, halfSquareOfY, func(x, y node) node { return ops.Add(ops.Scale(4, losses.Proximal(y, x)), ops.ReLU(y)) })
	c := must(solvers.Minimize(t.Context(), kinked, nil, solvers.Settings{Method: sampled, Iterations: 3})).Choices
	if !c.Symmetric || c.Contexts != 1 || math.Abs(c.LeastCurvature-4)+math.Abs(c.GreatestCurvature-4)+math.Abs(c.FirstInnerStep-0.25) > 1e-6 {
		t.Errorf("got %+v", c)
	}
	result := must(solvers.Minimize(t.Context(), follow(1), nil, solvers.Settings{
		Method: solvers.Auto{Lambda: 9, Steps: 40, OneSided: true, LastIterate: true}, Iterations: 1, Contexts: 3,
		InnerStep: solvers.Constant(0.95), OuterStep: solvers.Constant(0.5), Optimiser: solvers.SGD{},
	}))
	testcases.Near(t, "x", result.X, at(1-0.5*1.8), 1e-12)
	if c := result.Choices; c.Lambda != 9 || c.Steps != 40 || c.Contexts != 3 || c.OuterStep != 0.5 || result.Counts.InnerSteps != 120 {
		t.Errorf("got %+v", result)
	}
}

func TestAutoTakesTheSameStepsOnBothEngines(t *testing.T) {
	for _, problem := range []model.Problem{follow(1), scalars(3, game, func(x, y node) node { return ops.Neg(game(x, y)) })} {
		for _, method := range ways {
			sameOnBothEngines(t, problem, nil, solvers.Settings{Method: method, Iterations: 12})
		}
	}
	problem, table := ridges(2, 3, each(9))
	for _, source := range []model.Source{table, correlated(1, 2, 3)} {
		sameOnBothEngines(t, problem, source, solvers.Settings{Iterations: 3})
	}
}

func sameOnBothEngines(t *testing.T, problem model.Problem, source model.Source, settings solvers.Settings) {
	t.Helper()
	want := must(solvers.Minimize(t.Context(), problem, source, settings)).X
	settings.Engine = autodiff.Tape
	testcases.Near(t, "x", must(solvers.Minimize(t.Context(), problem, source, settings)).X, want, 1e-6)
}

func TestDiagnoseFindsEachFaultAndNoOther(t *testing.T) {
	// Single rows leave all but one direction flat, and their mean none.
	rows := datasets.FromSampler([]model.Field{{Name: "a", Shape: []int{6}}}, func(rng *rand.Rand, eta model.Values) error {
		copy(eta[0].Data, testcases.Draw(rng, "", 1, 6).Data)
		return nil
	})
	fit := func(used int) model.Problem {
		problem := scalars(1, halfSquareOfY, nil, 6)
		problem.G = func(x, y, eta, _ model.Inputs) node {
			return losses.L2(ops.Sum(ops.Slice(ops.Mul(eta.Get("a"), ops.Sub(y.Get("y"), x.Get("x"))), 0, 0, used)))
		}
		return problem
	}
	onlyStart := scalars(1, halfSquareOfY, func(_, y node) node { return losses.Proximal(y, ops.Scalar(1)) })
	onlyStart.Y[0].Init = model.FromX("x")
	separable := scalars(1, halfSquareOfY, func(x, y node) node { return ops.Add(losses.Proximal(y, ops.Scalar(1)), ops.Exp(x)) })
	for name, c := range map[string]struct {
		problem  model.Problem
		source   model.Source
		settings solvers.Settings
		want     []solvers.FindingKind
	}{
		"sound":             {testcases.Shrinkage(), testcases.PlainShrinkage.Source(), solvers.Settings{Method: solvers.RTMLMC{}, InnerStep: solvers.Harmonic(1, 20)}, nil},
		"sound in the mean": {fit(6), rows, solvers.Settings{}, nil},
		"flat":              {fit(5), rows, solvers.Settings{}, []solvers.FindingKind{solvers.NotStronglyConvex}},
		"unstable":          {follow(1), nil, solvers.Settings{Method: solvers.Penalty{}, InnerStep: solvers.Harmonic(8, 1)}, []solvers.FindingKind{solvers.UnstableInnerStep}},
		"unsolved":          {follow(1), nil, solvers.Settings{Method: solvers.RTMLMC{}, InnerStep: solvers.Harmonic(0.01, 1)}, []solvers.FindingKind{solvers.LowerUnsolved}},
		"x is only a start": {onlyStart, nil, solvers.Settings{}, []solvers.FindingKind{solvers.NoEffect}},
		"x is only added":   {separable, nil, solvers.Settings{}, []solvers.FindingKind{solvers.NoEffect}},
	} {
		if d := must(solvers.Diagnose(t.Context(), c.problem, c.source, c.settings)); !slices.Equal(kinds(d.Findings), c.want) {
			t.Errorf("%s: got %+v", name, d)
		}
	}
	d := must(solvers.Diagnose(t.Context(), testcases.Quadratic(1, 12, 500, 1), nil, solvers.Settings{}))
	if math.Abs(d.LeastCurvature-1) > 1e-3 || math.Abs(d.GreatestCurvature/500-1) > 0.05 {
		t.Errorf("the curvature runs from 1 to 500, but got %+v", d)
	}
}
