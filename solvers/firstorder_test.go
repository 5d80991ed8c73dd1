package solvers

import (
	"testing"

	"github.com/csbo/csbo/internal/testcases"
)

func TestOnlyTheBaselinesCompileOrCallASecondOrderProduct(t *testing.T) {
	for method, want := range map[Method]bool{
		Penalty{}: false, Penalty{Symmetric: true}: false, RTMLMC{}: false, Auto{}: false, Hessian{}: true, StocBiO{}: true,
	} {
		r, err := newRun(testcases.Shrinkage(), testcases.PlainShrinkage.Source(), Settings{Method: method, Iterations: 20})
		if err != nil {
			t.Fatal(err)
		}
		if status, err := r.classify(t.Context(), r.loop(t.Context())); status != IterationLimit {
			t.Fatalf("%T: %v", method, err)
		}
		counts := r.progress.Counts
		if compiled, called := r.model.SecondOrderBuilt(), counts.HessYY+counts.HessXY > 0; compiled != want || called != want {
			t.Errorf("%T: compiled %t, called %t", method, compiled, called)
		}
	}
}
