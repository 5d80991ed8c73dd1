package compare_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/csbo/csbo/compare"
	"github.com/csbo/csbo/report"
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
		"that ascend":       {Grid: [][]float64{{2, 1}, {1}}, Entry: outerStepAt, Widen: 1},
		"none of the 1":     {Grid: [][]float64{{100}, {100}}, Entry: outerStepAt},
	} {
		if _, _, err := s.Run(t.Context(), leader, nil, compare.Options{Iterations: 50, Seeds: 1}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestSearchWidensUntilItsWinnerIsInside(t *testing.T) {
	for widen, onEdge := range map[int]bool{1: true, 20: false} {
		search := compare.Search{Grid: [][]float64{{0.001, 0.002}, {1}}, Entry: outerStepAt, Area: true, Widen: widen}
		w, result, err := search.Run(t.Context(), leader, nil, compare.Options{Iterations: 20, Seeds: 1})
		if err != nil {
			t.Fatal(err)
		}
		area, _ := result.Area(w.Name, "objective")
		if w.OnEdge != onEdge || w.Mean != area || w.Grid[0][2] != 0.004 || len(w.Grid[1]) != 1 || len(result.Outcomes) != len(w.Grid[0]) {
			t.Errorf("with Widen %d, the winner is %+v", widen, w)
		}
		for i, o := range result.Outcomes {
			if o.Name != fmt.Sprint([]float64{w.Grid[0][i], 1}) || len(o.Trials) != 1 {
				t.Errorf("outcome %d is %+v", i, o)
			}
		}
	}
}

func TestEqualSpacingInterpolatesAlongOtherAxes(t *testing.T) {
	result, err := compare.Run(t.Context(), leader, nil, []compare.Entry{penalty("a", 0.1)}, compare.Options{Iterations: 4, Seeds: 1, Points: 2, EqualSpacing: true})
	if err != nil {
		t.Fatal(err)
	}
	var f []float64
	for i, p := range result.Outcomes[0].Trials[0].History {
		if f = append(f, p.Metrics[0].Value); p.Iteration != 2*i {
			t.Fatalf("point %d is %+v", i, p)
		}
	}
	// Iterations 2 and 4 end after 3 and 10 inner steps.
	middle := f[1] + (f[2]-f[1])*2/7
	curve, _ := result.Curve("a", "objective", report.InnerSteps)
	area, _ := result.Area("a", "objective")
	if len(curve) != 3 || curve[1].Work != 5 || math.Abs(curve[1].Mean-middle) > 1e-12 || math.Abs(area-(f[0]+2*middle+f[2])/4) > 1e-12 {
		t.Errorf("from %v, the curve is %v and its area %v", f, curve, area)
	}
}
