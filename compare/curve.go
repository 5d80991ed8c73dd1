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
// no further than the shortest run. With [Options.EqualSpacing], runs are
// interpolated linearly along any axis but that of their budget.
//
// An iteration that ends after the budget does not count, and a curve stops at the last point where every run has a
// new score, so take final values from [Result.Final].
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
			values[j] = t.at(against, work, metricOf(metric), r.interpolates(against))
		}
		mean, deviation := meanAndDeviation(values)
		curve = append(curve, report.Spread{Work: work, Mean: mean, Deviation: deviation})
	}
	return curve, nil
}

// Area returns the area under an entry's [Result.Curve] over the curve's width, which is the
// metric's mean along the way. The axis is time, or inner steps under a budget of iterations.
// It is NaN if no run finished.
func (r *Result) Area(entry, metric string) (float64, error) {
	against := report.InnerSteps
	if len(r.grid.times) > 0 {
		against = report.Seconds
	}
	curve, err := r.Curve(entry, metric, against)
	if len(curve) == 0 {
		return math.NaN(), err
	}
	area, width := 0.0, curve[len(curve)-1].Work
	if width == 0 {
		return curve[0].Mean, nil
	}
	for i, right := range curve[1:] {
		area += (right.Work - curve[i].Work) * (curve[i].Mean + right.Mean) / 2
	}
	return area / width, nil
}

func (r *Result) interpolates(against report.Axis) bool {
	ofBudget := report.Iterations
	if len(r.grid.times) > 0 {
		ofBudget = report.Seconds
	}
	return r.grid.equal && against != ofBudget
}

// at measures a run after some work: by its last scored iterate, or on the line from that to the next.
func (t Trial) at(against report.Axis, work float64, measure func(report.Point) float64, interpolate bool) float64 {
	next := t.reached(against, work)
	last := t.History[next-1]
	if !interpolate || next == len(t.History) || against.Of(last) == work {
		return measure(last)
	}
	share := (work - against.Of(last)) / (against.Of(t.History[next]) - against.Of(last))
	return (1-share)*measure(last) + share*measure(t.History[next])
}

// stops chooses where to average: where the runs were all scored on purpose, and
// beyond that, at each first place where every run has a new score. Anywhere
// else a mix of new and old scores would look like spread between the seeds.
func (r *Result) stops(trials []Trial, against report.Axis) []float64 {
	stops, end := []float64{0}, math.Inf(1)
	for _, t := range trials {
		end = min(end, against.Of(t.last()))
	}
	switch {
	case r.interpolates(against):
		count := len(r.grid.times) + len(r.grid.iterations)
		for i := 1; i <= count && end > 0; i++ {
			stops = append(stops, end*(float64(i)/float64(count)))
		}
		return stops
	case against == report.Seconds && len(r.grid.times) > 0:
		for _, mark := range r.grid.times {
			stops = append(stops, mark.Seconds())
		}
		return stops
	case against == report.Iterations:
		stops = sharedIterations(trials)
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
