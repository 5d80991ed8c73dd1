package report_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/csbo/csbo/report"
	"github.com/csbo/csbo/solvers"
)

var _ solvers.History = (*report.History)(nil)

func TestHistorySurvivesItsArrays(t *testing.T) {
	full := report.History{
		{Metrics: []report.Metric{{Name: "loss", Value: math.NaN()}}},
		{Iteration: 3, InnerSteps: 1 << 40, Seconds: 0.1},
		{Iteration: 4, InnerSteps: 1<<40 + 1, Seconds: 0.2, Metrics: []report.Metric{{Name: "loss", Value: 0}, {Name: "a/b", Value: math.Inf(1)}}},
	}
	for _, want := range []report.History{full, {}} {
		got := report.History{{Iteration: 99}}
		if err := got.SetArrays(want.Arrays()); err != nil || fmt.Sprint(got) != fmt.Sprint(want) {
			t.Errorf("got %v and %v, want %v", got, err, want)
		}
	}

	arrays := full.Arrays()
	if err := full.SetArrays(arrays[:len(arrays)-1]); err == nil || len(full) != 3 {
		t.Errorf("with an array missing: %v and %v", full, err)
	}
}
