package compare

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/csbo/csbo/model"
)

const (
	// firstSearchSeed keeps a search's seeds apart from those that a comparison reports.
	firstSearchSeed = 101
	areaPoints      = 20
)

// Search looks for the best settings on a grid.
type Search struct {
	// Grid lists the values of each parameter. Its points are all their combinations.
	Grid [][]float64
	// Entry gives the settings at a point, which has one value of each parameter.
	// An entry with no Name is named after its point.
	Entry func(point []float64) (Entry, error)
	// Metric is the score to lower, "objective" by default.
	Metric string
	// Area lowers the metric's [Result.Area] instead of its final mean, so that a
	// run gains nothing by overshooting first. The points are then equally spaced.
	Area bool
	// Widen is how many times the grid may grow. Each time, every parameter that
	// won on an edge gains a value beyond it, in the ratio of its two outermost.
	// The values must then be positive and ascend.
	Widen int
}

// Winner is the best point of a grid.
type Winner struct {
	Entry
	Point []float64
	// Mean is the final metric or its area, averaged over the seeds.
	Mean float64
	// OnEdge says that a parameter with several values won with its least or its
	// greatest, so that a wider grid may do better.
	OnEdge bool
	// Grid is the search's, after any widening.
	Grid [][]float64
}

// Run compares the points as the function [Run] does, and returns the lowest of
// those that finished on every seed. By default it scores only the last iterate of
// each run, or 20 for an Area, and its seeds count up from 101.
//
// The result has an outcome for each point, with the last parameter changing
// fastest. It comes with an error too, unless the search could not begin.
func (s Search) Run(ctx context.Context, problem model.Problem, source model.Source, options Options) (Winner, *Result, error) {
	if s.Area {
		options.Points, options.EqualSpacing = cmp.Or(options.Points, areaPoints), true
	}
	options.Points, options.FirstSeed = cmp.Or(options.Points, 1), cmp.Or(options.FirstSeed, firstSearchSeed)
	var result *Result
	for {
		points, entries, err := s.entries()
		fresh := slices.DeleteFunc(slices.Clone(entries), func(e Entry) bool { return result != nil && slices.Contains(result.names(), e.Name) })
		more, err := runUnless(ctx, err, problem, source, fresh, options)
		if result = merged(entries, result, more); err != nil {
			return Winner{}, result, err
		}
		w, err := s.winner(result, points)
		if err != nil || !w.OnEdge || s.Widen == 0 {
			return w, result, err
		}
		s.Grid, s.Widen = widened(s.Grid, w.Point), s.Widen-1
	}
}

func (s Search) winner(result *Result, points [][]float64) (Winner, error) {
	metric := cmp.Or(s.Metric, "objective")
	all, err := result.choose(nil, metric)
	if err != nil {
		return Winner{}, err
	}
	i, mean, err := result.lowest(metric, all, s.Area)
	if err != nil {
		return Winner{}, err
	}
	w := Winner{Entry: result.Outcomes[i].Entry, Point: points[i], Mean: mean, Grid: s.Grid}
	for j, values := range s.Grid {
		w.OnEdge = w.OnEdge || len(values) > 1 && (w.Point[j] == slices.Min(values) || w.Point[j] == slices.Max(values))
	}
	return w, nil
}

func widened(grid [][]float64, point []float64) (wider [][]float64) {
	for j, values := range grid {
		switch last := len(values) - 1; {
		case last == 0:
		case point[j] == values[0]:
			values = slices.Concat([]float64{values[0] * (values[0] / values[1])}, values)
		case point[j] == values[last]:
			values = slices.Concat(values, []float64{values[last] * (values[last] / values[last-1])})
		}
		wider = append(wider, values)
	}
	return wider
}

// merged puts the outcomes of two results in the order of the entries. Either may be nil.
func merged(entries []Entry, result, more *Result) *Result {
	if result == nil || more == nil {
		return cmp.Or(result, more)
	}
	place := func(o Outcome) int { return slices.IndexFunc(entries, func(e Entry) bool { return e.Name == o.Name }) }
	result.Outcomes, result.Warnings = append(result.Outcomes, more.Outcomes...), append(result.Warnings, more.Warnings...)
	if result.Earlier != nil && more.Earlier != nil {
		result.Earlier.Outcomes = append(result.Earlier.Outcomes, more.Earlier.Outcomes...)
	}
	result.Earlier = cmp.Or(result.Earlier, more.Earlier)
	slices.SortFunc(result.Outcomes, func(a, b Outcome) int { return place(a) - place(b) })
	return result
}

func (s Search) entries() (points [][]float64, entries []Entry, err error) {
	if len(s.Grid) == 0 || s.Entry == nil {
		return nil, nil, errors.New("the search lacks its Grid or its Entry: give both")
	}
	if s.Widen < 0 {
		return nil, nil, fmt.Errorf("the search's Widen is negative (%d)", s.Widen)
	}
	points = [][]float64{nil}
	for j, values := range s.Grid {
		if len(values) == 0 {
			return nil, nil, fmt.Errorf("parameter %d of the Grid has no values: give at least one", j)
		}
		if s.Widen > 0 && len(values) > 1 && !(values[0] > 0 && slices.IsSorted(values)) {
			return nil, nil, fmt.Errorf("parameter %d of the Grid is %v: to Widen it, give positive values that ascend", j, values)
		}
		var longer [][]float64
		for _, point := range points {
			for _, value := range values {
				longer = append(longer, append(slices.Clone(point), value))
			}
		}
		points = longer
	}
	for _, point := range points {
		entry, err := s.Entry(slices.Clone(point))
		if err != nil {
			return nil, nil, fmt.Errorf("the entry at %v: %w", point, err)
		}
		entry.Name = cmp.Or(entry.Name, fmt.Sprint(point))
		entries = append(entries, entry)
	}
	return points, entries, checkEntries(entries)
}
