package lower

import (
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/draw"
	"github.com/csbo/csbo/internal/layout"
	"github.com/csbo/csbo/internal/protect"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/solvers/internal/outer"
)

// Dataset is a fixed set of contexts.
type Dataset struct {
	// Weights sum to 1.
	Weights []float64
	Context func(i int) (xi model.Values, samples []model.Values, err error)
	Sampled bool
}

// NewDataset is all of a finite source, or else a number of contexts and of samples.
func NewDataset(source model.Source, s layout.Signature, contexts, samples int, seed uint64) (Dataset, error) {
	if finite, ok := source.(model.Finite); ok {
		return wholeDataset(finite)
	}
	if len(s.Eta.Fields) == 0 {
		samples = 1
	}
	// Each score draws the same numbers again, which keeps none of them in memory.
	context := func(i int) (model.Values, []model.Values, error) {
		xi, eta := s.Xi.View(s.Xi.New()), s.Eta.View(s.Eta.New())
		drawer := draw.NewDrawer(source, s, xi, eta)
		drawer.Seek(seed, draw.ForYardstick, 0, i)
		err := drawer.Probe()
		all := []model.Values{eta.Clone()}
		for err == nil && len(all) < samples {
			err = drawer.DrawSample()
			all = append(all, eta.Clone())
		}
		return xi, all, err
	}
	return Dataset{slices.Repeat([]float64{1 / float64(contexts)}, contexts), context, true}, nil
}

func wholeDataset(source model.Finite) (Dataset, error) {
	var weights []float64
	if err := protect.Call(func() error { weights = slices.Clone(source.Weights()); return nil }); err != nil {
		return Dataset{}, fmt.Errorf("the source failed to give its weights: %w", err)
	}
	total := floats.Sum(weights)
	if !outer.Positive(total) || slices.Min(weights) < 0 {
		return Dataset{}, fmt.Errorf("the source's %d weights must be finite, not negative and not all 0", len(weights))
	}
	floats.Scale(1/total, weights)
	return Dataset{Weights: weights, Context: func(i int) (xi model.Values, samples []model.Values, err error) {
		samples = make([]model.Values, 1)
		err = protect.Call(func() (err error) {
			xi, samples[0], err = source.Context(i)
			return err
		})
		if err != nil {
			return nil, nil, fmt.Errorf("the source failed: %w", err)
		}
		return xi, samples, nil
	}}, nil
}
