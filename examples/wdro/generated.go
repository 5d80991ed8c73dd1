package main

import (
	"errors"
	"math"
	"slices"

	"gorgonia.org/tensor"

	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/model"
)

// generatedGamma is the paper's γ₁.
const generatedGamma = 10

// generate draws the data of the paper's appendix B.10, the same for every -seed.
func generate() (*demandData, error) {
	tables, err := datasets.GenerateWDRO(datasets.WDROOptions{})
	if err != nil {
		return nil, err
	}
	training, errTraining := flatten(tables.Train)
	test, errTest := flatten(tables.Test)
	newContexts, errNew := flatten(tables.TestNewContexts)
	return &demandData{
		name: "generated data", training: tables.Train, probe: tables.Train, gamma: generatedGamma,
		units:           units{size: 1, least: math.Inf(-1)},
		trainingDemands: training.demands, test: test, newContexts: newContexts,
	}, errors.Join(errTraining, errTest, errNew)
}

func flatten(table *datasets.Table) (testSet, error) {
	var set testSet
	var contexts []float64
	for i := range table.Len() {
		xi, eta, err := table.Context(i)
		if err != nil {
			return set, err
		}
		demands := eta.Get("demand")
		contexts = append(contexts, xi.Get("context")...)
		set.demands = append(set.demands, demands...)
		set.contextOf = append(set.contextOf, slices.Repeat([]int{i}, len(demands))...)
	}
	set.contexts = model.Tensor{Name: "context", Shape: tensor.Shape{table.Len(), len(contexts) / table.Len()}, Data: contexts}
	return set, nil
}
