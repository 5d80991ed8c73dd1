package program_test

import (
	"errors"
	"math"
	"strings"
	"testing"

	"github.com/csbo/csbo/internal/compiler/prim"
	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/losses"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/ops"
)

func TestLeavingTheDomainIsAnErrorThatLeavesNoTrace(t *testing.T) {
	identity, negative := []float64{1, 0, 0, 1}, []float64{-1, 0, 0, -1}
	solve := func(a term) term { return ops.Solve(a, ops.Constant([]float64{1, 1})) }
	for name, c := range map[string]struct {
		op           func(term) term
		start, trial []float64
		words        string
	}{
		"Cholesky":                  {ops.Cholesky, identity, negative, "cholesky: a matrix is singular or not positive definite"},
		"Solve":                     {solve, identity, []float64{1, 1, 1, 1}, "solve: a 2×2 matrix is singular"},
		"a negative determinant":    {ops.LogDet, identity, []float64{1, 0, 0, -1}, "has the determinant -1"},
		"two negative eigenvalues":  {ops.LogDet, identity, negative, "is not positive definite"},
		"a negative definite start": {ops.LogDet, negative, []float64{-2, 0, 0, -2}, ""},
		"an unsymmetric matrix":     {ops.LogDet, identity, []float64{-1, 1, 0, -1}, ""},
	} {
		for _, tape := range []bool{false, true} {
			m, err := program.NewModel(model.Problem{
				X: []model.Var{{Name: "a", Shape: []int{2, 2}, Init: model.Given(c.start...)}}, Y: []model.Var{{Name: "y"}},
				F: func(x, y, _, _ model.Inputs) term { return ops.Add(ops.Sum(c.op(x.Get("a"))), y.Get("y")) },
				G: func(_, y, _, _ model.Inputs) term { return losses.L2(y.Get("y")) },
			}, model.Schema{}, program.Options{Tape: tape})
			if err != nil {
				t.Fatal(err)
			}
			e := m.NewEvaluator()
			at := func(x []float64) (float64, error) {
				copy(e.X, x)
				e.Moved()
				err := e.Run(program.Upper)
				return *e.Value, err
			}
			before, _ := at(c.start)
			_, err = at(c.trial)
			for _, err := range []error{err, e.Run(program.Upper)} {
				if (c.words == "") != (err == nil) || err != nil && (!errors.Is(err, prim.ErrDomain) || !strings.Contains(err.Error(), c.words)) {
					t.Errorf("%s, on the tape %v: got the error %v", name, tape, err)
				}
			}
			if after, err := at(c.start); err != nil || after != before || math.IsNaN(after) {
				t.Errorf("%s, on the tape %v: f was %v, and is then %v, %v", name, tape, before, after, err)
			}
		}
	}
}
