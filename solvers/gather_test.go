package solvers_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/losses"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/ops"
	"github.com/csbo/csbo/solvers"
)

// Rows of x that no context reads make it large enough for Auto to keep its gradients sparse.
func TestAutoIsIndifferentToUnreadRowsOfX(t *testing.T) {
	const read, width, points = 50, 3, 300
	rng := rand.New(rand.NewPCG(1, 2))
	var rows, contexts []int
	var targets []float64
	for i := range points {
		rows, targets = append(rows, rng.IntN(read)), append(targets, rng.NormFloat64())
		contexts = append(contexts, int(math.Sqrt(float64(i)))) // from 1 to 33 rows
	}
	source, err := datasets.NewTable(datasets.TableSpec{Parts: []datasets.Part{
		{Columns: model.Values{datasets.Vector("row", rows), datasets.Vector("t", targets)}, Contexts: contexts, Batch: 4}}})
	if err != nil {
		t.Fatal(err)
	}
	fit := func(x, y, eta, _ model.Inputs) *gorgonia.Node {
		features := ops.Exp(ops.Gather(x.Get("e"), eta.Get("row")))
		return losses.Squared(ops.Add(ops.MatMul(features, y.Get("w")), x.Get("b")), eta.Get("t"))
	}
	estimate := func(method solvers.Auto, size, workers int) []float64 {
		problem := model.Problem{
			X: []model.Var{{Name: "b"}, {Name: "e", Shape: []int{size, width}}}, Y: []model.Var{{Name: "w", Shape: []int{width}}}, F: fit,
			G: func(x, y, eta, xi model.Inputs) *gorgonia.Node {
				return ops.Add(fit(x, y, eta, xi), losses.L2(y.Get("w")))
			},
		}
		estimator, err := solvers.NewEstimator(problem, source, solvers.Settings{Method: method, Contexts: 37, Workers: workers})
		if err != nil {
			t.Fatal(err)
		}
		var found solvers.Estimate
		for k := range 2 { // The second shows what the first left behind.
			if found, err = estimator.Estimate(t.Context(), model.NewValues(model.Field{Name: "b"}, model.Field{Name: "e", Shape: []int{size, width}}), k+1); err != nil {
				t.Fatal(err)
			}
		}
		return slices.Concat(found.Gradient.Get("b"), found.Gradient.Get("e"))
	}
	// With four steps, the number of gradients along the loop does not depend on their cost.
	for _, method := range []solvers.Auto{{Way: solvers.Exact}, {Steps: 4}} {
		small, large := estimate(method, read, 1), estimate(method, 100*read, 1)
		if !slices.Equal(large, estimate(method, 100*read, 2)) || slices.Max(small) == 0 {
			t.Errorf("%+v: two workers differ from one, or the gradient is 0", method)
		}
		for i, want := range append(small, make([]float64, len(large)-len(small))...) {
			if math.Abs(large[i]-want) > 1e-6*math.Abs(want) {
				t.Fatalf("%+v: element %d is %v, want %v", method, i, large[i], want)
			}
		}
	}
}
