package compare

import (
	"fmt"
	"math"
	"sort"

	"github.com/csbo/csbo/report"
)

// Curve returns the mean and the sample standard deviation of a metric over an
// entry's finished runs, against a measure of work. At each point a run counts
// with the last scored iterate that it had reached by then, and the curve ends
// where the shortest run does.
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

// stops chooses where to average. Each stop is the first at which every run has a
// new score, since a mix of new and old ones would look like spread between seeds.
// No iteration that all the runs scored is passed over.
func (r *Result) stops(trials []Trial, against report.Axis) []float64 {
	stops := []float64{0}
	if against == report.Seconds && len(r.grid.times) > 0 {
		for _, mark := range r.grid.times {
			stops = append(stops, mark.Seconds())
		}
		return stops
	}
	end := math.Inf(1)
	for _, t := range trials {
		end = min(end, against.Of(t.last()))
	}
	for work := 0.0; work < end; {
		next := work
		for _, t := range trials {
			next = max(next, against.Of(t.History[t.reached(against, work)]))
		}
		work = min(next, end)
		stops = append(stops, work)
	}
	return stops
}

// reached counts the points that took no more than the given work.
func (t Trial) reached(against report.Axis, work float64) int {
	return sort.Search(len(t.History), func(i int) bool { return against.Of(t.History[i]) > work })
}
