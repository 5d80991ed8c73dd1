package solvers

import (
	"testing"

	"github.com/csbo/csbo/internal/testcases"
)

func TestOnlyTheBaselinesCompileOrCallASecondOrderProduct(t *testing.T) {
	for method, want := range map[Method]bool{
		Penalty{}: false, Penalty{Symmetric: true}: false, RTMLMC{}: false, Auto{}: false, Hessian{}: true, StocBiO{}: true, SOBA{}: true,
	} {
		s, run, _, err := prepare(t.Context(), testcases.Shrinkage(), testcases.PlainShrinkage.Source(), Settings{Method: method, Iterations: 20}, nil)
		if err != nil {
			t.Fatal(err)
		}
		result, err := run.Minimize(t.Context())
		if Status(result.Status) != IterationLimit {
			t.Fatalf("%T: %v", method, err)
		}
		counts := result.Counts
		if compiled, called := s.Model.SecondOrderBuilt(), counts.HessYY+counts.HessXY > 0; compiled != want || called != want {
			t.Errorf("%T: compiled %t, called %t", method, compiled, called)
		}
	}
}
