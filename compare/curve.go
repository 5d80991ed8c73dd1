package compare

import (
	"fmt"
	"math"
	"slices"
	"sort"

	"github.com/csbo/csbo/report"
)

// Curve returns the mean and the sample standard deviation of a metric over an
// entry's finished runs, against a measure of work. At each point a run counts
// with the last scored iterate that it had reached by then, and the curve goes
// no further than the shortest run.
func (r *Result) Curve(entry, metric string, against report.Axis) ([]report.Spread, error) {
	if against < report.Iterations || against > report.Seconds {
		return nil, fmt.Errorf("compare: the axis is %d: use report.Iterations, InnerSteps or Seconds", against)
	}
	i, err := r.find(entry, metric)
	if err != nil {
		return nil, err
	}
	trials := r.Outcomes[i].with(Finished)
	if len(trials) == 0 {
		return nil, nil
	}
	var curve []report.Spread
	values := make([]float64, len(trials))
	for _, work := range r.stops(trials, against) {
		for j, t := range trials {
			values[j] = metricOf(metric)(t.History[t.reached(against, work)-1])
		}
		mean, deviation := meanAndDeviation(values)
		curve = append(curve, report.Spread{Work: work, Mean: mean, Deviation: deviation})
	}
	return curve, nil
}

// stops chooses where to average: where the runs were all scored on purpose, and
// beyond that, at each first place where every run has a new score. Anywhere
// else a mix of new and old scores would look like spread between the seeds.
func (r *Result) stops(trials []Trial, against report.Axis) []float64 {
	stops := []float64{0}
	switch {
	case against == report.Seconds && len(r.grid.times) > 0:
		for _, mark := range r.grid.times {
			stops = append(stops, mark.Seconds())
		}
		return stops
	case against == report.Iterations:
		stops = sharedIterations(trials)
	}
	end := math.Inf(1)
	for _, t := range trials {
		end = min(end, against.Of(t.last()))
	}
	for work := stops[len(stops)-1]; work < end; {
		next := work
		for _, t := range trials {
			next = max(next, against.Of(t.History[t.reached(against, work)]))
		}
		if work = next; work <= end {
			stops = append(stops, work)
		}
	}
	return stops
}

func sharedIterations(trials []Trial) (shared []float64) {
	for _, p := range trials[0].History {
		k := float64(p.Iteration)
		lacks := func(t Trial) bool { return t.History[t.reached(report.Iterations, k)-1].Iteration != p.Iteration }
		if !slices.ContainsFunc(trials, lacks) {
			shared = append(shared, k)
		}
	}
	return shared
}

// reached counts the points that took no more than the given work.
func (t Trial) reached(against report.Axis, work float64) int {
	return sort.Search(len(t.History), func(i int) bool { return against.Of(t.History[i]) > work })
}
