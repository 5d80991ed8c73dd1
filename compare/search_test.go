package compare_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/csbo/csbo/compare"
)

func outerStepAt(point []float64) (compare.Entry, error) { return penalty("", point[0]*point[1]), nil }

func TestSearchVisitsEveryPointAndKnowsItsEdges(t *testing.T) {
	for _, c := range []struct {
		grid   [][]float64
		names  string
		best   []float64
		onEdge bool
	}{
		{[][]float64{{0.1, 0.01}, {1, 2}}, "[0.1 1][0.1 2][0.01 1][0.01 2]", []float64{0.1, 2}, true},
		{[][]float64{{1, 100, 0.01}, {1}}, "[1 1][100 1][0.01 1]", []float64{1, 1}, false},
	} {
		w, result, err := compare.Search{Grid: c.grid, Entry: outerStepAt}.Run(t.Context(), leader, nil, compare.Options{Iterations: 20, Seeds: 2})
		if err != nil {
			t.Fatal(err)
		}
		names := ""
		for _, o := range result.Outcomes {
			names += o.Name
		}
		mean, _, _ := result.Final(w.Name, "objective")
		if names != c.names || !slices.Equal(w.Point, c.best) || w.OnEdge != c.onEdge || w.Mean != mean {
			t.Errorf("of %s, the winner is %+v", names, w)
		}
		if trial := result.Outcomes[0].Trials[0]; trial.Seed != 101 || len(trial.History) != 2 {
			t.Errorf("the first run is %+v", trial)
		}
	}
}

func TestSearchRefusals(t *testing.T) {
	for want, s := range map[string]compare.Search{
		"give both":         {Grid: [][]float64{{1}}},
		"parameter 1":       {Grid: [][]float64{{1}, {}}, Entry: outerStepAt},
		"at [1]: too large": {Grid: [][]float64{{1}}, Entry: func([]float64) (compare.Entry, error) { return compare.Entry{}, errors.New("too large") }},
		`no metric "loss"`:  {Grid: [][]float64{{1}, {1}}, Entry: outerStepAt, Metric: "loss"},
		"none of the 1":     {Grid: [][]float64{{100}, {100}}, Entry: outerStepAt},
	} {
		if _, _, err := s.Run(t.Context(), leader, nil, compare.Options{Iterations: 50, Seeds: 1}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
