package main

import (
	"math/rand/v2"

	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/model"
)

// spreads gives the deviation of each feature's true coefficient from task to task.
var spreads = []float64{1, 0.7, 0.5, 0.35, 0.25}

// newRows is the number of rows in one sample.
const newRows = 4

// newTasks simulates linear regressions with noise of variance 1, and a few training rows each.
func newTasks(rows int) model.Source {
	fields := func(rows int) []model.Field {
		return []model.Field{{Name: "features", Shape: []int{rows, len(spreads)}}, {Name: "targets", Shape: []int{rows}}}
	}
	schema := model.Schema{Xi: fields(rows), Eta: fields(newRows)}
	return datasets.FromFunc(schema, func(rng *rand.Rand, xi model.Values) (model.Sampler, error) {
		coefficients := make([]float64, len(spreads))
		for j, spread := range spreads {
			coefficients[j] = spread * rng.NormFloat64()
		}
		drawRows := model.SamplerFunc(func(rng *rand.Rand, into model.Values) error {
			features, targets := into.Get("features"), into.Get("targets")
			for i := range targets {
				targets[i] = rng.NormFloat64()
				for j, coefficient := range coefficients {
					feature := rng.NormFloat64()
					features[i*len(coefficients)+j] = feature
					targets[i] += coefficient * feature
				}
			}
			return nil
		})
		return drawRows, drawRows(rng, xi)
	})
}

// bestRidge is the right answer. With it y* is the posterior mean of a task's
// coefficients, and no estimator has a lower expected squared error.
func bestRidge(spread float64, rows int) float64 {
	return 1 / (float64(rows) * spread * spread)
}
