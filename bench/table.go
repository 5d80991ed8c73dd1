package main

import (
	"fmt"
	"io"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/csbo/csbo/bench/internal/race"
)

// writeTable prints medians in Markdown. A ratio is the peer's time over ours, and 0 where we miss the target.
func writeTable(out io.Writer, s race.Suite, theirs, ours []times) {
	if theirs == nil {
		fmt.Fprintf(out, "| `%s` | csbo |\n|---|---|\n", s.Name)
	} else {
		fmt.Fprintf(out, "| `%s` | %s | csbo | Ratio (range) |\n|---|---|---|---|\n", s.Name, s.Peer)
	}
	var medians []float64
	for _, c := range s.Cases {
		if fmt.Fprintf(out, "| `%s`", c.Name); c.About != "" {
			fmt.Fprint(out, ": ", c.About)
		}
		peer, own := column(theirs, c.Name), column(ours, c.Name)
		if theirs == nil {
			fmt.Fprintf(out, " | %s |\n", duration(own))
			continue
		}
		fmt.Fprintf(out, " | %s | %s |", duration(peer), duration(own))
		if math.IsInf(slices.Max(peer), 1) {
			fmt.Fprintln(out, " |")
			continue
		}
		ratios := floats.DivTo(make([]float64, len(own)), peer, own)
		fmt.Fprintf(out, " %s (%s–%s) |\n", ratio(race.Median(ratios)), ratio(slices.Min(ratios)), ratio(slices.Max(ratios)))
		if !c.Apart {
			medians = append(medians, race.Median(ratios))
		}
	}
	if len(medians) > 1 {
		fmt.Fprintf(out, "| Geometric mean of %d | | | %s |\n", len(medians), ratio(stat.GeometricMean(medians, nil)))
	}
	fmt.Fprintln(out)
}

// column has +Inf for a run that missed the target.
func column(runs []times, name string) (ns []float64) {
	for _, run := range runs {
		value, ok := run[name]
		if !ok {
			value = math.Inf(1)
		}
		ns = append(ns, value)
	}
	return ns
}

func duration(runs []float64) string {
	value, units := race.Median(runs), []string{"ns", "µs", "ms", "s"}
	if math.IsInf(value, 1) {
		return "missed"
	}
	for value >= 999.5 && len(units) > 1 {
		value, units = value/1000, units[1:]
	}
	return fmt.Sprintf("%.3g %s", value, units[0])
}

func ratio(r float64) string {
	switch {
	case r >= 9.95:
		return fmt.Sprintf("%.0f", r)
	case r >= 1:
		return fmt.Sprintf("%.1f", r)
	}
	return fmt.Sprintf("%.2f", r)
}
