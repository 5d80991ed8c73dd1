package solvers_test

import (
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/autodiff"
	"github.com/csbo/csbo/internal/testcases"
	"github.com/csbo/csbo/solvers"
)

var engines = []autodiff.Engine{autodiff.Compiled, autodiff.Tape}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestAlgorithm1MatchesReference(t *testing.T) {
	testcases.EachReference(t, func(t *testing.T, c testcases.Reference) {
		for _, engine := range engines {
			result := must(solvers.Minimize(t.Context(), c.Problem, c.Source(), solvers.Settings{
				Method: solvers.Penalty{Lambda0: 2}, Iterations: 5, Engine: engine,
				OuterStep: solvers.InverseSqrt(c.Alpha0), InnerStep: solvers.Harmonic(c.Beta0, 1),
			}))
			testcases.Near(t, fmt.Sprint("x on ", engine), result.X, c.XAfter5.Values, 1e-9)
		}
	})
}

func TestAlgorithm2MatchesReference(t *testing.T) {
	t.Parallel()
	testcases.EachReference(t, func(t *testing.T, c testcases.Reference) {
		top := len(c.U) - 1
		for _, engine := range engines {
			estimator := must(solvers.NewEstimator(c.Problem, c.Source(), solvers.Settings{
				Method: solvers.RTMLMC{Lambda0: 2, MaxLevel: top}, InnerStep: solvers.Harmonic(c.Beta0, 1), Engine: engine, Contexts: 3,
			}))
			seen := map[int]bool{}
			for k := 1; len(seen) < top; k++ {
				estimate := must(estimator.Estimate(t.Context(), c.X.Values, k))
				n := estimate.Level
				seen[n] = true
				p := math.Pow(2, float64(-n)) / (1 - math.Pow(2, float64(-top)))
				want := c.U[0].Clone()
				for _, u := range want {
					floats.AddScaled(u.Data, 1/p, c.U[n].Get(u.Name))
					floats.AddScaled(u.Data, -1/p, c.U[n-1].Get(u.Name))
				}
				testcases.Near(t, fmt.Sprintf("level %d on %v", n, engine), estimate.Gradient, want, 1e-9)
			}
		}
	})
}

func TestYardstickMatchesReference(t *testing.T) {
	testcases.EachReference(t, func(t *testing.T, c testcases.Reference) {
		score := must(must(solvers.NewYardstick(c.Problem, c.Source(), solvers.YardstickSettings{})).Score(t.Context(), c.X.Values))
		testcases.Near(t, "F", testcases.Numbers(score.Objective), testcases.Numbers(c.Exact.F), 1e-6)
		testcases.Near(t, "∇F", score.Gradient, c.Exact.GradF.Values, 1e-6)
		if score.Stalled > 0 || score.Approximate || score.Sampled {
			t.Errorf("the score is not exact: %+v", score)
		}
	})
}

func TestAdapterMatchesReference(t *testing.T) {
	testcases.EachReference(t, func(t *testing.T, c testcases.Reference) {
		adapter := must(solvers.NewAdapter(c.Problem, solvers.LowerSettings{}))
		solution := must(adapter.Adapt(t.Context(), c.X.Values, c.Xi.Values, c.Eta.Values))
		testcases.Near(t, "y*", solution.Y, c.Exact.Y.Values, 1e-6)
	})
}
