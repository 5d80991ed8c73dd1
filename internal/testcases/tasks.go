package testcases

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/losses"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/ops"
)

// Draw returns a tensor of normal numbers.
func Draw(rng *rand.Rand, name string, deviation float64, shape ...int) model.Tensor {
	t := model.NewValues(model.Field{Name: name, Shape: shape})[0]
	for i := range t.Data {
		t.Data[i] = deviation * rng.NormFloat64()
	}
	return t
}

// OverlappingClasses is meta-learning from x = 0 on five tasks whose classes
// overlap, so that F has a finite minimiser. Every row has the given length.
func OverlappingClasses(features, classes int, length float64) (model.Problem, model.Source, error) {
	const tasks = 5
	rng := rand.New(rand.NewPCG(5, 5))
	deviation := 1.5 / math.Sqrt(float64(features))
	shared, own := Draw(rng, "", deviation, classes, features), Draw(rng, "", deviation/2, tasks, classes, features)
	part := func(prefix string, rows int) datasets.Part {
		inputs, labels, contexts := Draw(rng, "features", 1, rows, features), make([]int, rows), make([]int, rows)
		for i := range rows {
			row := inputs.Data[i*features:][:features]
			labels[i], contexts[i] = rng.IntN(classes), i%tasks
			floats.Add(row, shared.Data[labels[i]*features:][:features])
			floats.Add(row, own.Data[(contexts[i]*classes+labels[i])*features:][:features])
			floats.Scale(length/floats.Norm(row, 2), row)
		}
		return datasets.Part{Columns: model.Values{inputs, datasets.Vector("labels", labels)}, Contexts: contexts, Prefix: prefix}
	}
	source, err := datasets.NewTable(datasets.TableSpec{Parts: []datasets.Part{part("", 1000), part("val_", 40*features)}})
	problem := Meta(features, classes)
	problem.X[0].Init = nil
	return problem, source, err
}

// Quadratic has no data: g = ½yᵀAy − yᵀBx and f = ½‖y − target‖², where A's
// curvature runs from 1 to condition, and the answer is about scale from x = 0.
func Quadratic(seed uint64, size int, condition, scale float64) model.Problem {
	rng := rand.New(rand.NewPCG(seed, 6))
	curvature, target := floats.LogSpan(make([]float64, size), 1, condition), Draw(rng, "", scale, size)
	mixing := Draw(rng, "", 0.5/math.Sqrt(float64(size)), size, size)
	for i, c := range curvature {
		mixing.Data[i*size+i]++
		floats.Scale(math.Sqrt(c), mixing.Data[i*size:][:size])
	}
	return model.Problem{
		X: []model.Var{{Name: "x", Shape: tensor.Shape{size}}},
		Y: []model.Var{{Name: "y", Shape: tensor.Shape{size}}},
		F: func(_, y, _, _ model.Inputs) *gorgonia.Node {
			return losses.Proximal(y.Get("y"), ops.Constant(target.Data, size))
		},
		G: func(x, y, _, _ model.Inputs) *gorgonia.Node {
			pull := ops.Dot(y.Get("y"), ops.MatMul(ops.Constant(mixing.Data, size, size), x.Get("x")))
			return ops.Sub(losses.L2(y.Get("y"), losses.Weights(ops.Constant(curvature, size))), pull)
		},
	}
}
