// Command instruments recovers a causal slope that least squares gets wrong, by
// instrumental-variable regression with a continuous instrument.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"os"

	"gonum.org/v1/gonum/stat"

	"github.com/csbo/csbo/solvers"
)

const defaultSteps = 1_000_000

func main() {
	neighbours := flag.Int("neighbours", 50, "the `number` of rows in a context")
	steps := flag.Int64("steps", defaultSteps, "the budget, as a `number` of inner steps")
	seed := flag.Uint64("seed", 1, "fixes the data and the solver's draws")
	flag.Parse()
	log.SetFlags(0)
	if flag.NArg() > 0 || *steps < 1 || *neighbours < 1 || *neighbours > rows/2 {
		log.Printf("cannot run with %q: give only flags, with -steps above 0 and -neighbours from 1 to %d", os.Args[1:], rows/2)
		os.Exit(2)
	}
	if err := run(os.Stdout, os.Stderr, *neighbours, solvers.Settings{InnerSteps: *steps, Seed: *seed}); err != nil {
		log.Fatal(err)
	}
}

func run(out, warnings io.Writer, neighbours int, settings solvers.Settings) error {
	data := simulate(settings.Seed)
	source, err := data.contexts(neighbours)
	if err != nil {
		return err
	}
	if n := source.OneRowContexts(); n > 0 {
		fmt.Fprintf(warnings, "Warning: %d contexts have one row, which is its own mean, so the fit becomes least squares. Raise -neighbours.\n", n)
	}
	result, err := solvers.Minimize(context.Background(), problem, source, settings)
	if err != nil {
		return err
	}
	for _, finding := range result.Findings {
		fmt.Fprintln(warnings, "Warning:", finding)
	}

	const line = "%-19s %6.2f %10.2f\n"
	intercept, slope := stat.LinearRegression(data.treatment, data.outcome, nil, false)
	fmt.Fprintf(out, "%-19s %6s %10s\n", "", "Slope", "Intercept")
	fmt.Fprintf(out, line, "Truth", trueSlope, trueIntercept)
	fmt.Fprintf(out, line, "Least squares", slope, intercept)
	fmt.Fprintf(out, line, "With the instrument", result.X.Get("slope")[0], result.X.Get("intercept")[0])
	return nil
}
