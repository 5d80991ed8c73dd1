package compare

import (
	"encoding/csv"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/csbo/csbo/internal/atomicfile"
	"github.com/csbo/csbo/internal/csvsafe"
	"github.com/csbo/csbo/report"
)

var fixedColumns = []string{"entry", "seed", "status", "reason", "iteration", "inner_steps", "seconds"}

// String returns a table with a row for each entry: the final mean ± standard
// deviation of each metric, the mean work to its last iterate, and how its runs
// ended. Notes below it say why runs were lost, and give the warnings.
func (r *Result) String() string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	row := func(cells []string) { fmt.Fprintln(table, strings.Join(cells, "\t")) }
	header := []string{"entry"}
	for _, name := range r.Metrics {
		header = append(header, oneLine(name))
	}
	row(append(header, "iterations", "inner steps", "seconds", "runs"))

	var notes []string
	for _, o := range r.Outcomes {
		name, runs := o.Name, fmt.Sprint(r.seeds, " finished")
		if losses := r.losses(o); losses != "" {
			name, runs = name+" *", losses
			if len(notes) == 0 {
				notes = append(notes, "* Its means cover only the runs that finished.")
			}
			notes = append(notes, o.reasons()...)
		}
		row(slices.Concat([]string{name}, o.means(r.Metrics), []string{runs}))
	}
	_ = table.Flush() // A strings.Builder never fails.
	for _, warning := range r.Warnings {
		notes = append(notes, "Warning: "+warning)
	}
	if len(notes) > 0 {
		fmt.Fprintf(&text, "\n%s\n", strings.Join(notes, "\n"))
	}
	return text.String()
}

// means gives the cells for the metrics and the work.
func (o Outcome) means(metrics []string) []string {
	if o.count(Finished) == 0 {
		return slices.Repeat([]string{"–"}, len(metrics)+3)
	}
	var cells []string
	for _, name := range metrics {
		mean, deviation := o.final(metricOf(name))
		cell := fmt.Sprintf("%.5g", mean)
		if !math.IsNaN(deviation) {
			cell += fmt.Sprintf(" ± %.2g", deviation)
		}
		cells = append(cells, cell)
	}
	iterations, _ := o.final(report.Iterations.Of)
	steps, _ := o.final(report.InnerSteps.Of)
	seconds, _ := o.final(report.Seconds.Of)
	return append(cells, fmt.Sprintf("%.0f", iterations), fmt.Sprintf("%.0f", steps), fmt.Sprintf("%.3f", seconds))
}

// reasons gives the first divergence and the first failure.
func (o Outcome) reasons() (notes []string) {
	for _, status := range []Status{Diverged, Failed} {
		if lost := o.with(status); len(lost) > 0 {
			notes = append(notes, fmt.Sprintf("%s, seed %d: %s", o.Name, lost[0].Seed, oneLine(lost[0].Reason)))
		}
	}
	return notes
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// WriteCSV writes a header and one row for each scored point of each run. The
// columns are entry, seed, the run's status and reason, iteration, inner_steps,
// seconds, and then the metrics. A metric that a point lacks is an empty cell.
func (r *Result) WriteCSV(w io.Writer) error {
	header := slices.Clone(fixedColumns)
	for _, name := range r.Metrics {
		header = append(header, csvsafe.Cell(name))
	}
	rows := [][]string{header}
	for _, o := range r.Outcomes {
		for _, t := range o.Trials {
			for _, p := range t.History {
				row := []string{
					csvsafe.Cell(o.Name), strconv.FormatUint(t.Seed, 10), csvsafe.Cell(string(t.Status)), csvsafe.Cell(oneLine(t.Reason)),
					strconv.Itoa(p.Iteration), strconv.FormatInt(p.InnerSteps, 10), exact(p.Seconds),
				}
				for _, name := range r.Metrics {
					cell := ""
					if value, ok := p.Metric(name); ok {
						cell = exact(value)
					}
					row = append(row, cell)
				}
				rows = append(rows, row)
			}
		}
	}
	return csv.NewWriter(w).WriteAll(rows)
}

// SaveCSV writes the table of [Result.WriteCSV] to a file.
func (r *Result) SaveCSV(path string) error { return atomicfile.Write(path, r.WriteCSV) }
