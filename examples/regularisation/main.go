// Command regularisation tunes one ridge weight for each feature over a family of
// small regressions, and finds the weights that Bayes' rule gives.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"math"
	"os"

	"github.com/csbo/csbo/solvers"
)

const defaultSteps = 3_000_000

func main() {
	rows := flag.Int("rows", 10, "the `number` of training rows in a task")
	steps := flag.Int64("steps", defaultSteps, "the budget, as a `number` of inner steps")
	seed := flag.Uint64("seed", 1, "fixes the tasks that are drawn")
	flag.Parse()
	log.SetFlags(0)
	if flag.NArg() > 0 || *steps < 1 || *rows < 1 || *rows > 10_000 {
		log.Printf("cannot run with %q: give only flags, with -steps above 0 and -rows from 1 to 10000", os.Args[1:])
		os.Exit(2)
	}
	if err := run(os.Stdout, *rows, solvers.Settings{InnerSteps: *steps, Seed: *seed}); err != nil {
		log.Fatal(err)
	}
}

func run(out io.Writer, rows int, settings solvers.Settings) error {
	result, err := solvers.Minimize(context.Background(), newProblem(len(spreads)), newTasks(rows), settings)
	if err != nil {
		return err
	}
	for _, finding := range result.Findings {
		log.Println("Warning:", finding)
	}
	fmt.Fprintf(out, "Ridge weights from %d tasks of %d rows. All started at 1.\n\n", result.Counts.Contexts, rows)
	fmt.Fprintln(out, "Feature  Spread  Learned     Best")
	for j, logRidge := range result.X.Get("log_ridge") {
		fmt.Fprintf(out, "%7d %7.2f %8.3f %8.3f\n", j+1, spreads[j], math.Exp(logRidge), bestRidge(spreads[j], rows))
	}
	return nil
}
