package compare

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/csbo/csbo/model"
)

// firstSearchSeed keeps a search's seeds apart from those that a comparison reports.
const firstSearchSeed = 101

// Search looks for the best settings on a grid.
type Search struct {
	// Grid lists the values of each parameter. Its points are all their combinations.
	Grid [][]float64
	// Entry gives the settings at a point, which has one value of each parameter.
	// An entry with no Name is named after its point.
	Entry func(point []float64) (Entry, error)
	// Metric is the score to lower, "objective" by default.
	Metric string
}

// Winner is the best point of a grid.
type Winner struct {
	Entry
	Point []float64
	// Mean is the final metric, averaged over the seeds.
	Mean float64
	// OnEdge says that a parameter with several values won with its least or its
	// greatest, so that a wider grid may do better.
	OnEdge bool
}

// Run compares the points as the function [Run] does, and returns the one that
// [Result.Best] picks. By default it scores only the last iterate of each run,
// and its seeds count up from 101.
//
// The result has an outcome for each point, with the last parameter changing
// fastest. It comes with an error too, unless the search could not begin.
func (s Search) Run(ctx context.Context, problem model.Problem, source model.Source, options Options) (Winner, *Result, error) {
	points, entries, err := s.entries()
	options.Points, options.FirstSeed = cmp.Or(options.Points, 1), cmp.Or(options.FirstSeed, firstSearchSeed)
	result, err := runUnless(ctx, err, problem, source, entries, options)
	if err != nil {
		return Winner{}, result, err
	}
	metric := cmp.Or(s.Metric, "objective")
	best, err := result.Best(metric)
	if err != nil {
		return Winner{}, result, err
	}
	i := slices.Index(result.names(), best.Name)
	w := Winner{Entry: best, Point: points[i]}
	w.Mean, _ = result.Outcomes[i].final(metricOf(metric))
	for j, values := range s.Grid {
		w.OnEdge = w.OnEdge || len(values) > 1 && (w.Point[j] == slices.Min(values) || w.Point[j] == slices.Max(values))
	}
	return w, result, nil
}

func (s Search) entries() (points [][]float64, entries []Entry, err error) {
	if len(s.Grid) == 0 || s.Entry == nil {
		return nil, nil, errors.New("the search lacks its Grid or its Entry: give both")
	}
	points = [][]float64{nil}
	for j, values := range s.Grid {
		if len(values) == 0 {
			return nil, nil, fmt.Errorf("parameter %d of the Grid has no values: give at least one", j)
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
