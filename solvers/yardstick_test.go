package solvers_test

import (
	"context"
	"errors"
	"math"
	"reflect"
	"sync"
	"testing"

	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/internal/testcases"
	"github.com/csbo/csbo/losses"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/ops"
	"github.com/csbo/csbo/solvers"
)

func scoreAt(t *testing.T, problem model.Problem, x model.Values) solvers.Score {
	return must(must(solvers.NewYardstick(problem, nil, solvers.YardstickSettings{})).Score(t.Context(), x))
}

func TestYardstickOnSmallCases(t *testing.T) {
	for _, shape := range [][]int{nil, {1}, {1, 1}} {
		testcases.Near(t, "∇F", scoreAt(t, follow(1, shape...), at(1, shape...)).Gradient, at(2), 1e-9)
	}
	if score := scoreAt(t, follow(1), at(-1)); score.Stationarity != 0 || score.Stalled > 0 {
		t.Errorf("at a stationary point: %+v", score)
	}
	fromOne := func(_, y node) node { return ops.Square(ops.Sub(y, ops.Scalar(1))) }
	problem := scalars(0, fromOne, func(x, y node) node { return ops.Add(fromOne(x, y), ops.Square(ops.Sub(y, x))) })
	testcases.Near(t, "∇F", scoreAt(t, problem, at(0.5)).Gradient, at(-0.25), 1e-9)
}

func TestYardstickReportsAStallOnAKink(t *testing.T) {
	// The least g is on the kink at y = 1/3, where no gradient vanishes. The sine hides that it is convex.
	g := func(x, y node) node {
		return ops.Add(ops.Abs(ops.Sin(ops.Sub(ops.Scale(3, y), ops.Scalar(1+1e-9)))), losses.Proximal(y, x))
	}
	score := scoreAt(t, scalars(0, halfSquareOfY, g), at(0.7))
	if score.Stalled != 1 || !score.Approximate || score.WorstResidual < 0.01 || math.Abs(score.Objective-1.0/18) > 1e-6 {
		t.Errorf("got %+v", score)
	}

	score = scoreAt(t, scalars(0, func(x, y node) node { return ops.Neg(g(x, y)) }, g), at(0.7))
	testcases.Near(t, "∇F where g = −f", score.Gradient, at(1.0/3-0.7), 1e-6)
	if score.Stalled != 1 || score.Approximate {
		t.Errorf("where g = −f, got %+v", score)
	}
}

func TestAStartAtTheAnswerIsNotAStall(t *testing.T) {
	problem := scalars(0, halfSquareOfY, func(x, y node) node { return ops.Sub(ops.Exp(y), ops.Mul(x, y)) })
	problem.Y[0].Init = model.Constant(math.Log(3))
	if score := scoreAt(t, problem, at(3)); score.Stalled > 0 {
		t.Errorf("got %+v", score)
	}
}

// groupMeans has g = ½ mean (y − a)² + ½(y − x)², so y* = (mean a + x)/2, and f = ½y².
func groupMeans() (model.Problem, *datasets.Table) {
	problem := follow(0)
	problem.G = func(x, y, eta, _ model.Inputs) node {
		return ops.Add(ops.Scale(0.5, ops.Mean(ops.Square(ops.Sub(y.Get("y"), eta.Get("a"))))), losses.Proximal(y.Get("y"), x.Get("x")))
	}
	return problem, must(datasets.NewTable(datasets.TableSpec{
		Parts:   []datasets.Part{{Columns: model.Values{{Name: "a", Shape: []int{6}, Data: []float64{1, 2, 3, 6, 8, 10}}}, Contexts: []int{0, 0, 0, 1, 2, 2}}},
		Weights: []float64{2, 1, 1},
	}))
}

func TestYardstickWeighsGroupsOfDifferentSizes(t *testing.T) {
	problem, table := groupMeans()
	score := func(workers int) solvers.Score {
		return must(must(solvers.NewYardstick(problem, table, solvers.YardstickSettings{Workers: workers, Metrics: map[string]solvers.Metric{
			"y":    solvers.GraphMetric(func(_, y, _, _ model.Inputs) node { return y.Get("y") }),
			"rows": func(_ int, _, _, eta, _ model.Values) (float64, error) { return float64(len(eta.Get("a"))), nil },
		}})).Score(t.Context(), at(0)))
	}
	got := score(1) // y* is 1, 3 and 4.5
	testcases.Near(t, "F, ‖∇F‖ and the metrics", testcases.Numbers(got.Objective, got.Stationarity, got.Metrics["y"], got.Metrics["rows"]),
		testcases.Numbers((2+9+20.25)/8, 9.5/8, 9.5/4, 9.0/4), 1e-9)
	if !reflect.DeepEqual(got, score(3)) {
		t.Error("three workers differ from one")
	}
}

func TestAdapterServesManyGoroutinesWithoutF(t *testing.T) {
	problem, _ := groupMeans()
	problem.F = nil
	adapter := must(solvers.NewAdapter(problem, solvers.LowerSettings{}))
	var group sync.WaitGroup
	for rows := range 8 {
		group.Go(func() {
			eta := model.NewValues(model.Field{Name: "a", Shape: []int{1 + rows/2}})
			eta[0].Data[0] = 6 * float64(1+rows/2)
			testcases.Near(t, "y*", must(adapter.Adapt(t.Context(), at(2), nil, eta)).Y, model.Values{{Name: "y", Data: []float64{4}}}, 1e-8)
		})
	}
	group.Wait()
}

func TestYardstickErrors(t *testing.T) {
	score := func(ctx context.Context, problem model.Problem, settings solvers.YardstickSettings, x model.Values) error {
		yardstick, err := solvers.NewYardstick(problem, nil, settings)
		if err == nil {
			_, err = yardstick.Score(ctx, x)
		}
		return err
	}
	none := solvers.YardstickSettings{}
	refused(t, score(t.Context(), follow(1), none, at(1, 1)), "shape mismatch")
	refused(t, score(t.Context(), follow(1), solvers.YardstickSettings{Lower: solvers.LowerSettings{Tolerance: -1}}, at(1)), "Tolerance")
	refused(t, score(t.Context(), follow(1), solvers.YardstickSettings{Metrics: map[string]solvers.Metric{"m": nil}}, at(1)), `metric "m"`)
	refused(t, score(t.Context(), scalars(0, halfSquareOfY, ops.Mul), none, at(1)), "strongly convex")

	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if err := score(cancelled, follow(1), none, at(1)); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
