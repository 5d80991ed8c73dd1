package solvers_test

import (
	"math"
	"os"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/csbo/csbo/internal/testcases"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/solvers"
)

func logDecay(x ...float64) model.Values {
	return model.Values{{Name: "log_decay", Shape: []int{4}, Data: x}}
}

func TestMethodsApproachTheShrinkageOptimum(t *testing.T) {
	t.Parallel()
	skipIfShort(t)
	for name, settings := range map[string]solvers.Settings{
		"Algorithm 1": {Method: solvers.Penalty{Lambda0: 8}, Iterations: 300, Contexts: 32, OuterStep: solvers.InverseSqrt(3)},
		"Algorithm 2": {Method: solvers.RTMLMC{Lambda0: 8, MaxLevel: 8, Damping: 1}, Iterations: 8000, Contexts: 32, OuterStep: solvers.Harmonic(20, 200)},
	} {
		settings.InnerStep = solvers.Harmonic(1, 8)
		result := must(solvers.Minimize(t.Context(), testcases.Shrinkage(), testcases.PlainShrinkage.Source(), settings))
		f0, gradient0 := testcases.PlainShrinkage.Exact(make([]float64, 4))
		f, gradient := testcases.PlainShrinkage.Exact(result.X[0].Data)
		t.Logf("%s: F − F* from %.4f to %.4f, ‖∇F‖ from %.4f to %.4f, x = %.3f",
			name, f0-testcases.ShrinkageOptimum, f-testcases.ShrinkageOptimum, floats.Norm(gradient0, 2), floats.Norm(gradient, 2), result.X[0].Data)
		if f-testcases.ShrinkageOptimum > 0.01 || floats.Norm(gradient, 2) > 0.03 {
			t.Errorf("%s is not near the optimum", name)
		}
	}
}

// CSBO_LONG adds the other seeds and the ill-conditioned features.
func TestAutoSolvesShrinkageWithOnlyABudget(t *testing.T) {
	t.Parallel()
	skipIfShort(t)
	for name, c := range map[string]struct {
		data   testcases.ShrinkageData
		f, g   float64
		budget int64
	}{
		"as it stands":    {testcases.PlainShrinkage, 1, 1, 5e6},
		"in other units":  {testcases.PlainShrinkage, 0.001, 1000, 5e6},
		"ill-conditioned": {testcases.IllShrinkage, 1, 1, 50e6},
	} {
		for seed := uint64(1); seed <= 3 && (seed == 1 && c.budget < 1e7 || os.Getenv("CSBO_LONG") != ""); seed++ {
			// The last iteration runs past a budget, so this leaves it room.
			result := must(solvers.Minimize(t.Context(), testcases.Scaled(testcases.Shrinkage(), c.f, c.g), c.data.Source(),
				solvers.Settings{InnerSteps: c.budget * 95 / 100, Seed: seed}))
			f, gradient := c.data.Exact(result.X[0].Data)
			t.Logf("%s, seed %d: F − F* = %.5f, ‖∇F‖ = %.4f after %d inner steps", name, seed, f-testcases.ShrinkageOptimum, floats.Norm(gradient, 2), result.Counts.InnerSteps)
			if f-testcases.ShrinkageOptimum > 0.005 || floats.Norm(gradient, 2) > 0.01 || result.Counts.InnerSteps > c.budget {
				t.Errorf("%s, seed %d is not near the optimum, with %+v", name, seed, result.Choices)
			}
		}
	}
}

func TestLevelsHaveTheStatedFrequencies(t *testing.T) {
	const top, draws = 5, 20_000
	var counts [top + 1]float64
	must(solvers.Minimize(t.Context(), follow(1), nil, solvers.Settings{
		Method: solvers.RTMLMC{MaxLevel: top}, Iterations: draws,
		Callback: func(p solvers.Progress) error { counts[p.Level]++; return nil },
	}))
	for n := 1; n <= top; n++ {
		p := math.Pow(2, float64(-n)) / (1 - math.Pow(2, -top))
		t.Logf("level %d: frequency %.4f, p = %.4f", n, counts[n]/draws, p)
		if math.Abs(counts[n]/draws-p) > 4*math.Sqrt(p*(1-p)/draws) {
			t.Errorf("level %d is more than four standard errors off", n)
		}
	}
}

func TestAlgorithm2HasTheMeanOfItsDeepestLevel(t *testing.T) {
	const top, draws, contexts = 4, 4000, 16
	x := logDecay(0.3, -0.2, 0, 0.5)
	sample := func(estimate func(i int) solvers.Estimate) (mean, standardError [4]float64) {
		var values [4][]float64
		for i := range draws {
			for j, v := range estimate(i).Gradient[0].Data {
				values[j] = append(values[j], v)
			}
		}
		for j := range values {
			mean[j], standardError[j] = stat.Mean(values[j], nil), stat.StdDev(values[j], nil)/math.Sqrt(draws)
		}
		return mean, standardError
	}
	estimator := func(method solvers.Method, contexts int, seed uint64) *solvers.Estimator {
		return must(solvers.NewEstimator(testcases.Shrinkage(), testcases.PlainShrinkage.Source(),
			solvers.Settings{Method: method, Contexts: contexts, Seed: seed, InnerStep: solvers.Harmonic(1, 8)}))
	}
	multilevel := estimator(solvers.RTMLMC{Lambda0: 2, MaxLevel: top}, contexts, 1)
	mean, standardError := sample(func(i int) solvers.Estimate { return must(multilevel.Estimate(t.Context(), x, i+1)) })

	// Algorithm 1 at k = 2ᴺ is u(N), given the λ₀ that makes its λ_k equal λ_N.
	const k = 1 << top
	deepest := estimator(solvers.Penalty{Lambda0: 2 * math.Pow(float64(k)/(k+1), 0.25)}, draws*contexts, 2)
	want := must(deepest.Estimate(t.Context(), x, k)).Gradient[0].Data
	t.Logf("mean %.4f ± %.4f, u(N) %.4f", mean, standardError, want)
	for j := range want {
		if math.Abs(mean[j]-want[j]) > 4*standardError[j] || standardError[j] > 0.01 {
			t.Errorf("coordinate %d is off", j)
		}
	}
}

func TestTheYardstickSamplesASimulator(t *testing.T) {
	x := logDecay(0.3, -0.2, 0, 0.5)
	yardstick := must(solvers.NewYardstick(testcases.Shrinkage(), testcases.PlainShrinkage.Source(), solvers.YardstickSettings{Contexts: 400}))
	score := must(yardstick.Score(t.Context(), x))
	f, gradient := testcases.PlainShrinkage.Exact(x[0].Data)
	if !score.Sampled || score.Stalled > 0 || math.Abs(score.Objective-f) > 0.1 || floats.Distance(score.Gradient[0].Data, gradient, 2) > 0.05 {
		t.Errorf("got %+v, want F = %v and ∇F = %v", score, f, gradient)
	}
	testcases.Near(t, "a second score", must(yardstick.Score(t.Context(), x)).Gradient, score.Gradient, 0)
}
