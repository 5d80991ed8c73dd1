package solvers_test

import (
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/testcases"
	"github.com/csbo/csbo/solvers"
)

// With g = ½(y − x − 1)² and f = ½y², the Hessians are 1 and −1.
func TestSOBAMovesAllThreeFromTheirOldValues(t *testing.T) {
	x, y, v := 1.0, 0.0, 0.0
	for k := 1.0; k <= 6; k++ {
		alpha, beta := 0.3, 1/(k+1)
		x, y, v = x-alpha*-v, y-beta*(y-x-1), v-beta*(v+y)
	}
	result := must(solvers.Minimize(t.Context(), follow(1), nil, solvers.Settings{
		Method: solvers.SOBA{}, Iterations: 6, Contexts: 2, OuterStep: solvers.Constant(0.3), InnerStep: solvers.Harmonic(1, 1)}))
	testcases.Near(t, "x", result.X, at(x), 1e-14)
	if want := (solvers.Counts{Contexts: 12, Samples: 12, InnerSteps: 12, GradXF: 12, GradYF: 12, GradYG: 12, HessYY: 12, HessXY: 12}); result.Counts != want {
		t.Errorf("the counts are %+v, want %+v", result.Counts, want)
	}
}

func TestSOBAReachesTheClosedFormOfOneContext(t *testing.T) {
	data := testcases.PlainShrinkage
	data.Spread = 0
	const optimum = 4 * 0.09 / 2 // y can be v, so only the targets' noise is left.
	result := must(solvers.Minimize(t.Context(), testcases.Shrinkage(), data.Source(), solvers.Settings{
		Method: solvers.SOBA{}, Iterations: 20_000, Contexts: 8, OuterStep: solvers.InverseSqrt(0.5)}))
	f, gradient := data.Exact(result.X[0].Data)
	if t.Logf("F − F* = %.5f, ‖∇F‖ = %.4f", f-optimum, floats.Norm(gradient, 2)); f-optimum > 0.002 || floats.Norm(gradient, 2) > 0.02 {
		t.Error("it is not near the optimum")
	}
}

func TestSOBARefusesSeveralContextsAndAnUnstableStep(t *testing.T) {
	problem, table := groupMeans()
	_, err := solvers.Minimize(t.Context(), problem, table, solvers.Settings{Method: solvers.SOBA{}, Iterations: 1})
	refused(t, err, "SOBA keeps one y")
	_, err = solvers.Minimize(t.Context(), follow(1), nil, solvers.Settings{Method: solvers.SOBA{}, Iterations: 100, InnerStep: solvers.Constant(3)})
	refused(t, err, "InnerStep")
}
