package compare

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/stat"

	"github.com/csbo/csbo/report"
)

// Status says how a run ended.
type Status string

// The ways in which a run ends. Only Finished runs count in a mean.
const (
	// Finished means that it spent its budget.
	Finished Status = "finished"
	// Diverged means that its iterates ran away, or that a metric which was
	// finite at the start is not at the end.
	Diverged Status = "diverged"
	// Failed means that the method refused the problem or its settings, or that
	// the source or the scoring gave an error.
	Failed Status = "failed"
)

// Trial is one run: an entry on one seed.
type Trial struct {
	Seed   uint64
	Status Status
	// Reason says why the run diverged or failed.
	Reason string
	// History is the start and the scored iterates, each with the time at which
	// it was reached. A finished run's ends with its last iterate within the budget.
	History report.History
}

// Outcome is an entry and its runs.
type Outcome struct {
	Entry
	// Trials are in the order of their seeds. A cancelled comparison lacks some.
	Trials []Trial
}

// Result is what [Run] found.
type Result struct {
	// Outcomes are in the order of the entries.
	Outcomes []Outcome
	// Metrics names the scores, in the order in which they first appear.
	Metrics []string
	// Warnings name the files of the Folder that could not be used, and count the runs that were migrated or are Earlier.
	Warnings []string
	// Earlier is nil, or has the Folder's runs that share the name and seed of one of these, but were made by
	// another form of the method, or with other settings, model or scores. It is for tables and CSV files.
	Earlier *Result

	seeds int
	grid  grid
}

// Final returns the mean and the sample standard deviation of a metric at the end
// of an entry's finished runs. The mean is NaN without such a run, and the
// deviation with fewer than two.
func (r *Result) Final(entry, metric string) (mean, deviation float64, err error) {
	i, err := r.find(entry, metric)
	if err != nil {
		return math.NaN(), math.NaN(), err
	}
	mean, deviation = r.Outcomes[i].final(metricOf(metric))
	return mean, deviation, nil
}

// Best returns the entry with the lowest final mean of a metric, out of those
// named, or of all if none is. Only an entry that finished on every seed can win.
func (r *Result) Best(metric string, among ...string) (Entry, error) {
	indices, err := r.choose(among, metric)
	if err != nil {
		return Entry{}, err
	}
	best, _, err := r.lowest(metric, indices, false)
	if err != nil {
		return Entry{}, err
	}
	return r.Outcomes[best].Entry, nil
}

// lowest ranks entries by a metric's final mean, or by its area.
func (r *Result) lowest(metric string, indices []int, byArea bool) (best int, lowest float64, err error) {
	best, lowest = -1, math.Inf(1)
	for _, i := range indices {
		o := r.Outcomes[i]
		value, _ := o.final(metricOf(metric))
		if byArea {
			if value, err = r.Area(o.Name, metric); err != nil {
				return 0, 0, err
			}
		}
		if o.count(Finished) == r.seeds && value < lowest {
			best, lowest = i, value
		}
	}
	if best < 0 {
		return 0, 0, fmt.Errorf("compare: none of the %d entries finished on every seed with a finite %s: the table says why", len(indices), metric)
	}
	return best, lowest, nil
}

// find returns the index of an entry, and checks that the metrics exist.
func (r *Result) find(entry string, metrics ...string) (int, error) {
	for _, metric := range metrics {
		if !slices.Contains(r.Metrics, metric) {
			return 0, fmt.Errorf("compare: there is no metric %q: use one of %q", metric, r.Metrics)
		}
	}
	i := slices.Index(r.names(), entry)
	if i < 0 {
		return 0, fmt.Errorf("compare: there is no entry %q: use one of %q", entry, r.names())
	}
	return i, nil
}

// choose is find for several entries, where none means all.
func (r *Result) choose(entries []string, metrics ...string) (indices []int, err error) {
	if len(entries) == 0 {
		entries = r.names()
	}
	indices = make([]int, len(entries))
	for i, entry := range entries {
		if indices[i], err = r.find(entry, metrics...); err != nil {
			return nil, err
		}
	}
	return indices, nil
}

func (r *Result) names() (names []string) {
	for _, o := range r.Outcomes {
		names = append(names, o.Name)
	}
	return names
}

// losses says which of an entry's runs its means leave out, as in "2 of 10 diverged".
func (r *Result) losses(o Outcome) string {
	var parts []string
	for _, loss := range []struct {
		count int
		cause Status
	}{{o.count(Diverged), Diverged}, {o.count(Failed), Failed}, {r.seeds - len(o.Trials), "not run"}} {
		if loss.count > 0 {
			parts = append(parts, fmt.Sprintf("%d of %d %s", loss.count, r.seeds, loss.cause))
		}
	}
	return strings.Join(parts, ", ")
}

func (o Outcome) with(status Status) []Trial {
	return slices.DeleteFunc(slices.Clone(o.Trials), func(t Trial) bool { return t.Status != status })
}

func (o Outcome) count(status Status) int { return len(o.with(status)) }

func (o Outcome) final(measure func(report.Point) float64) (mean, deviation float64) {
	var values []float64
	for _, t := range o.with(Finished) {
		values = append(values, measure(t.last()))
	}
	return meanAndDeviation(values)
}

func (t Trial) last() report.Point { return t.History[len(t.History)-1] }

// metricOf gives NaN for a point that lacks the metric, so that no mean drops a run unseen.
func metricOf(name string) func(report.Point) float64 {
	return func(p report.Point) float64 {
		if value, ok := p.Metric(name); ok {
			return value
		}
		return math.NaN()
	}
}

func meanAndDeviation(values []float64) (mean, deviation float64) {
	switch len(values) {
	case 0:
		return math.NaN(), math.NaN()
	case 1:
		return values[0], math.NaN()
	}
	return stat.MeanStdDev(values, nil)
}
