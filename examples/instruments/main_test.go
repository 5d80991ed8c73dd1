package main

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/csbo/csbo/examples/internal/clitest"
	"github.com/csbo/csbo/solvers"
)

// twoStage is the exact minimiser of F, found with no part of the library: least
// squares on the means of each row's k nearest rows, by a window over the sorted rows.
func twoStage(d data, k int) (intercept, slope float64) {
	z, order := slices.Clone(d.instrument), make([]int, rows)
	floats.Argsort(z, order)
	treatment, outcome, first := make([]float64, rows), make([]float64, rows), 0
	for i := range z {
		for first+k < rows && z[first+k]-z[i] < z[i]-z[first] {
			first++
		}
		for _, row := range order[first : first+k] {
			treatment[i] += d.treatment[row] / float64(k)
			outcome[i] += d.outcome[row] / float64(k)
		}
	}
	return stat.LinearRegression(treatment, outcome, nil, false)
}

func TestTheFitIsThatOfTwoStages(t *testing.T) {
	clitest.FullRun(t)
	for _, c := range []struct {
		name       string
		neighbours int
		slope      float64
	}{
		{"fifty rows in a context give the true slope", 50, trueSlope},
		{"one row gives that of least squares", 1, 1.9},
	} {
		t.Run(c.name, func(t *testing.T) {
			var out strings.Builder
			if err := run(&out, io.Discard, c.neighbours, solvers.Settings{InnerSteps: defaultSteps, Seed: 1}); err != nil {
				t.Fatal(err)
			}
			var slope, intercept float64
			_, line, _ := strings.Cut(out.String(), "With the instrument")
			if _, err := fmt.Sscan(line, &slope, &intercept); err != nil {
				t.Fatalf("%v in\n%s", err, &out)
			}
			wantIntercept, wantSlope := twoStage(simulate(1), c.neighbours)
			if math.Abs(slope-wantSlope) > 0.04 || math.Abs(intercept-wantIntercept) > 0.04 {
				t.Errorf("the slope and intercept are %v and %v, want %.3f and %.3f", slope, intercept, wantSlope, wantIntercept)
			}
			if math.Abs(slope-c.slope) > 0.12 {
				t.Errorf("the slope is %v, want about %v", slope, c.slope)
			}
		})
	}
}

func TestOnlyContextsOfOneRowAreWarnedOf(t *testing.T) {
	for neighbours, want := range map[int]bool{1: true, 2: false} {
		var warnings strings.Builder
		if err := run(io.Discard, &warnings, neighbours, solvers.Settings{Iterations: 1}); err != nil {
			t.Fatal(err)
		}
		if strings.Contains(warnings.String(), "4000 contexts have one row") != want {
			t.Errorf("with %d neighbours the warnings are %q", neighbours, &warnings)
		}
	}
}
