package main

import (
	"math"
	"math/rand/v2"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/internal/testcases"
	"github.com/csbo/csbo/losses"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/ops"
)

// task is a model with its data and the scale β₀ of its inner steps.
type task struct {
	problem model.Problem
	source  model.Source
	beta0   float64
}

// classification has 4,500 training and 500 validation rows of about unit length, in ten classes.
func classification(features, batch int) (model.Source, error) {
	rng := rand.New(rand.NewPCG(0, 0))
	part := func(prefix string, rows int) datasets.Part {
		labels := model.NewValues(model.Field{Name: prefix + "labels", Shape: tensor.Shape{rows, 10}})[0]
		for i := range rows {
			labels.Data[10*i+rng.IntN(10)] = 1
		}
		inputs := testcases.Draw(rng, prefix+"features", 1/math.Sqrt(float64(features)), rows, features)
		return datasets.Part{Columns: model.Values{inputs, labels}, Batch: batch}
	}
	training := part("", 4500)
	training.RowID = "row"
	return datasets.NewTable(datasets.TableSpec{Parts: []datasets.Part{training, part("val_", 500)}})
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

// tanhNetwork is meta-learning with a 64-48-24-10 tanh network as the lower variable.
func tanhNetwork() (task, error) {
	network := model.MLP{Sizes: []int{64, 48, 24, 10}, Hidden: ops.Tanh}
	problem := model.Problem{
		X: network.Vars(),
		F: func(_, y, eta, _ model.Inputs) *gorgonia.Node {
			return losses.CrossEntropy(network.Apply(y, eta.Get("val_features")), eta.Get("val_labels"))
		},
		G: func(x, y, eta, _ model.Inputs) *gorgonia.Node {
			g := losses.CrossEntropy(network.Apply(y, eta.Get("features")), eta.Get("labels"))
			for _, v := range network.Vars() {
				g = ops.Add(g, ops.Scale(2, losses.Proximal(y.Get(v.Name), x.Get(v.Name))))
			}
			return g
		},
	}
	for _, v := range problem.X {
		problem.Y = append(problem.Y, model.Var{Name: v.Name, Init: model.FromX(v.Name)})
	}
	source, err := classification(64, 8)
	return task{problem, source, 0.25}, err
}

// rowWeights is data hyper-cleaning: x has a weight for each training row.
func rowWeights() (task, error) {
	problem := testcases.Meta(196, 10)
	problem.X = []model.Var{{Name: "weights", Shape: tensor.Shape{4500}, Init: model.Normal(0, 1)}}
	problem.Y = []model.Var{{Name: "w", Shape: tensor.Shape{196, 10}}}
	problem.G = func(x, y, eta, _ model.Inputs) *gorgonia.Node {
		weights := losses.Weights(ops.Sigmoid(ops.Gather(x.Get("weights"), eta.Get("row"))))
		fit := losses.CrossEntropy(ops.MatMul(eta.Get("features"), y.Get("w")), eta.Get("labels"), weights)
		return ops.Add(fit, ops.Scale(0.1, losses.L2(y.Get("w"))))
	}
	source, err := classification(196, 16)
	return task{problem, source, 0.5}, err
}
