// Package report shows how a run went: a [Recorder] builds its [History], to save
// as CSV and as curves, and [Progress] follows it on a terminal. A [Figure] shows
// the mean and spread of many runs.
package report

import (
	"encoding/csv"
	"fmt"
	"io"
	"slices"
	"strconv"

	"github.com/csbo/csbo/internal/atomicfile"
	"github.com/csbo/csbo/internal/csvsafe"
)

// Metric is one score of an iterate.
type Metric struct {
	Name  string
	Value float64
}

// Point is one scored iterate, with the work done to reach it.
type Point struct {
	// Iteration counts outer iterations.
	Iteration int
	// InnerSteps counts the lower-level steps of all those iterations.
	InnerSteps int64
	// Seconds is the solver's time, without that of scoring.
	Seconds float64
	// Metrics need not be the same at every point.
	Metrics []Metric
}

// History is the scored iterates of one run, in order. Build it with a [Recorder], or with append.
type History []Point

var workColumns = []string{"iteration", "inner_steps", "seconds"}

// Metric returns the value of the named metric, and whether the point has it.
func (p Point) Metric(name string) (float64, bool) {
	for _, m := range p.Metrics {
		if m.Name == name {
			return m.Value, true
		}
	}
	return 0, false
}

// metricNames lists the metrics in the order in which they first appear.
func (h History) metricNames() ([]string, error) {
	var names []string
	for _, p := range h {
		for i, m := range p.Metrics {
			if m.Name == "" || slices.Contains(workColumns, m.Name) {
				return nil, fmt.Errorf("report: a metric of iteration %d is named %q: give it a name other than %q", p.Iteration, m.Name, workColumns)
			}
			if slices.ContainsFunc(p.Metrics[:i], func(other Metric) bool { return other.Name == m.Name }) {
				return nil, fmt.Errorf("report: two metrics of iteration %d are named %q: rename one", p.Iteration, m.Name)
			}
			if !slices.Contains(names, m.Name) {
				names = append(names, m.Name)
			}
		}
	}
	return names, nil
}

// WriteCSV writes a header and one row for each point. The columns are
// iteration, inner_steps, seconds, and then the metrics in the order in which
// they first appear. A metric that a point lacks is an empty cell.
func (h History) WriteCSV(w io.Writer) error {
	names, err := h.metricNames()
	if err != nil {
		return err
	}
	header := slices.Clone(workColumns)
	for _, name := range names {
		header = append(header, csvsafe.Cell(name))
	}
	rows := [][]string{header}
	for _, p := range h {
		row := []string{strconv.Itoa(p.Iteration), strconv.FormatInt(p.InnerSteps, 10), exact(p.Seconds)}
		for _, name := range names {
			cell := ""
			if value, ok := p.Metric(name); ok {
				cell = exact(value)
			}
			row = append(row, cell)
		}
		rows = append(rows, row)
	}
	return csv.NewWriter(w).WriteAll(rows)
}

// SaveCSV writes the table of [History.WriteCSV] to a file.
func (h History) SaveCSV(path string) error { return atomicfile.Write(path, h.WriteCSV) }

func exact(v float64) string { return strconv.FormatFloat(v, 'g', -1, 64) }
