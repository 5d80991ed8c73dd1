package main

import (
	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/model"
)

// demandData is the data of one experiment.
type demandData struct {
	name string
	// training has its demands in the network's units. probe is the part of it
	// on which stationarity is measured.
	training, probe *datasets.Table
	units           units
	// gamma is the γ₁ that suits the scale of the contexts.
	gamma float64

	// These are in the user's units. Only generated data has newContexts.
	trainingDemands   []float64
	test, newContexts testSet
}

func (d *demandData) features() int { return d.test.contexts.Shape[1] }

// testSet holds demands that training never saw.
type testSet struct {
	// contexts has one row for each context, and contextOf gives each demand's.
	contexts  model.Tensor
	contextOf []int
	demands   []float64
}
