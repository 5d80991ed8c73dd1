package main

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/csbo/csbo/examples/internal/clitest"
	"github.com/csbo/csbo/solvers"
)

func TestOnlyTheMarkedLabelsAreWrong(t *testing.T) {
	labels := func(corrupt float64) (data, []float64) {
		d, err := loadData(corrupt, 1)
		if err != nil {
			t.Fatal(err)
		}
		_, eta, err := d.validation.Context(0)
		if err != nil {
			t.Fatal(err)
		}
		return d, eta.Get("labels")
	}
	_, truth := labels(0)
	d, given := labels(0.3)
	for row := range truth {
		if (given[row] == truth[row]) != (d.clean[row] == 1) || !slices.Contains(truth, given[row]) {
			t.Errorf("row %d is a %v, labelled %v and marked %v", row, truth[row], given[row], d.clean[row])
		}
	}
	if wrong, caught, lost := tally(d.clean, d.clean); wrong != 150 || caught != 150 || lost != 0 {
		t.Errorf("the right answer finds %d of %d wrong labels, and loses %d true ones", caught, wrong, lost)
	}
}

func TestItFindsTheWrongLabels(t *testing.T) {
	clitest.FullRun(t)
	var out strings.Builder
	if err := run(&out, 0.4, solvers.Settings{InnerSteps: defaultSteps, Seed: 1}); err != nil {
		t.Fatal(err)
	}
	read := func(after, format string, numbers ...any) {
		_, text, _ := strings.Cut(out.String(), after)
		if _, err := fmt.Sscanf(text, format, numbers...); err != nil {
			t.Fatalf("%v in\n%s", err, &out)
		}
	}
	var caught, lost int
	var before, learned, ideal float64
	read("below ½", " for %d of 200 wrong labels, and for %d of 300", &caught, &lost)
	read("every row", "%f", &before)
	read("learned weights", "%f", &learned)
	read("labels alone", "%f", &ideal)
	if caught < 170 || lost > 15 {
		t.Errorf("want 85%% of the wrong labels found and at most 5%% of the true ones lost:\n%s", &out)
	}
	if learned > (before+ideal)/2 {
		t.Errorf("want at least half of the harm of the wrong labels undone:\n%s", &out)
	}
}
