package cli

import (
	"fmt"
	"io"
	"slices"
	"text/tabwriter"

	"github.com/csbo/csbo/report"
)

func (run *outcome) writeSummary(w io.Writer) error {
	table := tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)
	fmt.Fprintf(table, "%s: %d iterations and %d inner steps in %.2f s (%v)\n",
		run.method, run.Iterations, run.Counts.InnerSteps, run.Elapsed.Seconds(), run.Status)
	run.writeChoices(table)
	fmt.Fprintln(table, "\n\tinitial\tfinal")
	for _, initial := range run.initial.Metrics {
		final := "not scored"
		if i := slices.IndexFunc(run.final.Metrics, func(m report.Metric) bool { return m.Name == initial.Name }); i >= 0 {
			final = fmt.Sprintf("%.5g", run.final.Metrics[i].Value)
		}
		fmt.Fprintf(table, "%s\t%.5g\t%s\n", initial.Name, initial.Value, final)
	}
	if run.conclusion.Text != "" {
		fmt.Fprintf(table, "\n%s\n", run.conclusion.Text)
	}
	return table.Flush()
}

// writeChoices says what was chosen for the user.
func (run *outcome) writeChoices(w io.Writer) {
	for i, fold := range run.folds {
		fmt.Fprintf(w, "Fold %d ran %d iterations, and was best on its validation rows after %d.\n", i+1, fold.Iterations, fold.BestIteration)
	}
	c := run.Choices
	if c.Reason != "" {
		fmt.Fprintf(w, "It took the %v way, since %s.\n", c.Way, c.Reason)
	}
	if c.Steps > 0 {
		penalty := "no penalty, since f + g is free of y"
		if c.Lambda > 0 {
			penalty = fmt.Sprintf("a %s penalty with λ = %.3g", map[bool]string{false: "one-sided", true: "symmetric"}[c.Symmetric], c.Lambda)
		}
		fmt.Fprintf(w, "It found g's curvature between %.3g and %.3g, and chose %d contexts of %d inner steps,\n",
			c.LeastCurvature, c.GreatestCurvature, c.Contexts, c.Steps)
		fmt.Fprintf(w, "β = %.3g for %.0f steps and then falling, %s, and a last α of %.3g, with %d back-offs.\n",
			c.FirstInnerStep, c.SteadySteps, penalty, c.OuterStep, c.BackOffs)
	}
	if c.Preconditioned {
		fmt.Fprintln(w, "Those are after it rescaled y.")
	}
	if c.SecondOrder {
		fmt.Fprintln(w, "Differences of gradients failed their check, so it used exact products with g's Hessian.")
	}
	if run.monitored {
		fmt.Fprintf(w, "The x of iteration %d is kept, as the best on the data set aside for stopping.\n", run.BestIteration)
	}
}

// warn gives Auto's findings, and says where the scores are less than exact.
func (run *outcome) warn(w io.Writer) {
	for i, fold := range run.folds {
		for _, finding := range fold.Findings {
			fmt.Fprintf(w, "Finding in fold %d: %v.\n", i+1, finding)
		}
	}
	for _, finding := range run.Findings {
		fmt.Fprintf(w, "Finding: %v.\n", finding)
	}
	for i, score := range []Score{run.initial, run.final} {
		which, y := []string{"initial", "final"}[i], score.Yardstick
		switch {
		case y.Stalled > 0:
			fmt.Fprintf(w, "Note: %d of %d lower solves stalled at the %s x (worst residual %.2g), so its stationarity is approximate.\n",
				y.Stalled, y.Contexts, which, y.WorstResidual)
		case y.Approximate:
			fmt.Fprintf(w, "Note: conjugate gradients stalled at the %s x, so its stationarity is approximate.\n", which)
		}
	}
}
