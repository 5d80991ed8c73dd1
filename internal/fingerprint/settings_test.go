package fingerprint_test

import (
	"reflect"
	"testing"

	"github.com/csbo/csbo/internal/fingerprint"
	"github.com/csbo/csbo/solvers"
)

// Penalty is solvers.Penalty after a move to another package, and with a new field.
type Penalty struct {
	New, Lambda0 float64
}

func TestMovingATypeOrAddingAFieldChangesNothing(t *testing.T) {
	type moved struct {
		Method    any
		OuterStep func(int) float64
		New       int
	}
	p := new(fingerprint.Problem)
	want, errWant := p.Settings(solvers.Settings{Method: &solvers.Penalty{Lambda0: 3}, OuterStep: solvers.Halving(1)})
	got, err := p.Settings(moved{Method: Penalty{Lambda0: 3}, OuterStep: solvers.Halving(1)})
	if err != nil || errWant != nil || !reflect.DeepEqual(got, want) || want.Get("Method.Lambda0")[0] != 3 {
		t.Errorf("got %.3v and %v, want %.3v and %v", got, err, want, errWant)
	}
}
