package heldout_test

import (
	"math"
	"strings"
	"testing"

	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/heldout"
	"github.com/csbo/csbo/losses"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/solvers"
)

func TestEachTaskHasItsOwnXiAndIndex(t *testing.T) {
	problem := shrinkage
	problem.G = func(_, y, _, xi model.Inputs) *gorgonia.Node { return losses.Proximal(y.Get("mean"), xi.Get("mean")) }
	scorer, err := heldout.NewScorer(problem, []heldout.Task{
		{Xi: learned, Test: rows(0)}, {Xi: model.Values{{Name: "mean", Data: []float64{4}}}, Test: rows(0)},
	}, heldout.Settings{Metrics: map[string]solvers.Metric{
		"m": func(task int, _, y, _, _ model.Values) (float64, error) { return float64(task) * y.Get("mean")[0], nil },
	}})
	if err != nil {
		t.Fatal(err)
	}
	score, err := scorer.Score(t.Context(), learned)
	objective, _ := scorer.Objective(t.Context(), learned)
	if err != nil || math.Abs(score.Objective-5) > 1e-6 || math.Abs(score.Metrics["m"]-2) > 1e-6 || score.Stalled != 0 || objective != score.Objective {
		t.Errorf("got %+v, %v and %v", score, objective, err)
	}
}

func TestErrorsNameTheirCause(t *testing.T) {
	score := func(problem model.Problem, settings heldout.Settings, tasks ...heldout.Task) error {
		scorer, err := heldout.NewScorer(problem, tasks, settings)
		if err == nil {
			_, err = scorer.Score(t.Context(), learned)
		}
		return err
	}
	noF := shrinkage
	noF.F = nil
	for want, err := range map[string]error{
		"no tasks":                 score(shrinkage, heldout.Settings{}),
		"no F":                     score(noF, heldout.Settings{}, tasks...),
		`"m" is nil`:               score(shrinkage, heldout.Settings{Metrics: map[string]solvers.Metric{"m": nil}}, tasks...),
		"adapting to task 1":       score(shrinkage, heldout.Settings{}, tasks[0], heldout.Task{Test: rows(1)}),
		"on the test data of task": score(shrinkage, heldout.Settings{}, heldout.Task{Training: rows(1)}),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
