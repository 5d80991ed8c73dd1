package main

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/mat"

	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/model"
)

// The grid and its costs are those of Elmachtoub and Grigas, Smart "Predict, then Optimize" (2022).
const (
	side, features = 5, 5
	degree, noise  = 6, 0.5
)

// road leads east or south, from one corner of the grid to the next.
type road struct{ from, to int }

// newRoads lists them in the order of the corners that they leave.
func newRoads() (roads []road) {
	for corner := range side * side {
		if corner%side < side-1 {
			roads = append(roads, road{corner, corner + 1})
		}
		if corner/side < side-1 {
			roads = append(roads, road{corner, corner + side})
		}
	}
	return roads
}

// days has a row for each. The last feature is 1.
type days struct{ features, costs *mat.Dense }

// newDays draws costs that are a power of some of the features' sum, so that no linear forecast is right.
func newDays(seed uint64, training, test int) (days, days) {
	rng, roads := rand.New(rand.NewPCG(seed, 0)), len(newRoads())
	matters := mat.NewDense(roads, features+1, nil)
	matters.Apply(func(_, j int, _ float64) float64 { return float64(rng.IntN(2) * min(features-j, 1)) }, matters)
	draw := func(count int) days {
		d := days{mat.NewDense(count, features+1, nil), new(mat.Dense)}
		d.features.Apply(func(_, j int, _ float64) float64 {
			if j == features {
				return 1
			}
			return rng.NormFloat64()
		}, d.features)
		d.costs.Mul(d.features, matters.T())
		d.costs.Apply(func(_, _ int, sum float64) float64 {
			return (math.Pow(sum/math.Sqrt(features)+3, degree) + 1) * (1 + noise*(2*rng.Float64()-1))
		}, d.costs)
		return d
	}
	return draw(training), draw(test)
}

// source has a context for each day.
func (d days) source() (model.Source, error) {
	tensor := func(name string, m *mat.Dense) model.Tensor {
		raw := m.RawMatrix()
		return model.Tensor{Name: name, Shape: []int{raw.Rows, raw.Cols}, Data: raw.Data}
	}
	return datasets.NewTable(datasets.TableSpec{Xi: model.Values{tensor("features", d.features), tensor("costs", d.costs)}})
}

// regret is how much more the forecast's routes cost than the best ones, as a share of those. weights has a row for each road.
func (d days) regret(weights mat.Matrix) float64 {
	var forecast mat.Dense
	forecast.Mul(d.features, weights.T())
	roads, paid, least := newRoads(), 0.0, 0.0
	for day := range d.costs.RawMatrix().Rows {
		costs := d.costs.RawRowView(day)
		paid, least = paid+drive(roads, forecast.RawRowView(day), costs), least+drive(roads, costs, costs)
	}
	return paid/least - 1
}

// drive returns the cost of the route that is cheapest by the forecast.
func drive(roads []road, forecast, costs []float64) float64 {
	var expected, paid [side * side]float64
	var reached [side * side]bool
	for i, r := range roads {
		if by := expected[r.from] + forecast[i]; !reached[r.to] || by < expected[r.to] {
			expected[r.to], paid[r.to], reached[r.to] = by, paid[r.from]+costs[i], true
		}
	}
	return paid[side*side-1]
}
