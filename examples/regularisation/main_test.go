package main

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/examples/internal/clitest"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/solvers"
)

// The yardstick solves each task exactly, so this checks the model and the closed form without the solver.
func TestNoOtherWeightsBeatThoseOfBayes(t *testing.T) {
	const rows = 5
	yardstick, err := solvers.NewYardstick(newProblem(len(spreads)), newTasks(rows), solvers.YardstickSettings{
		Contexts: 2000, Samples: 4, SkipGradient: true, Seed: 1,
	})
	if err != nil {
		t.Fatal(err)
	}
	scaled := func(factor float64) float64 {
		var x []float64
		for _, spread := range spreads {
			x = append(x, math.Log(factor*bestRidge(spread, rows)))
		}
		score, err := yardstick.Score(t.Context(), model.Values{datasets.Vector("log_ridge", x)})
		if err != nil {
			t.Fatal(err)
		}
		return score.Objective
	}
	if less, best, more := scaled(1/1.5), scaled(1), scaled(1.5); best >= min(less, more) {
		t.Errorf("F is %v, but %v with smaller weights and %v with larger ones", best, less, more)
	}
}

func TestItLearnsTheWeightsOfBayes(t *testing.T) {
	clitest.FullRun(t)
	var out strings.Builder
	if err := run(&out, 10, solvers.Settings{InnerSteps: defaultSteps, Seed: 1}); err != nil {
		t.Fatal(err)
	}
	lines := strings.Split(strings.TrimSpace(out.String()), "\n")
	for j, line := range lines[len(lines)-len(spreads):] {
		var feature, spread, learned float64
		if _, err := fmt.Sscan(line, &feature, &spread, &learned); err != nil {
			t.Fatalf("%v in\n%s", err, &out)
		}
		if want := bestRidge(spreads[j], 10); !(math.Abs(math.Log(learned/want)) < 0.2) {
			t.Errorf("feature %v has the weight %v, want %.3f", feature, learned, want)
		}
	}
}
