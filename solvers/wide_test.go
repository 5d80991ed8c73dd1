package solvers_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/autodiff"
	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/internal/testcases"
	"github.com/csbo/csbo/losses"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/ops"
	"github.com/csbo/csbo/solvers"
)

// The rows are so wide that two cores fetch them, and so few that x's weights are kept in a padded copy.
func TestWideRowsOnAFrozenLayerNeverChangeABit(t *testing.T) {
	t.Parallel()
	const rows, features, hidden = 25, 700, 32
	rng := rand.New(rand.NewPCG(1, 2))
	source, err := datasets.NewTable(datasets.TableSpec{Parts: []datasets.Part{
		{Columns: model.Values{testcases.Draw(rng, "a", 0.1, 40, features), testcases.Draw(rng, "t", 1, 40)}, Batch: rows}}})
	if err != nil {
		t.Fatal(err)
	}
	layer := model.Linear{In: features, Out: hidden, NoBias: true}
	fit := func(x, y, eta, _ model.Inputs) *gorgonia.Node {
		return losses.Squared(ops.MatMul(ops.Tanh(layer.Apply(x, eta.Get("a"))), y.Get("head")), eta.Get("t"))
	}
	problem := model.Problem{X: layer.Vars(), Y: []model.Var{{Name: "head", Shape: []int{hidden}}}, F: fit,
		G: func(x, y, eta, xi model.Inputs) *gorgonia.Node {
			return ops.Add(fit(x, y, eta, xi), losses.L2(y.Get("head")))
		}}
	solve := func(workers int, engine autodiff.Engine) []float64 {
		result, err := solvers.Minimize(t.Context(), problem, source,
			solvers.Settings{Method: solvers.Penalty{}, OuterStep: solvers.Constant(10), Iterations: 6, Workers: workers, Engine: engine})
		if err != nil {
			t.Fatal(err)
		}
		return result.X.Get("w")
	}
	if one := solve(1, autodiff.Compiled); !slices.Equal(one, solve(2, autodiff.Compiled)) || !floats.EqualApprox(one, solve(1, autodiff.Tape), 1e-11) {
		t.Error("one worker differs from two, or from the tape")
	}
}
