package main

import (
	"context"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/csbo/csbo/internal/lineup"
	"github.com/csbo/csbo/report"
	"github.com/csbo/csbo/solvers"
)

func TestExponentOfAPowerLaw(t *testing.T) {
	points := []report.Spread{{Work: 2, Mean: 5 * 64}, {Work: 3, Mean: 5 * 729}, {Work: 10, Mean: 5e6}}
	if got := exponent(points); math.Abs(got-6) > 1e-9 {
		t.Errorf("got %v, want 6", got)
	}
}

func TestDeeperLevelsTradeBiasForVariance(t *testing.T) {
	var biases, variances [2]report.Spread
	for i, n := range []int{2, 6} {
		var err error
		if biases[i], variances[i], err = moments(t.Context(), solvers.RTMLMC{MaxLevel: n}, 20_000); err != nil {
			t.Fatal(err)
		}
	}
	if biases[1].Mean+2*biases[1].Deviation >= biases[0].Mean || variances[1].Mean <= variances[0].Mean {
		t.Errorf("the biases are %v and the variances %v", biases, variances)
	}
}

func TestMethodsHaveTheStylesOfTheComparisons(t *testing.T) {
	for _, measure := range []func(context.Context, effort) (report.Figure, error){measureEstimator, measureComplexity} {
		figure, err := measure(t.Context(), effort{draws: 100, seeds: 1, budgets: 1})
		if err != nil {
			t.Fatal(err)
		}
		for _, band := range figure.Charts[0].Bands {
			name, _, _ := strings.Cut(strings.TrimSuffix(band.Label, "'s estimate"), ":")
			if want := lineup.Style(name); band.Style != want {
				t.Errorf("%s has style %d, want %d", band.Label, band.Style, want)
			}
		}
	}
}

func TestBothFiguresAreDrawn(t *testing.T) {
	folder := t.TempDir()
	if err := run(t.Context(), effort{draws: 100, seeds: 1, budgets: 2}, folder, io.Discard); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"estimator.png", "complexity.png"} {
		if _, err := os.Stat(filepath.Join(folder, name)); err != nil {
			t.Error(err)
		}
	}
}
