package datasets_test

import (
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"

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

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// From a file to a source with one context for each store, whose rows are split
// between g and f.
func ExampleLoadCSV() {
	frame, err := datasets.LoadCSV("testdata/shop.csv", datasets.CSVOptions{})
	check(err)
	stores, err := frame.GroupBy("store")
	check(err)
	train, validation, err := stores.Split(datasets.SplitOptions{Last: true})
	check(err)
	inputs, err := frame.Drop("date", "store", "sold")
	check(err)
	encoder, err := datasets.FitEncoder(inputs, datasets.EncoderOptions{Rows: train.Rows()})
	check(err)
	features, err := encoder.Encode(frame, "features")
	check(err)
	sold, err := frame.Numbers("sold")
	check(err)
	columns := model.Values{features, datasets.Vector("sold", sold)}
	table, err := datasets.NewTable(datasets.TableSpec{Parts: []datasets.Part{
		{Columns: columns, Groups: train},
		{Columns: columns, Groups: validation, Prefix: "val_"},
	}})
	check(err)

	_, rows, err := table.Context(0)
	check(err)
	fmt.Println(encoder.Names())
	fmt.Println(stores[0].Name, "sold", rows.Get("sold"), "and then", rows.Get("val_sold"))
	// Output:
	// [weather=rain weather=sun temperature]
	// north sold [31 22] and then [35]
}

// A saved encoder treats new rows as it did the training rows.
func ExampleLoadEncoder() {
	folder, err := os.MkdirTemp("", "run")
	check(err)
	defer os.RemoveAll(folder)
	frame, err := datasets.ReadCSV(strings.NewReader("weather,wind\nsun,1\nrain,3\n"), datasets.CSVOptions{})
	check(err)
	fitted, err := datasets.FitEncoder(frame, datasets.EncoderOptions{})
	check(err)
	check(fitted.Save(filepath.Join(folder, "encoder.json")))

	encoder, err := datasets.LoadEncoder(filepath.Join(folder, "encoder.json"))
	check(err)
	tomorrow, err := datasets.ReadCSV(strings.NewReader("Wind;Weather\n2,5;Rain\n"), datasets.CSVOptions{})
	check(err)
	features, err := encoder.Encode(tomorrow, "features")
	check(err)
	fmt.Println(encoder.Names(), features.Data)
	// Output: [weather=rain weather=sun wind] [1 -1 0.5]
}

// Each row's context is the rows whose instrument is nearest to its own.
func ExampleNeighbours() {
	instrument := datasets.Vector("instrument", []float64{0.1, 0.9, 0.2, 1.0, 0.4})
	price := datasets.Vector("price", []float64{11, 19, 12, 20, 14})
	near, err := datasets.Neighbours(instrument, 2)
	check(err)
	table, err := datasets.NewTable(datasets.TableSpec{
		Xi:    model.Values{instrument},
		Parts: []datasets.Part{{Columns: model.Values{price}, Groups: near}},
	})
	check(err)
	xi, eta, err := table.Context(4)
	check(err)
	fmt.Println(xi.Get("instrument"), eta.Get("price"), table.OneRowContexts())
	// Output: [0.4] [12 14] 0
}

func ExampleNewEpisodes() {
	features := model.Tensor{Name: "features", Shape: tensor.Shape{9, 4}, Data: make([]float64, 36)}
	episodes, err := datasets.NewEpisodes(datasets.EpisodeSpec{
		Columns: model.Values{features},
		Classes: datasets.GroupBy([]int{0, 0, 0, 1, 1, 1, 2, 2, 2}),
		Ways:    2, Shots: 1, Queries: 2,
	})
	check(err)
	fmt.Println(episodes.Schema().Eta)
	// Output: [{features (2, 4)} {labels (2)} {val_features (4, 4)} {val_labels (4)}]
}

// An episode is rows of one store, and the encoder keeps the scale of the target.
func ExampleNewRegressionEpisodes() {
	frame, err := datasets.LoadCSV("testdata/shop.csv", datasets.CSVOptions{})
	check(err)
	stores, err := frame.GroupBy("store")
	check(err)
	inputs, err := frame.Drop("date", "store")
	check(err)
	encoder, err := datasets.FitEncoder(inputs, datasets.EncoderOptions{Target: "sold"})
	check(err)
	features, err := encoder.Encode(frame, "features")
	check(err)
	sold, err := encoder.EncodeTarget(frame, "sold")
	check(err)
	episodes, err := datasets.NewRegressionEpisodes(datasets.RegressionEpisodeSpec{Columns: model.Values{features, sold}, Tasks: stores})
	check(err)
	mean, err := encoder.DecodeTarget([]float64{0})
	check(err)
	fmt.Println(episodes.Schema().Eta, mean)
	// Output: [{features (1, 3)} {sold (1)} {val_features (1, 3)} {val_sold (1)}] [26.6]
}

// Each fold is a context: g fits on its kept rows, and f judges on the others.
func ExampleGroups_Folds() {
	train, validation, err := datasets.OneGroup(7).Folds(3)
	check(err)
	for i, fold := range train {
		fmt.Println(fold.Name, fold.Rows, validation[i].Rows)
	}
	columns := model.Values{datasets.Vector("sold", []float64{3, 1, 4, 1, 5, 9, 2})}
	_, err = datasets.NewTable(datasets.TableSpec{Parts: []datasets.Part{
		{Columns: columns, Groups: train}, {Columns: columns, Groups: validation, Prefix: "val_"},
	}})
	check(err)
	// Output:
	// all/1 [1 2 4 5] [0 3 6]
	// all/2 [0 2 3 5 6] [1 4]
	// all/3 [0 1 3 4 6] [2 5]
}

func ExampleSparse() {
	words, err := datasets.Sparse("words", []int{0, 0, 2}, []int{7, 90_000, 7}, []float64{1, 3, 2}, 3, 100_000)
	check(err)
	table, err := datasets.NewTable(datasets.TableSpec{Parts: []datasets.Part{{Columns: model.Values{words}, Batch: 2}}})
	check(err)
	fmt.Println(table.Schema().Eta)
	fmt.Println(words.Sparse.Row(0))
	// Output:
	// [{words (2, 100000)}(sparse)]
	// [7 90000] [1 3]
}
