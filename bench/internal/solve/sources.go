package solve

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/model"
)

// batch is the number of rows in a sample, for g and again for f.
const batch = 16

// arrays are those that solve_data.py describes, by name.
type arrays map[string]model.Tensor

func table(data arrays) (model.Source, error) {
	var parts []datasets.Part
	for _, prefix := range []string{"g_", "f_"} {
		a, b, part := data[prefix+"a"], data[prefix+"b"], datasets.Part{Batch: batch}
		for row := range b.Data {
			part.Contexts = append(part.Contexts, row/b.Shape[1])
		}
		a.Shape, b.Shape = []int{len(b.Data), a.Shape[2]}, []int{len(b.Data)}
		part.Columns = model.Values{a, b}
		parts = append(parts, part)
	}
	return datasets.NewTable(datasets.TableSpec{Parts: parts})
}

// episodes puts each episode wholly in ξ, as a user would who knows that it is small.
func episodes(data arrays) (model.Source, error) {
	return datasets.NewTable(datasets.TableSpec{Xi: model.Values{data["g_a"], data["g_b"], data["f_a"], data["f_b"]}})
}

// simulator draws as simulate in solve_data.py does: f sees weights v, and g sees v + e.
func simulator(data arrays) (model.Source, error) {
	const correlation, noise = 0.9, 0.3
	sv, se := data["sv"].Data, data["se"].Data
	d := len(sv)
	fill := func(rng *rand.Rand, weights, a, b []float64) {
		for i := range b {
			row := a[i*d:][:d]
			row[0] = rng.NormFloat64()
			for j := 1; j < d; j++ {
				row[j] = correlation*row[j-1] + math.Sqrt(1-correlation*correlation)*rng.NormFloat64()
			}
			b[i] = floats.Dot(row, weights) + noise*rng.NormFloat64()
		}
	}
	inputs, outputs := []int{batch, d}, []int{batch}
	schema := model.Schema{Eta: []model.Field{
		{Name: "g_a", Shape: inputs}, {Name: "g_b", Shape: outputs}, {Name: "f_a", Shape: inputs}, {Name: "f_b", Shape: outputs},
	}}
	return datasets.FromFunc(schema, func(rng *rand.Rand, _ model.Values) (model.Sampler, error) {
		ofG, ofF := make([]float64, d), make([]float64, d)
		for j := range d {
			ofF[j] = sv[j] * rng.NormFloat64()
			ofG[j] = ofF[j] + se[j]*rng.NormFloat64()
		}
		return model.SamplerFunc(func(rng *rand.Rand, eta model.Values) error {
			fill(rng, ofG, eta.Get("g_a"), eta.Get("g_b"))
			fill(rng, ofF, eta.Get("f_a"), eta.Get("f_b"))
			return nil
		}), nil
	}), nil
}
