package cli

import (
	"fmt"
	"io"
	"slices"
	"text/tabwriter"

	"github.com/csbo/csbo/report"
)

func (run *outcome) writeSummary(w io.Writer, method string) error {
	table := tabwriter.NewWriter(w, 0, 0, 3, ' ', 0)
	fmt.Fprintf(table, "%s: %d iterations and %d inner steps in %.2f s (%v)\n\n",
		method, run.Iterations, run.Counts.InnerSteps, run.Elapsed.Seconds(), run.Status)
	fmt.Fprintln(table, "\tinitial\tfinal")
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

// warn says where the scores are less than exact.
func (run *outcome) warn(w io.Writer) {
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
