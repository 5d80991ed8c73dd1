package cli

import (
	"testing"

	"github.com/csbo/csbo/compare"
	"github.com/csbo/csbo/internal/lineup"
	"github.com/csbo/csbo/report"
)

func TestMethodsAreComparedInTheOrderOfTheirStyles(t *testing.T) {
	e := Experiment{Figures: []Figure{{Damping: true}}}
	for place, method := range e.withUndamped(compared) {
		if style := lineup.Style(labels[method]); style != place {
			t.Errorf("%s has style %d in a comparison, and %d elsewhere", method, place, style)
		}
	}
}

func TestOnlyRunsOfSimilarLengthsShareALinearAxis(t *testing.T) {
	result := &compare.Result{Metrics: []string{"objective"}}
	for name, iterations := range map[string]int{"idle": 0, "short": 900, "medium": 13_000, "long": 30_000} {
		trial := compare.Trial{Status: compare.Finished, History: report.History{{}}}
		if iterations > 0 {
			trial.History = append(trial.History, report.Point{Iteration: iterations, Seconds: 20})
		}
		result.Outcomes = append(result.Outcomes, compare.Outcome{Entry: compare.Entry{Name: name}, Trials: []compare.Trial{trial}})
	}
	for _, c := range []struct {
		against report.Axis
		entries []string
		want    bool
	}{
		{report.Iterations, []string{"short", "long"}, false},
		{report.Iterations, []string{"idle", "medium", "long"}, true},
		{report.Seconds, []string{"short", "long"}, true},
	} {
		if got := similarLengths(result, compare.PlotOptions{Against: c.against, Entries: c.entries}); got != c.want {
			t.Errorf("%q against axis %d: got %v", c.entries, c.against, got)
		}
	}
}
