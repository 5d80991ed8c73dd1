package steps

import (
	"math/rand/v2"

	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/internal/testcases"
	"github.com/csbo/csbo/model"
)

// task is a model with its data and the scale β₀ of its inner steps.
type task struct {
	problem model.Problem
	source  model.Source
	beta0   float64
}

// classification has 4,500 training and 500 validation rows of about unit length, in ten classes.
func classification(features, batch int) (model.Source, error) {
	part := func(prefix string, rows int) datasets.Part {
		inputs, labels := normal(rows, features), oneHot(rows, 10)
		inputs.Name, labels.Name = prefix+"features", prefix+"labels"
		return datasets.Part{Columns: model.Values{inputs, labels}, Batch: batch}
	}
	return datasets.NewTable(datasets.TableSpec{Parts: []datasets.Part{part("", 4500), part("val_", 500)}})
}

func meta(features, batch int) func() (task, error) {
	return func() (task, error) {
		source, err := classification(features, batch)
		return task{testcases.Meta(features, 10), source, 0.5}, err
	}
}

func wdro() (task, error) {
	context := testcases.Draw(rand.New(rand.NewPCG(0, 0)), "context", 1, 100)
	schema := model.Schema{Xi: []model.Field{{Name: "context", Shape: context.Shape}}, Eta: []model.Field{{Name: "demand"}}}
	demands := model.SamplerFunc(func(rng *rand.Rand, eta model.Values) error {
		eta[0].Data[0] = 5 + rng.NormFloat64()
		return nil
	})
	source := datasets.FromFunc(schema, func(_ *rand.Rand, xi model.Values) (model.Sampler, error) {
		copy(xi[0].Data, context.Data)
		return demands, nil
	})
	return task{testcases.WDRO(100, 64, 32, 1), source, 0.005}, nil
}

// shrinkage reads consecutive rows of a table, as the peer does.
func shrinkage() (task, error) {
	const rows, width = 65536, 9
	table := testcases.Draw(rand.New(rand.NewPCG(0, 0)), "table", 1, rows, width).Data
	source := datasets.FromFunc(testcases.PlainShrinkage.Source().Schema(), func(*rand.Rand, model.Values) (model.Sampler, error) {
		next := 0
		return model.SamplerFunc(func(_ *rand.Rand, eta model.Values) error {
			row := table[next%rows*width:][:width]
			next++
			*(*[4]float64)(eta[0].Data), eta[1].Data[0], *(*[4]float64)(eta[2].Data) = [4]float64(row), row[4], [4]float64(row[5:])
			return nil
		}), nil
	})
	return task{testcases.Shrinkage(), source, 0.1}, nil
}
