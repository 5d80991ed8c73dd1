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
	// Only a file has these.
	encoder *datasets.Encoder
	notes   []string
}

func (d *demandData) features() int { return d.test.contexts.Shape[1] }

// table puts the demands in the network's units. extra are further tensors of ξ.
func (d *demandData) table(set demandSet, extra ...model.Tensor) (*datasets.Table, error) {
	return datasets.NewTable(datasets.TableSpec{
		Xi: append(model.Values{set.contexts}, extra...), ContextID: presets.ContextID,
		Parts: []datasets.Part{{Columns: model.Values{d.units.column(set.demands)}, Contexts: set.contextOf}},
	})
}

// demandSet holds demands with their contexts.
type demandSet struct {
	// contexts has one row for each context, and contextOf gives each demand's.
	contexts  model.Tensor
	contextOf []int
	demands   []float64
}

// take copies some demands, each with its own row of contexts.
func (s demandSet) take(rows []int) demandSet {
	width := s.contexts.Shape[1]
	taken := demandSet{contexts: model.Tensor{Name: s.contexts.Name, Shape: []int{len(rows), width}}}
	for i, row := range rows {
		taken.contexts.Data = append(taken.contexts.Data, s.contexts.Data[s.contextOf[row]*width:][:width]...)
		taken.contextOf, taken.demands = append(taken.contextOf, i), append(taken.demands, s.demands[row])
	}
	return taken
}

// shareMet is the service level that the order for each context reaches.
func (s demandSet) shareMet(orders []float64) float64 {
	met := 0
	for i, demand := range s.demands {
		if orders[s.contextOf[i]] >= demand {
			met++
		}
	}
	return float64(met) / float64(len(s.demands))
}
