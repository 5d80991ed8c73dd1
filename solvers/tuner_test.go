package solvers

import (
	"testing"

	"github.com/csbo/csbo/internal/testcases"
)

func TestAutoHoldsXBackOnlyWhereItsLoopFallsBehind(t *testing.T) {
	r, err := newRun(testcases.Shrinkage(), testcases.PlainShrinkage.Source(), Settings{Iterations: 1})
	if err != nil {
		t.Fatal(err)
	}
	a := r.estimator.(*auto)
	for range 8 { // Each measurement gives another curvature.
		if err := a.tune(a.next); err != nil || a.damping() != 1 {
			t.Errorf("at iteration %d the damping is %v, with the error %v", a.measured, a.damping(), err)
		}
	}
	r.x[0] = 10
	if err := a.tune(a.next); err != nil || a.damping() > 0.1 {
		t.Errorf("with a curvature of %v and %d steps the damping is %v, with the error %v", a.greatest, a.steps, a.damping(), err)
	}
}
