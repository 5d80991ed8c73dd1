// Command regularisation tunes one ridge weight for each feature over a family of
// small regressions, and finds the weights that Bayes' rule gives. With -data it
// does so for a classifier on a LIBSVM file, such as one weight for each word of a text.
//
// Of a file's rows that are not for testing, 51% fit the classifier, f judges on 34%, and 15% stop the run after
// five measurements with no gain. It starts from the single ridge weight that does best on the last two sets, and
// prints the test loss and error of both.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"math"
	"os"
	"strings"

	"github.com/csbo/csbo/solvers"
)

const defaultSteps = 3_000_000

func main() {
	rows := flag.Int("rows", 10, "the `number` of training rows in a task")
	steps := flag.Int64("steps", defaultSteps, "the budget, as a `number` of inner steps")
	seed := flag.Uint64("seed", 1, "fixes the tasks that are drawn")
	var f files
	flag.StringVar(&f.data, "data", "", "a LIBSVM `file` of labelled rows, to use instead of the simulated tasks")
	flag.StringVar(&f.test, "test", "", "a LIBSVM `file` of test rows (default a quarter of -data)")
	flag.BoolVar(&f.zeroBased, "zero-based", false, "the files number their features from 0")
	flag.Parse()
	log.SetFlags(0)
	if flag.NArg() > 0 || *steps < 1 || *rows < 1 || *rows > 10_000 {
		log.Printf("cannot run with %q: give only flags, with -steps above 0 and -rows from 1 to 10000", os.Args[1:])
		os.Exit(2)
	}
	given := map[string]bool{}
	flag.Visit(func(f *flag.Flag) { given[f.Name] = true })
	if f.data == "" && f != (files{}) || f.data != "" && given["rows"] {
		log.Printf("cannot run with %q: -test and -zero-based need -data, and -rows is for the simulated tasks", os.Args[1:])
		os.Exit(2)
	}

	settings := solvers.Settings{InnerSteps: *steps, Seed: *seed}
	var err error
	if f.data == "" {
		err = run(os.Stdout, *rows, settings)
	} else {
		if !given["steps"] { // The held-out rows end the run.
			settings.InnerSteps = 0
		}
		err = classify(os.Stdout, f, settings)
	}
	if err != nil {
		log.Fatal(strings.ReplaceAll(err.Error(), "LIBSVMOptions.ZeroBased", "-zero-based"))
	}
}

func warn(result solvers.Result) {
	for _, finding := range result.Findings {
		log.Println("Warning:", finding)
	}
}

func run(out io.Writer, rows int, settings solvers.Settings) error {
	result, err := solvers.Minimize(context.Background(), newProblem(len(spreads)), newTasks(rows), settings)
	if err != nil {
		return err
	}
	warn(result)
	fmt.Fprintf(out, "Ridge weights from %d tasks of %d rows. All started at 1.\n\n", result.Counts.Contexts, rows)
	fmt.Fprintln(out, "Feature  Spread  Learned     Best")
	for j, logRidge := range result.X.Get("log_ridge") {
		fmt.Fprintf(out, "%7d %7.2f %8.3f %8.3f\n", j+1, spreads[j], math.Exp(logRidge), bestRidge(spreads[j], rows))
	}
	return nil
}
