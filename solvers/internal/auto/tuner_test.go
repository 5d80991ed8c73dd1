package auto

import (
	"testing"

	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/internal/testcases"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/solvers/internal/batch"
	"github.com/csbo/csbo/solvers/internal/outer"
)

func TestAutoHoldsXBackOnlyWhereItsLoopFallsBehind(t *testing.T) {
	source, halt := testcases.PlainShrinkage.Source(), &outer.Halt{}
	problem := testcases.Shrinkage()
	problem.Y[0].Within = model.Ball(100) // It rules out a preconditioner.
	m, err := program.NewModel(problem, source.Schema(), program.Options{})
	if err != nil {
		t.Fatal(err)
	}
	s := &batch.Setup{Model: m, Source: source, X: m.X.New(), Workers: 1, Halt: halt, Ranks: batch.NewRanks(nil, halt)}
	method, err := Start(s, Options{Way: Sampled})
	if err != nil {
		t.Fatal(err)
	}
	a := method.Estimator.(*sampled)
	for range 8 { // Each measurement gives another curvature.
		if err := a.tune(a.next); err != nil || a.damping() != 1 {
			t.Errorf("at iteration %d the damping is %v, with the error %v", a.measured, a.damping(), err)
		}
	}
	s.X[0] = 10
	if err := a.tune(a.next); err != nil || a.damping() > 0.1 {
		t.Errorf("with a curvature of %v and %d steps the damping is %v, with the error %v", a.Greatest, a.steps, a.damping(), err)
	}
}
