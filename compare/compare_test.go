package compare_test

import (
	"context"
	"encoding/csv"
	"errors"
	"io"
	"math"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"gonum.org/v1/gonum/stat"

	"github.com/csbo/csbo/compare"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/report"
	"github.com/csbo/csbo/solvers"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// scoreWith gives one metric, "m", of the leader's x.
func scoreWith(f func(x float64) float64) func(context.Context, model.Values) ([]report.Metric, error) {
	return func(_ context.Context, x model.Values) ([]report.Metric, error) {
		return []report.Metric{{Name: "m", Value: f(x.Get("x")[0])}}, nil
	}
}

func identity(x float64) float64 { return x }

func TestRunsAreThoseOfMinimizeAndNoXIsScoredTwice(t *testing.T) {
	var seen sync.Map
	var shown []float64
	entries := []compare.Entry{penalty("a", 0.1), penalty("b", 0.3), penalty("a again", 0.1)}
	entries[0].Settings.Iterations, entries[0].Settings.Seed = 2, 99
	r := must(compare.Run(t.Context(), leader, nil, entries, compare.Options{
		Iterations: 30, Seeds: 3, FirstSeed: 7, Points: 5,
		Progress: func(fraction float64, _ string) { shown = append(shown, fraction) },
		Score: scoreWith(func(x float64) float64 {
			if _, twice := seen.LoadOrStore(x, true); twice {
				t.Errorf("%v was scored twice", x)
			}
			return x
		}),
	}))
	for _, o := range r.Outcomes {
		var finals []float64
		for i, trial := range o.Trials {
			s := o.Settings
			s.Iterations, s.Seed = 30, uint64(7+i)
			start, want := must(solvers.InitialX(leader, s.Seed)), must(solvers.Minimize(t.Context(), leader, nil, s))
			h := trial.History
			if len(h) != 6 || h[0].Metrics[0].Value != start[0].Data[0] || h[5].Metrics[0].Value != want.X[0].Data[0] || h[5].InnerSteps != want.Counts.InnerSteps {
				t.Errorf("%s on seed %d has %v, want %v to %+v", o.Name, trial.Seed, h, start, want)
			}
			finals = append(finals, want.X[0].Data[0])
		}
		if mean, deviation, _ := r.Final(o.Name, "m"); len(finals) != 3 || mean != stat.Mean(finals, nil) || deviation != stat.StdDev(finals, nil) {
			t.Errorf("%s has %v ± %v, from %v", o.Name, mean, deviation, finals)
		}
	}
	if !slices.IsSorted(shown) || shown[len(shown)-1] != 1 {
		t.Errorf("the progress was %v", shown)
	}
}

func TestATimeBudgetEndsEveryRunWithinIt(t *testing.T) {
	const budget = 20 * time.Millisecond
	r := must(compare.Run(t.Context(), leader, nil, []compare.Entry{penalty("a", 0.1)}, compare.Options{Time: budget, Seeds: 2, Points: 8}))
	for _, trial := range r.Outcomes[0].Trials {
		if h := trial.History; trial.Status != compare.Finished || len(h) > 9 || h[len(h)-1].Seconds > budget.Seconds() {
			t.Errorf("got %+v", trial)
		}
	}
	if want := []string{"objective", "stationarity"}; !slices.Equal(r.Metrics, want) {
		t.Errorf("the metrics are %q", r.Metrics)
	}
}

func TestLostRunsAreReportedAndNeverWin(t *testing.T) {
	// Of two seeds, the one that starts higher gets past this edge in one large step.
	one := must(compare.Run(t.Context(), leader, nil, []compare.Entry{penalty("a", 1)}, compare.Options{Iterations: 1, Seeds: 2, Score: scoreWith(identity)}))
	edge, _, _ := one.Final("a", "m")
	entries := []compare.Entry{
		penalty("sound", 0.001), penalty("lucky", 1), penalty("unscorable", 1000),
		{Name: "=refused", Settings: solvers.Settings{Method: solvers.Penalty{Lambda0: -1}}},
	}
	r := must(compare.Run(t.Context(), leader, nil, entries, compare.Options{Iterations: 1, Seeds: 2, Score: scoreWith(func(x float64) float64 {
		switch {
		case x > 100:
			panic("out of range")
		case x > edge:
			return math.NaN()
		}
		return -x
	})}))
	if best := must(r.Best("m")); best.Name != "sound" {
		t.Errorf("%s won", best.Name)
	}
	if _, err := r.Best("m", "lucky", "=refused"); err == nil {
		t.Error("an entry with lost runs won its group")
	}
	for _, want := range []string{"lucky *", "1 of 2 diverged", "2 of 2 failed", "m is NaN", "out of range", "Lambda0 is -1"} {
		if !strings.Contains(r.String(), want) {
			t.Errorf("the table lacks %q:\n%s", want, r)
		}
	}

	var text strings.Builder
	if err := r.WriteCSV(&text); err != nil {
		t.Fatal(err)
	}
	rows := must(csv.NewReader(strings.NewReader(text.String())).ReadAll())
	if last := rows[len(rows)-1]; len(rows) != 13 || last[0] != "'=refused" || last[2] != "failed" || !strings.Contains(last[3], "Lambda0") {
		t.Errorf("the CSV is\n%s", &text)
	}
	for _, against := range []report.Axis{report.Iterations, report.InnerSteps, report.Seconds} {
		if err := r.WritePNG(io.Discard, compare.PlotOptions{Against: against}); err != nil {
			t.Error(err)
		}
	}
}

func TestBadInputIsNamed(t *testing.T) {
	a, budget := penalty("a", 1), compare.Options{Iterations: 1}
	run := func(options compare.Options, entries ...compare.Entry) error {
		_, err := compare.Run(t.Context(), leader, nil, entries, options)
		return err
	}
	scored := func(err error, metrics ...report.Metric) error {
		return run(compare.Options{Iterations: 1, Score: func(context.Context, model.Values) ([]report.Metric, error) { return metrics, err }}, a)
	}
	r := must(compare.Run(t.Context(), leader, nil, []compare.Entry{a}, budget))
	for want, err := range map[string]error{
		"Iterations 0 and Time 0s": run(compare.Options{}, a),
		"exactly one":              run(compare.Options{Iterations: 1, Time: 1}, a),
		"Seeds is negative":        run(compare.Options{Iterations: 1, Seeds: -1}, a),
		"the option Start":         run(compare.Options{Iterations: 1, Start: model.Values{{Name: "w"}}}, a),
		"cannot write to":          run(compare.Options{Iterations: 1, Folder: "compare.go"}, a),
		"no entries":               run(budget),
		`two entries are named`:    run(budget, a, a),
		`entry 0 is named ""`:      run(budget, compare.Entry{}),
		"has a Start":              run(budget, compare.Entry{Name: "a", Settings: solvers.Settings{Start: model.Values{}}}),
		"seed 1: broken":           scored(errors.New("broken")),
		"no metrics":               scored(nil),
		`is named "seed"`:          scored(nil, report.Metric{Name: "seed"}),
		`are named "m"`:            scored(nil, report.Metric{Name: "m"}, report.Metric{Name: "m"}),
		`no metric "los"`:          r.WritePNG(io.Discard, compare.PlotOptions{Metrics: []string{"los"}}),
		`no entry "b"`:             r.WritePNG(io.Discard, compare.PlotOptions{Entries: []string{"b"}}),
		"the axis is 9":            r.WritePNG(io.Discard, compare.PlotOptions{Against: 9}),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got error %v, want one with %q", err, want)
		}
	}
}
