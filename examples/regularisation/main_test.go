package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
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

// Three of the file's 300 features decide the label, so one weight for all must either shrink those or fit the noise.
func TestAWeightForEachFeatureBeatsTheBestSingleOne(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	write := func(name string, rows, features int) string {
		var text []byte
		for range rows {
			label := 2*rng.IntN(2) - 1
			text = fmt.Appendf(text, "%+d", label)
			for j := 1; j <= features; j++ {
				if j <= 3 {
					text = fmt.Appendf(text, " %d:%.3f", j, 0.25*(float64(label)+rng.NormFloat64()))
				} else if rng.IntN(10) == 0 {
					text = fmt.Appendf(text, " %d:%.3f", j, rng.NormFloat64())
				}
			}
			text = append(text, '\n')
		}
		path := filepath.Join(t.TempDir(), name)
		if err := os.WriteFile(path, text, 0o600); err != nil {
			t.Fatal(err)
		}
		return path
	}
	var out strings.Builder
	if err := classify(&out, files{data: write("train.svm", 600, 299), test: write("test.svm", 1000, 300)}, solvers.Settings{Seed: 1}); err != nil {
		t.Fatal(err)
	}
	lines := strings.Split(strings.TrimSpace(out.String()), "\n")
	const bayes = 4.2 // Φ(−√3), in per cent
	var errors [2]float64
	for i, line := range lines[len(lines)-2:] {
		if _, err := fmt.Sscanf(line[strings.LastIndex(line, " ")+1:], "%f%%", &errors[i]); err != nil {
			t.Fatalf("%v in\n%s", err, &out)
		}
	}
	if t.Log(&out); !(errors[1] < (errors[0]+bayes)/2) {
		t.Errorf("the test errors are %v", errors)
	}
}
