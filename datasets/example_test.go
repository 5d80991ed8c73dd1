package datasets_test

import (
	"fmt"
	"log"
	"math/rand/v2"

	"gorgonia.org/tensor"

	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/model"
)

// Two tasks, each with training rows for g and validation rows for f.
func ExampleNewTable() {
	train := model.Values{
		{Name: "features", Shape: tensor.Shape{3, 2}, Data: []float64{1, 2, 3, 4, 5, 6}},
		{Name: "labels", Shape: tensor.Shape{3}, Data: []float64{0, 1, 1}},
	}
	validation := model.Values{
		{Name: "val_features", Shape: tensor.Shape{2, 2}, Data: []float64{7, 8, 9, 10}},
		{Name: "val_labels", Shape: tensor.Shape{2}, Data: []float64{1, 0}},
	}
	tasks, err := datasets.NewTable(datasets.TableSpec{Parts: []datasets.Part{
		{Columns: train, Contexts: []int{0, 0, 1}, Batch: 8},
		{Columns: validation, Contexts: []int{0, 1}},
	}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(tasks.Len(), "tasks:", tasks.Schema().Eta)
	// Output: 2 tasks: [{features (8, 2)} {labels (8)} {val_features (1, 2)} {val_labels (1)}]
}

// A context is a slope, and a sample is a noisy point on its line.
func ExampleFromFunc() {
	schema := model.Schema{Xi: []model.Field{{Name: "slope"}}, Eta: []model.Field{{Name: "a"}, {Name: "b"}}}
	lines := datasets.FromFunc(schema, func(rng *rand.Rand, xi model.Values) (model.Sampler, error) {
		slope := 2 + rng.NormFloat64()
		xi[0].Data[0] = slope
		return model.SamplerFunc(func(rng *rand.Rand, eta model.Values) error {
			a := rng.NormFloat64()
			eta[0].Data[0], eta[1].Data[0] = a, slope*a+0.01*rng.NormFloat64()
			return nil
		}), nil
	})

	rng := rand.New(rand.NewPCG(1, 2))
	xi, eta := model.NewValues(schema.Xi...), model.NewValues(schema.Eta...)
	line, err := lines.DrawContext(rng, xi)
	if err != nil {
		log.Fatal(err)
	}
	if err := line.DrawSample(rng, eta); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("slope %.1f, b/a %.1f\n", xi.Get("slope")[0], eta.Get("b")[0]/eta.Get("a")[0])
	// Output: slope 2.4, b/a 2.4
}

func ExampleFromSampler() {
	noise := datasets.FromSampler([]model.Field{{Name: "noise"}}, func(rng *rand.Rand, eta model.Values) error {
		eta[0].Data[0] = rng.NormFloat64()
		return nil
	})
	fmt.Println(noise.Schema().Eta)
	// Output: [{noise ()}]
}

// From a file to a source with one context for each store.
func ExampleLoadCSV() {
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	frame, err := datasets.LoadCSV("testdata/shop.csv", datasets.CSVOptions{})
	check(err)
	sold, err := frame.Numbers("sold")
	check(err)
	contexts, stores, err := frame.Categories("store")
	check(err)
	inputs, err := frame.Drop("date", "store", "sold")
	check(err)
	encoder, err := datasets.FitEncoder(inputs, datasets.EncoderOptions{})
	check(err)
	features, err := encoder.Encode(frame, "features")
	check(err)
	table, err := datasets.NewTable(datasets.TableSpec{Parts: []datasets.Part{{
		Columns:  model.Values{features, {Name: "sold", Shape: tensor.Shape{len(sold)}, Data: sold}},
		Contexts: contexts,
	}}})
	check(err)

	_, rows, err := table.Context(1)
	check(err)
	fmt.Println(encoder.Names())
	fmt.Println(stores[1], "sold", rows.Get("sold"))
	// Output:
	// [weather=rain weather=sun temperature]
	// south sold [18 27]
}
