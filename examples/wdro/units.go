package main

import (
	"fmt"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/model"
)

// units relates the user's demands to the network's range of 0 to 10.
type units struct {
	// A network output of v is an order of Origin + Size·v.
	Origin float64 `json:"origin"`
	Size   float64 `json:"size"`
	// Negative allows orders below zero, as some training demand was.
	Negative bool `json:"negative"`
}

func (u units) toNetwork(demand float64) float64 { return (demand - u.Origin) / u.Size }

func (u units) toUser(output float64) float64 { return u.allowed(u.Origin + u.Size*output) }

func (u units) allowed(order float64) float64 {
	if u.Negative {
		return order
	}
	return max(order, 0)
}

// The bulk of the demands lies where the network's sigmoid is nearly straight, with room to grow.
const usualBottom, usualTop = 2, 6

// fitUnits maps the 1st and 99th percentiles to bottom and top, so that a few outliers do not set the scale.
func fitUnits(demands []float64, bottom, top float64) (units, error) {
	const tail = 0.01
	sorted := slices.Sorted(slices.Values(demands))
	low, high := stat.Quantile(tail, stat.Empirical, sorted, nil), stat.Quantile(1-tail, stat.Empirical, sorted, nil)
	if low == high {
		low, high = sorted[0], sorted[len(sorted)-1]
	}
	u := units{Size: (high - low) / (top - bottom), Negative: sorted[0] < 0}
	switch {
	case u.Size == 0:
		return u, fmt.Errorf("it is %v in every training row, so there is nothing to learn: choose another -target", low)
	case u.Size > 1e100:
		return u, fmt.Errorf("it runs from %v to %v: give it in larger units", low, high)
	}
	u.Origin = low - bottom*u.Size
	return u, nil
}

// column is the demands as a tensor of η, in the network's units.
func (u units) column(demands []float64) model.Tensor {
	scaled := make([]float64, len(demands))
	for i, demand := range demands {
		scaled[i] = u.toNetwork(demand)
	}
	return datasets.Vector("demand", scaled)
}
