package main

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
)

const (
	// fewestResiduals give a usable quantile.
	fewestResiduals = 10
	// recalibrationRows are the past demands that recalibrate an order: eight weeks of days.
	recalibrationRows = 56
)

// shiftFor returns what to add to every order, given recent residuals: demands less their orders.
// The quantile q at the service level would have been best for them. Since it is an estimate
// with a standard error s, it is shrunk to q·max(0, 1 − s²/q²), and noise alone seldom moves an order.
func (c costs) shiftFor(residuals []float64) float64 {
	if len(residuals) < fewestResiduals {
		return 0
	}
	sorted, count, level := slices.Sorted(slices.Values(residuals)), float64(len(residuals)), c.serviceLevel()
	quantile := func(p float64) float64 { return stat.Quantile(p, stat.LinInterp, sorted, nil) }
	// s is √(p(1−p)/n) over the density at q, which two neighbouring quantiles measure.
	low, high := max(level-1/math.Sqrt(count), 0), min(level+1/math.Sqrt(count), 1)
	q, s := quantile(level), math.Sqrt(level*(1-level)/count)*(quantile(high)-quantile(low))/(high-low)
	if math.Abs(q) <= s {
		return 0
	}
	return q - s*(s/q)
}

// recalibrate shifts each order by the residuals of the latest rows before it, so no order
// depends on its own demand or a later one. A demand that is not yet known is NaN.
func (c costs) recalibrate(orders, demands []float64, u units) []float64 {
	var residuals []float64
	shifted := make([]float64, len(orders))
	for i, order := range orders {
		shifted[i] = u.allowed(order + c.shiftFor(residuals[max(len(residuals)-recalibrationRows, 0):]))
		if !math.IsNaN(demands[i]) {
			residuals = append(residuals, demands[i]-order)
		}
	}
	return shifted
}

// known leaves out the rows that have no demand yet.
func known(demands []float64) (set demandSet) {
	for row, demand := range demands {
		if !math.IsNaN(demand) {
			set.contextOf, set.demands = append(set.contextOf, row), append(set.demands, demand)
		}
	}
	return set
}

// describe says how orders did on past demands.
func (c costs) describe(past demandSet, orders []float64) string {
	return fmt.Sprintf("cost %.5g and meet %.1f%% of them", c.mean(past, orders), 100*past.shareMet(orders))
}
