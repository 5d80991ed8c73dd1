// Command hypercleaning finds the wrong labels among handwritten digits, by
// learning how far to trust each training row.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"slices"

	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/solvers"
)

const defaultSteps = 300_000

func main() {
	corrupt := flag.Float64("corrupt", 0.4, "the `share` of training labels that are made wrong")
	steps := flag.Int64("steps", defaultSteps, "the budget, as a `number` of inner steps")
	seed := flag.Uint64("seed", 1, "fixes the data and the solver's draws")
	flag.Parse()
	log.SetFlags(0)
	if flag.NArg() > 0 || *steps < 1 || !(*corrupt >= 0 && *corrupt < 1) {
		log.Printf("cannot run with %q: give only flags, with -steps above 0 and -corrupt from 0 to below 1", os.Args[1:])
		os.Exit(2)
	}
	if err := run(os.Stdout, *corrupt, solvers.Settings{InnerSteps: *steps, Seed: *seed}); err != nil {
		log.Fatal(err)
	}
}

func run(out io.Writer, corrupt float64, settings solvers.Settings) error {
	data, err := loadData(corrupt, settings.Seed)
	if err != nil {
		return err
	}
	result, err := solvers.Minimize(context.Background(), newProblem(trainingRows), data.validation, settings)
	if err != nil {
		return err
	}
	for _, finding := range result.Findings {
		log.Println("Warning:", finding)
	}
	trust := result.X.Get("trust")

	wrong, caught, lost := tally(trust, data.clean)
	fmt.Fprintf(out, "Trust fell below ½ for %d of %d wrong labels, and for %d of %d true ones.\n\n", caught, wrong, lost, trainingRows-wrong)
	fmt.Fprintf(out, "%-22s %s\n", "Trained on", "Test error")
	for _, row := range []struct {
		name  string
		trust []float64
	}{
		{"every row", slices.Repeat([]float64{1}, trainingRows)},
		{"the learned weights", trust},
		{"the true labels alone", data.clean},
	} {
		share, err := testError(data, row.trust)
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "%-22s %9.1f%%\n", row.name, 100*share)
	}
	return nil
}

// tally counts the wrong labels, and the wrong and the true ones that are distrusted.
func tally(trust, clean []float64) (wrong, caught, lost int) {
	for row := range trust {
		wrong += 1 - int(clean[row])
		if trust[row] < 0.5 {
			caught += 1 - int(clean[row])
			lost += int(clean[row])
		}
	}
	return wrong, caught, lost
}

// testError fits the classifier with the given weights, and tries it on rows that neither level saw.
func testError(d data, trust []float64) (float64, error) {
	yardstick, err := solvers.NewYardstick(newProblem(trainingRows), d.test, solvers.YardstickSettings{
		Metrics: map[string]solvers.Metric{"error": solvers.GraphMetric(errorRate)}, SkipGradient: true,
	})
	if err != nil {
		return 0, err
	}
	score, err := yardstick.Score(context.Background(), model.Values{datasets.Vector("trust", trust)})
	return score.Metrics["error"], err
}
