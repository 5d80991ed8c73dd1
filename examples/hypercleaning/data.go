package main

import (
	"math"
	"math/rand/v2"

	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/datasets/digits"
	"github.com/csbo/csbo/model"
)

const (
	trainingRows   = 500
	validationRows = 500
	batch          = 8
)

type data struct {
	// Both sources have the same training rows. One pairs them with the
	// validation rows, and the other with the test rows.
	validation, test *datasets.Table
	// clean is the right answer: 1 for each training row whose label is true, else 0.
	clean []float64
}

// loadData deals the digits out, and gives a share of the training rows a wrong label.
func loadData(corrupt float64, seed uint64) (d data, err error) {
	features, labels, err := digits.Load()
	if err != nil {
		return d, err
	}
	rng := rand.New(rand.NewPCG(seed, 0))
	order := rng.Perm(len(labels.Data))
	training, err := datasets.Take(order[:trainingRows], features, labels)
	if err != nil {
		return d, err
	}

	d.clean = make([]float64, trainingRows)
	for turn, row := range rng.Perm(trainingRows) {
		if label := &training.Get("labels")[row]; turn < int(math.Round(corrupt*trainingRows)) {
			*label = math.Mod(*label+float64(1+rng.IntN(digits.Classes-1)), digits.Classes)
		} else {
			d.clean[row] = 1
		}
	}

	judgedOn := func(rows []int) (*datasets.Table, error) {
		return datasets.NewTable(datasets.TableSpec{Parts: []datasets.Part{
			{Columns: training, Batch: batch, RowID: "row"},
			{Columns: model.Values{features, labels}, Groups: datasets.Groups{{Rows: rows}}, Batch: batch, Prefix: "val_"},
		}})
	}
	rest := order[trainingRows:]
	if d.validation, err = judgedOn(rest[:validationRows]); err != nil {
		return d, err
	}
	d.test, err = judgedOn(rest[validationRows:])
	return d, err
}
