package main

import (
	"math/rand/v2"

	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/model"
)

const (
	rows                     = 4000
	trueSlope, trueIntercept = 1.0, 2.0
)

type data struct{ instrument, treatment, outcome []float64 }

// simulate draws rows in which a hidden cause moves both the treatment and the
// outcome, so that the slope of least squares is too high by 1.8/2.
func simulate(seed uint64) (d data) {
	rng := rand.New(rand.NewPCG(seed, 0))
	for range rows {
		instrument, hidden := rng.NormFloat64(), rng.NormFloat64()
		treatment := instrument + hidden
		d.instrument = append(d.instrument, instrument)
		d.treatment = append(d.treatment, treatment)
		d.outcome = append(d.outcome, trueSlope*treatment+trueIntercept+1.8*hidden+0.3*rng.NormFloat64())
	}
	return d
}

// contexts makes one context of each row: the rows whose instruments are nearest to its own.
func (d data) contexts(neighbours int) (*datasets.Table, error) {
	instrument := datasets.Vector("instrument", d.instrument)
	groups, err := datasets.Neighbours(instrument, neighbours)
	if err != nil {
		return nil, err
	}
	columns := model.Values{datasets.Vector("treatment", d.treatment), datasets.Vector("outcome", d.outcome)}
	return datasets.NewTable(datasets.TableSpec{
		Parts: []datasets.Part{{Columns: columns, Groups: groups, Batch: 8}},
		Xi:    model.Values{instrument},
	})
}
