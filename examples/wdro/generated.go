package main

import (
	"errors"
	"slices"

	"gorgonia.org/tensor"

	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/model"
)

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
		name: "generated data", units: units{Size: 1, Negative: true},
		training: training, probe: training, test: test, newContexts: newContexts,
	}, errors.Join(errTraining, errTest, errNew)
}

func flatten(table *datasets.Table) (demandSet, error) {
	var set demandSet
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
