package solvers

import (
	"cmp"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/engine"
	"github.com/csbo/csbo/model"
)

// dataset is the fixed data that a yardstick scores on.
type dataset struct {
	// weights sum to 1.
	weights []float64
	context func(i int) (xi model.Values, samples []model.Values, err error)
	sampled bool
}

func newDataset(source model.Source, s engine.Signature, settings YardstickSettings) (dataset, error) {
	if finite, ok := source.(model.Finite); ok {
		return wholeDataset(finite)
	}
	const defaultCount = 128
	contexts, samples := cmp.Or(settings.Contexts, defaultCount), cmp.Or(settings.Samples, defaultCount)
	if len(s.Eta.Fields) == 0 {
		samples = 1
	}
	// Each score draws the same numbers again, which keeps none of them in memory.
	context := func(i int) (model.Values, []model.Values, error) {
		xi, eta := s.Xi.View(s.Xi.New()), s.Eta.View(s.Eta.New())
		drawer := engine.NewDrawer(source, s, xi, eta)
		drawer.Seek(settings.Seed, engine.ForYardstick, 0, i)
		err := drawer.Probe()
		all := []model.Values{eta.Clone()}
		for err == nil && len(all) < samples {
			err = drawer.DrawSample()
			all = append(all, eta.Clone())
		}
		return xi, all, err
	}
	return dataset{slices.Repeat([]float64{1 / float64(contexts)}, contexts), context, true}, nil
}

func wholeDataset(source model.Finite) (dataset, error) {
	var weights []float64
	if err := engine.Protect(func() error { weights = slices.Clone(source.Weights()); return nil }); err != nil {
		return dataset{}, fmt.Errorf("the source failed to give its weights: %w", err)
	}
	total := floats.Sum(weights)
	if !positive(total) || slices.Min(weights) < 0 {
		return dataset{}, fmt.Errorf("the source's %d weights must be finite, not negative and not all 0", len(weights))
	}
	floats.Scale(1/total, weights)
	return dataset{weights: weights, context: func(i int) (xi model.Values, samples []model.Values, err error) {
		samples = make([]model.Values, 1)
		err = engine.Protect(func() (err error) {
			xi, samples[0], err = source.Context(i)
			return err
		})
		if err != nil {
			return nil, nil, fmt.Errorf("the source failed: %w", err)
		}
		return xi, samples, nil
	}}, nil
}
