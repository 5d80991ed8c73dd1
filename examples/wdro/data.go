package main

import (
	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/examples/internal/presets"
	"github.com/csbo/csbo/model"
)

// demandData is the data of one experiment, in the user's units.
type demandData struct {
	name           string
	training, test demandSet
	units          units
	// probe is the part of the training data on which F and ∇F are measured.
	probe demandSet

	// Only generated data has newContexts.
	newContexts demandSet
	// Only a file has these. Its validation rows are among its training rows.
	validation demandSet
	forScouts  []float64
	encoder    *datasets.Encoder
	notes      []string
}

func (d *demandData) features() int { return d.test.contexts.Shape[1] }

// table puts the demands in the network's units. extra are further tensors of ξ.
func (d *demandData) table(set demandSet, extra ...model.Tensor) (*datasets.Table, error) {
	scaled := make([]float64, len(set.demands))
	for i, demand := range set.demands {
		scaled[i] = d.units.toNetwork(demand)
	}
	return datasets.NewTable(datasets.TableSpec{
		Xi: append(model.Values{set.contexts}, extra...), ContextID: presets.ContextID,
		Parts: []datasets.Part{{Columns: model.Values{datasets.Vector("demand", scaled)}, Contexts: set.contextOf}},
	})
}

// demandSet holds demands with their contexts.
type demandSet struct {
	// contexts has one row for each context, and contextOf gives each demand's.
	contexts  model.Tensor
	contextOf []int
	demands   []float64
}
