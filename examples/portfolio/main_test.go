package main

import (
	"testing"

	"github.com/csbo/csbo/solvers"
)

func TestEndToEndBeatsLeastSquaresOnHeldOutDays(t *testing.T) {
	for seed := range uint64(2) {
		fitted, trained, err := compare(defaultDegree, solvers.Settings{Iterations: defaultIterations, Seed: seed})
		if err != nil || !(trained > fitted+0.01) {
			t.Errorf("seed %d: least squares gains %v, and end to end %v: %v", seed, fitted, trained, err)
		}
	}
}
