package main

import (
	"math/rand/v2"

	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/model"
)

// newDemands simulates a demand from 1 to 5. It is the whole context, so there are no samples.
func newDemands() model.Source {
	return datasets.FromFunc(model.Schema{Xi: []model.Field{{Name: "demand"}}}, func(rng *rand.Rand, xi model.Values) (model.Sampler, error) {
		xi.Get("demand")[0] = 1 + 4*rng.Float64()
		return nil, nil
	})
}
