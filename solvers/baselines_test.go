package solvers_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/csbo/csbo/autodiff"
	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/internal/testcases"
	"github.com/csbo/csbo/losses"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/ops"
	"github.com/csbo/csbo/solvers"
)

func TestBaselinesApproachTheShrinkageOptimum(t *testing.T) {
	t.Parallel()
	skipIfShort(t)
	shown, single := testcases.PlainShrinkage, testcases.PlainShrinkage
	shown.ShowW, single.Spread = true, 0
	outer := solvers.Harmonic(20, 200)
	for name, c := range map[string]struct {
		data testcases.ShrinkageData
		solvers.Settings
	}{
		"Hessian RT-MLMC": {testcases.PlainShrinkage, solvers.Settings{
			Method: solvers.Hessian{Epochs: 8, Terms: 20}, Iterations: 5000, Contexts: 32, OuterStep: outer, InnerStep: solvers.Halving(0.4)}},
		"Hessian double loop": {testcases.PlainShrinkage, solvers.Settings{
			Method: solvers.Hessian{Epochs: 6, Terms: 20, DoubleLoop: true}, Iterations: 1000, Contexts: 8, OuterStep: outer, InnerStep: solvers.Halving(0.4)}},
		// y* is linear in w.
		"reduction": {shown, solvers.Settings{
			Method:     solvers.Reduction{Basis: solvers.Chebyshev{Degree: 1, Low: -1.5, High: 1.5}, Terms: 30, HessianStep: 0.03},
			Iterations: 3000, Contexts: 4, OuterStep: solvers.Harmonic(30, 200), InnerStep: solvers.Constant(0.01)}},
		"stocBiO on one context": {single, solvers.Settings{
			Method: solvers.StocBiO{Terms: 20}, Iterations: 3000, Contexts: 4, OuterStep: outer, InnerStep: solvers.Constant(0.02)}},
	} {
		optimum := testcases.ShrinkageOptimum
		if c.data.Spread == 0 {
			optimum = 4 * 0.09 / 2 // y can be v, so only the targets' noise is left.
		}
		result := must(solvers.Minimize(t.Context(), testcases.Shrinkage(), c.data.Source(), c.Settings))
		f0, _ := c.data.Exact(make([]float64, 4))
		f, gradient := c.data.Exact(result.X[0].Data)
		t.Logf("%s: F − F* from %.4f to %.4f, ‖∇F‖ = %.4f", name, f0-optimum, f-optimum, floats.Norm(gradient, 2))
		if f-optimum > 0.01 || floats.Norm(gradient, 2) > 0.04 || result.Counts.HessYY == 0 {
			t.Errorf("%s is not near the optimum, after %+v", name, result.Counts)
		}
	}
}

// inverse has ∇_y f = 1 and ∇²_xy g = −1, so an estimate is the method's inverse of g's curvature h.
func inverse(curvatures ...float64) (model.Problem, model.Source) {
	problem := scalars(0, func(_, y node) node { return y }, nil)
	problem.G = func(x, y, eta, _ model.Inputs) node {
		return ops.Sub(ops.Mul(eta.Get("h"), losses.L2(y.Get("y"))), ops.Mul(x.Get("x"), y.Get("y")))
	}
	return problem, datasets.FromSampler([]model.Field{{Name: "h"}}, func(rng *rand.Rand, eta model.Values) error {
		eta[0].Data[0] = curvatures[rng.IntN(len(curvatures))]
		return nil
	})
}

func TestTheRandomisedInverseHasItsKnownMean(t *testing.T) {
	const draws = 2000
	for _, doubleLoop := range []bool{true, false} {
		problem, source := inverse(1, 3)
		estimator := must(solvers.NewEstimator(problem, source,
			solvers.Settings{Method: solvers.Hessian{Epochs: 3, DoubleLoop: doubleLoop, Terms: 3, HessianStep: 0.25}, Contexts: 50}))
		var values []float64
		for k := 1; k <= draws; k++ {
			values = append(values, must(estimator.Estimate(t.Context(), at(0), k)).Gradient[0].Data[0])
		}
		mean, deviation := stat.MeanStdDev(values, nil)
		t.Logf("the mean is %.4f ± %.4f", mean, deviation/math.Sqrt(draws))
		if math.Abs(mean-0.4375) > 4*deviation/math.Sqrt(draws) || deviation > 0.1 {
			t.Errorf("the mean is %v, want 0.4375", mean)
		}
	}
}

func TestStocBiOsSeries(t *testing.T) {
	problem, source := inverse(2)
	estimate := must(must(solvers.NewEstimator(problem, source, solvers.Settings{Method: solvers.StocBiO{Steps: 5, Terms: 2, HessianStep: 0.25}})).Estimate(t.Context(), at(0), 1))
	testcases.Near(t, "v", estimate.Gradient, at(0.4375), 1e-15)
	if want := (solvers.Counts{Contexts: 9, Samples: 9, InnerSteps: 5, GradXF: 1, GradYF: 1, GradYG: 5, HessYY: 2, HessXY: 1}); estimate.Counts != want {
		t.Errorf("the counts are %+v", estimate.Counts)
	}
}

func TestBaselinesMatchTheExactReferenceGradient(t *testing.T) {
	testcases.EachReference(t, func(t *testing.T, c testcases.Reference) {
		step := 1 / must(solvers.Diagnose(t.Context(), c.Problem, c.Source(), solvers.Settings{Start: c.X.Values})).GreatestCurvature / 2
		for _, method := range []solvers.Method{
			solvers.StocBiO{Steps: 2000, Terms: 2000, HessianStep: step},
			solvers.Reduction{Basis: halves{}, Steps: 2000, Terms: 2000, HessianStep: step},
		} {
			estimator := must(solvers.NewEstimator(c.Problem, c.Source(), solvers.Settings{Method: method, InnerStep: solvers.Constant(step), Contexts: 2, Start: c.X.Values}))
			testcases.Near(t, "∇F", must(estimator.Estimate(t.Context(), c.X.Values, 1)).Gradient, c.Exact.GradF.Values, 1e-6)
		}
	})
}

type halves struct{}

func (halves) Append(features []float64, _ model.Values) ([]float64, error) {
	return append(features, 0.5, -0.5, 0.5, 0.5), nil
}

func TestHessianLevelsTelescopeToTheDoubleLoop(t *testing.T) {
	// With one term the series is not random, and nor is anything else here.
	const epochs = 4
	estimator := func(doubleLoop bool) *solvers.Estimator {
		return must(solvers.NewEstimator(follow(1), nil, solvers.Settings{Method: solvers.Hessian{Epochs: epochs, Terms: 1, DoubleLoop: doubleLoop}}))
	}
	multilevel, mean, seen := estimator(false), 0.0, map[int]bool{}
	for k := 1; len(seen) < epochs; k++ {
		if e := must(multilevel.Estimate(t.Context(), at(1), k)); !seen[e.Level] {
			seen[e.Level], mean = true, mean+e.Gradient[0].Data[0]*math.Ldexp(1, -e.Level)/(1-math.Ldexp(1, -epochs))
		}
	}
	y := 0.0
	for k := 1; k <= epochs; k++ {
		sum := 0.0
		for range 1 << k {
			y -= math.Ldexp(0.2, -k) * (y - 2)
			sum += y
		}
		y = math.Ldexp(sum, -k)
	}
	testcases.Near(t, "the double loop", must(estimator(true).Estimate(t.Context(), at(1), 1)).Gradient, at(0.1*y), 1e-12)
	testcases.Near(t, "the mean over levels", at(mean), at(0.1*y), 1e-12)
}

func TestOneHotGivesEachContextItsOwnY(t *testing.T) {
	// y* = x·scale, so ∇F = x·E[scale²], where one shared y would give x·E[scale]².
	problem := scalars(1, halfSquareOfY, nil)
	problem.G = func(x, y, _, xi model.Inputs) node {
		return losses.Proximal(y.Get("y"), ops.Mul(x.Get("x"), xi.Get("scale")))
	}
	source := must(datasets.NewTable(datasets.TableSpec{Xi: model.Values{datasets.Vector("scale", []int{1, 2, 6})}, ContextID: "context_id",
		Parts: []datasets.Part{{Columns: model.Values{datasets.Vector("unused", []int{0, 0, 0})}, Contexts: []int{0, 1, 2}}}}))
	estimator := must(solvers.NewEstimator(problem, source, solvers.Settings{
		Method: solvers.Reduction{Basis: solvers.OneHot{Count: 3}, Terms: 30, HessianStep: 1}, InnerStep: solvers.Constant(1), Contexts: 64}))
	mean := 0.0
	for k := 1; k <= 200; k++ {
		mean += must(estimator.Estimate(t.Context(), at(1), k)).Gradient[0].Data[0] / 200
	}
	testcases.Near(t, "∇F", at(mean), at(41.0/3), 0.06)

	_, err := solvers.Minimize(t.Context(), problem, source, solvers.Settings{Method: solvers.StocBiO{}, Iterations: 1})
	refused(t, err, "several contexts", "Reduction")
	_, err = solvers.Minimize(t.Context(), problem, source, solvers.Settings{Method: solvers.Reduction{Basis: solvers.OneHot{Count: 2}}, Iterations: 9})
	refused(t, err, `"context_id" is 2`)
}

func TestBases(t *testing.T) {
	xi := model.Values{{Name: "a", Shape: []int{2}, Data: []float64{3, 4}}}
	for _, c := range []struct {
		basis solvers.Basis
		want  []float64
	}{
		{solvers.Chebyshev{Degree: 3, High: 4}, []float64{1, 0.5, -0.5, -1, 1, 1, 1}},
		{solvers.Monomial{Degree: 2}, []float64{1, 3, 9, 4, 16}},
		{solvers.Fourier{Degree: 2, High: 4}, []float64{1, 0, 1, -1, 0, -1, 0, 1, 0}},
	} {
		if got := must(c.basis.Append([]float64{7}, xi)); !floats.EqualApprox(got, slices.Concat([]float64{7}, c.want), 1e-14) {
			t.Errorf("%T gave %v", c.basis, got)
		}
	}
}

func TestBaselinesRefuseWhatTheyCannotDo(t *testing.T) {
	boxed := follow(1)
	boxed.Y[0].Within = model.Box(0, 1)
	for _, method := range secondOrder {
		_, err := solvers.Minimize(t.Context(), follow(1), nil, solvers.Settings{Method: method, Iterations: 1, Engine: autodiff.Tape})
		refused(t, err, "compiled engine")
		_, err = solvers.Minimize(t.Context(), boxed, nil, solvers.Settings{Method: method, Iterations: 1})
		refused(t, err, "first-order")
	}
	for _, method := range []solvers.Method{solvers.Hessian{Terms: 60, HessianStep: 5}, solvers.StocBiO{Terms: 60, HessianStep: 5}} {
		_, err := solvers.Minimize(t.Context(), follow(1), nil, solvers.Settings{Method: method, Iterations: 100, OuterStep: solvers.Constant(1e-9)})
		if divergence := new(*solvers.DivergenceError); !errors.As(err, divergence) || (*divergence).Setting != "HessianStep" {
			t.Errorf("%T: got %v", method, err)
		}
	}
	_, err := solvers.Minimize(t.Context(), follow(1), nil, solvers.Settings{Method: solvers.StocBiO{}, Iterations: 100, InnerStep: solvers.Constant(2.2)})
	refused(t, err, "InnerStep")
}
