package main

import (
	"io"
	"math"
	"os"
	"path/filepath"
	"testing"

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
