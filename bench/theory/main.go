// Theory measures the paper's bounds on the shrinkage problem, whose ∇F has a closed
// form. It prints the fitted slopes, and draws estimator.png and complexity.png.
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"io"
	"log"
	"math"
	"os"
	"path/filepath"
	"sync"

	"gonum.org/v1/gonum/stat"

	"github.com/csbo/csbo/internal/atomicfile"
	"github.com/csbo/csbo/internal/testcases"
	"github.com/csbo/csbo/report"
)

var data = testcases.PlainShrinkage

// effort sets how much is measured.
type effort struct {
	// draws is the number of estimates at each N.
	draws int
	// Each method runs on seeds, for so many budgets.
	seeds, budgets int
}

func main() {
	out := flag.String("out", "out/theory", "the `folder` for the figures")
	flag.Parse()
	if err := run(context.Background(), effort{draws: 2_000_000, seeds: 10, budgets: 6}, *out, os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, e effort, folder string, w io.Writer) error {
	if err := os.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	for _, part := range []struct {
		name    string
		measure func(context.Context, effort) (report.Figure, error)
	}{{"estimator", measureEstimator}, {"complexity", measureComplexity}} {
		figure, err := part.measure(ctx, e)
		if err != nil {
			return err
		}
		for _, chart := range figure.Charts {
			fmt.Fprintf(w, "\n%s, against %s\n", chart.Title, figure.WorkLabel)
			for _, band := range chart.Bands {
				fmt.Fprintf(w, "  %s\n   ", band.Label)
				for _, p := range band.Points {
					fmt.Fprintf(w, " (%.3g, %.3g)", p.Work, p.Mean)
				}
				fmt.Fprintln(w)
			}
		}
		if err := atomicfile.Write(filepath.Join(folder, part.name+".png"), figure.WritePNG); err != nil {
			return err
		}
	}
	return nil
}

// inParallel calls do for 0 to count − 1, all at once.
func inParallel(count int, do func(i int) error) error {
	errs := make([]error, count)
	var group sync.WaitGroup
	for i := range errs {
		group.Go(func() { errs[i] = do(i) })
	}
	group.Wait()
	return cmp.Or(errs...)
}

// slope fits log₂ of the means to a function of the work, by least squares.
func slope(points []report.Spread, of func(work float64) float64) float64 {
	var xs, ys []float64
	for _, p := range points {
		xs, ys = append(xs, of(p.Work)), append(ys, math.Log2(p.Mean))
	}
	_, slope := stat.LinearRegression(xs, ys, nil, false)
	return slope
}
