package datasets

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"

	"gorgonia.org/tensor"

	"github.com/csbo/csbo/internal/memory"
	"github.com/csbo/csbo/model"
)

// WDROOptions sets the sizes of [GenerateWDRO]. The zero value is the paper's.
type WDROOptions struct {
	// Seed chooses the true network, the contexts and the noise.
	Seed uint64
	// Features is the length of a context. Zero means 100.
	Features int
	// Contexts is the number of training contexts. Zero means 50.
	Contexts int
	// Demands is the number of training demands in each context. Zero means 100.
	Demands int
	// TestPoints is the number of demands in each test set. Zero means 20,000.
	TestPoints int
	// Batch is the number of demands in one sample. Zero means 1.
	Batch int
}

// WDRO is the data of the paper's experiment on Wasserstein distributionally
// robust optimisation with side information. In each table ξ is "context", of
// shape (Features), and η is "demand", of shape (Batch).
type WDRO struct {
	// Train is the nominal distribution.
	Train *Table
	// Test has fresh demands, spread evenly over the contexts of Train.
	Test *Table
	// TestNewContexts has contexts that Train lacks, with as many demands in
	// each as Train has: 200 contexts by default.
	TestNewContexts *Table
}

// GenerateWDRO draws the data of the paper's appendix B.10. A context is
// uniform on the unit cube. Its demand is standard normal noise plus the output
// of a random network, with ReLU layers of 64 and 32 units and an output of
// 10·sigmoid. With a holding cost of 1 and a shortage cost of 5, no policy has
// an expected newsvendor cost below 1.499.
//
// The paper gives no scale for that network. Here its weights are uniform on ±√(6/fan-in) and its biases are zero,
// so that the sigmoid does not saturate.
func GenerateWDRO(options WDROOptions) (*WDRO, error) {
	o, err := options.withDefaults()
	if err != nil {
		return nil, err
	}
	// With a stream for each draw, changing one size leaves the rest as it was.
	stream := func(n uint64) *rand.Rand { return rand.New(rand.NewPCG(o.Seed, n)) }
	truth := newDemandNetwork(stream(0), o.Features)
	known := uniformContexts(stream(1), o.Contexts, o.Features)
	unseen := uniformContexts(stream(2), max(o.TestPoints/o.Demands, 1), o.Features)

	var data WDRO
	if data.Train, err = truth.table(stream(3), known, o.Contexts*o.Demands, o.Batch); err != nil {
		return nil, err
	}
	if data.Test, err = truth.table(stream(4), known, o.TestPoints, o.Batch); err != nil {
		return nil, err
	}
	if data.TestNewContexts, err = truth.table(stream(5), unseen, o.TestPoints, o.Batch); err != nil {
		return nil, err
	}
	return &data, nil
}

func (o WDROOptions) withDefaults() (WDROOptions, error) {
	if min(o.Features, o.Contexts, o.Demands, o.TestPoints, o.Batch) < 0 {
		return o, fmt.Errorf("datasets: a size in %+v is negative: use a positive one, or 0 for the paper's", o)
	}
	o.Features = cmp.Or(o.Features, 100)
	o.Contexts = cmp.Or(o.Contexts, 50)
	o.Demands = cmp.Or(o.Demands, 100)
	o.TestPoints = cmp.Or(o.TestPoints, 20000)
	if o.TestPoints < o.Contexts {
		return o, fmt.Errorf("datasets: TestPoints is %d: it must be at least Contexts, which is %d", o.TestPoints, o.Contexts)
	}
	// A row has a demand and a context's number, and a table copies and indexes them.
	const rowNumbers, firstLayer = 6, 64
	rows, vectors := float64(o.Contexts)*float64(o.Demands)+2*float64(o.TestPoints), 3*float64(o.Contexts)+2*float64(o.TestPoints/o.Demands)+firstLayer
	return o, memory.Check(memory.Number*(rowNumbers*rows+vectors*float64(o.Features)), func() (string, string) {
		return fmt.Sprintf("GenerateWDRO with %+v", o), "use smaller sizes"
	})
}

func uniformContexts(rng *rand.Rand, contexts, features int) model.Tensor {
	t := model.NewValues(model.Field{Name: "context", Shape: tensor.Shape{contexts, features}})[0]
	for i := range t.Data {
		t.Data[i] = rng.Float64()
	}
	return t
}

// demandNetwork holds the weights of each unit of each layer. It has no biases.
type demandNetwork [][][]float64

func newDemandNetwork(rng *rand.Rand, inputs int) demandNetwork {
	var network demandNetwork
	for _, units := range []int{64, 32, 1} {
		// The paper gives no scale. Unscaled weights saturate the sigmoid.
		bound := math.Sqrt(6 / float64(inputs))
		layer := make([][]float64, units)
		for unit := range layer {
			for range inputs {
				layer[unit] = append(layer[unit], bound*(2*rng.Float64()-1))
			}
		}
		network, inputs = append(network, layer), units
	}
	return network
}

func (n demandNetwork) meanDemand(context []float64) float64 {
	in := context
	for depth, layer := range n {
		out := make([]float64, len(layer))
		for unit, weights := range layer {
			for i, w := range weights {
				out[unit] += w * in[i]
			}
			if depth < len(n)-1 {
				out[unit] = max(out[unit], 0)
			}
		}
		in = out
	}
	return 10 / (1 + math.Exp(-in[0]))
}

// table draws demands, spread evenly over the contexts.
func (n demandNetwork) table(rng *rand.Rand, contexts model.Tensor, rows, batch int) (*Table, error) {
	demands, ids := make([]float64, 0, rows), make([]int, 0, rows)
	count := contexts.Shape[0]
	for id := range count {
		mean := n.meanDemand(columnOf(contexts).Row(id))
		for range (rows - len(demands)) / (count - id) {
			demands, ids = append(demands, mean+rng.NormFloat64()), append(ids, id)
		}
	}
	return NewTable(TableSpec{
		Xi: model.Values{contexts},
		Parts: []Part{{
			Columns:  model.Values{{Name: "demand", Shape: tensor.Shape{rows}, Data: demands}},
			Contexts: ids,
			Batch:    batch,
		}},
	})
}
