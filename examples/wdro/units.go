package main

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
)

// units relates the user's demands to the network's range of 0 to 10.
type units struct {
	// A network output of v is an order of origin + size·v, and at least least.
	origin, size, least float64
}

func (u units) toNetwork(demand float64) float64 { return (demand - u.origin) / u.size }

func (u units) toUser(output float64) float64 { return max(u.origin+u.size*output, u.least) }

// fitUnits maps the bulk of the demands to the middle of the network's range.
// That leaves room for demand to grow, and keeps a few outliers from setting the scale.
func fitUnits(demands []float64) (units, error) {
	const tail, bottom, top = 0.01, 1, 7
	sorted := slices.Sorted(slices.Values(demands))
	low, high := stat.Quantile(tail, stat.Empirical, sorted, nil), stat.Quantile(1-tail, stat.Empirical, sorted, nil)
	if low == high {
		low, high = sorted[0], sorted[len(sorted)-1]
	}
	u := units{size: (high - low) / (top - bottom), least: math.Inf(-1)}
	switch {
	case u.size == 0:
		return u, fmt.Errorf("it is %v in every training row, so there is nothing to learn: choose another -target", low)
	case u.size > 1e100:
		return u, fmt.Errorf("it runs from %v to %v: give it in larger units", low, high)
	}
	u.origin = low - bottom*u.size
	if sorted[0] >= 0 {
		u.least = 0
	}
	return u, nil
}
