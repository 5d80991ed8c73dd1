package report_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/losses"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/report"
	"github.com/csbo/csbo/solvers"
)

// toy has y*(x) = x and F = ½x².
var toy = model.Problem{
	X: []model.Var{{Name: "x", Init: model.Constant(2)}},
	Y: []model.Var{{Name: "y", Init: model.FromX("x")}},
	F: func(_, y, _, _ model.Inputs) *gorgonia.Node { return losses.L2(y.Get("y")) },
	G: func(x, y, _, _ model.Inputs) *gorgonia.Node { return losses.Proximal(y.Get("y"), x.Get("x")) },
}

func ExampleRecorder() {
	ctx := context.Background()
	yardstick, err := solvers.NewYardstick(toy, nil, solvers.YardstickSettings{})
	if err != nil {
		log.Fatal(err)
	}
	recorder := report.Recorder{Points: 2, Score: func(ctx context.Context, x model.Values) ([]report.Metric, error) {
		score, err := yardstick.Score(ctx, x)
		return []report.Metric{{Name: "F", Value: score.Objective}}, err
	}}
	settings := solvers.Settings{Method: solvers.Penalty{}, Iterations: 20, OuterStep: solvers.Constant(0.1), InnerStep: solvers.Constant(0.5)}
	if err := recorder.Start(ctx, toy, &settings); err != nil {
		log.Fatal(err)
	}
	result, err := solvers.Minimize(ctx, toy, nil, settings)
	if err := errors.Join(err, recorder.Finish(ctx, result)); err != nil {
		log.Fatal(err)
	}
	for _, point := range recorder.History {
		fmt.Printf("iteration %d: F = %.1f\n", point.Iteration, point.Metrics[0].Value)
	}
	// Output:
	// iteration 0: F = 2.0
	// iteration 10: F = 0.4
	// iteration 20: F = 0.1
}

// record scores x as itself, in a slice that it uses again.
func record(t *testing.T, points int, settings solvers.Settings) (iterations []int, xs []float64) {
	t.Helper()
	metrics := []report.Metric{{Name: "x"}}
	r := report.Recorder{Points: points, Score: func(_ context.Context, x model.Values) ([]report.Metric, error) {
		metrics[0].Value = x.Get("x")[0]
		return metrics, nil
	}}
	settings.Method, settings.OuterStep, settings.InnerStep = solvers.Penalty{}, solvers.Constant(0.1), solvers.Constant(0.5)
	if err := r.Start(t.Context(), toy, &settings); err != nil {
		t.Fatal(err)
	}
	result, err := solvers.Minimize(t.Context(), toy, nil, settings)
	if err := errors.Join(err, r.Finish(t.Context(), result)); err != nil {
		t.Fatal(err)
	}
	for _, p := range r.History {
		iterations, xs = append(iterations, p.Iteration), append(xs, p.Metrics[0].Value)
	}
	return iterations, xs
}

func TestRecorderKeepsTheStartAndTheCallback(t *testing.T) {
	seen := []float64{7}
	iterations, xs := record(t, 5, solvers.Settings{
		Iterations: 10, Start: model.Values{{Name: "x", Data: []float64{7}}},
		Callback: func(p solvers.Progress) error {
			if seen = append(seen, p.X.Get("x")[0]); p.Iteration == 4 {
				return solvers.ErrStop
			}
			return nil
		},
	})
	if !slices.Equal(iterations, []int{0, 2, 4}) || !slices.Equal(xs, []float64{seen[0], seen[2], seen[4]}) {
		t.Errorf("iterations %v have x = %v, but the run went through %v", iterations, xs, seen)
	}
}

func TestRecorderGoesOnFromACheckpoint(t *testing.T) {
	checkpoint := solvers.Checkpoint{Path: filepath.Join(t.TempDir(), "run.npz")}
	record(t, 2, solvers.Settings{Iterations: 6, Checkpoint: checkpoint})
	if iterations, _ := record(t, 2, solvers.Settings{Iterations: 20, Checkpoint: checkpoint}); !slices.Equal(iterations, []int{0, 3, 10, 20}) {
		t.Errorf("the history has iterations %v", iterations)
	}
}

func TestRecorderRefusals(t *testing.T) {
	ctx := t.Context()
	failing := report.Recorder{Score: func(context.Context, model.Values) ([]report.Metric, error) { return nil, errors.New("no data") }}
	for want, err := range map[string]error{
		"no Score":             new(report.Recorder).Start(ctx, toy, &solvers.Settings{}),
		"negative (-1)":        (&report.Recorder{Score: failing.Score, Points: -1}).Start(ctx, toy, &solvers.Settings{}),
		"only one":             failing.Start(ctx, toy, &solvers.Settings{Checkpoint: solvers.Checkpoint{History: new(report.History)}}),
		"iteration 0: no data": failing.Start(ctx, toy, &solvers.Settings{}),
		"no run to finish":     failing.Finish(ctx, solvers.Result{}),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
