package draw

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/csbo/csbo/internal/layout"
	"github.com/csbo/csbo/internal/protect"
	"github.com/csbo/csbo/model"
)

// Open returns a source's schema, and the source itself with nil replaced by one with no data.
func Open(source model.Source) (model.Source, model.Schema, error) {
	if source == nil {
		source = noData{}
	}
	var schema model.Schema
	if err := protect.Call(func() error { schema = source.Schema(); return nil }); err != nil {
		return nil, schema, fmt.Errorf("the source failed to give its schema: %w", err)
	}
	return source, schema, nil
}

type noData struct{}

func (noData) Schema() model.Schema                                        { return model.Schema{} }
func (noData) DrawContext(*rand.Rand, model.Values) (model.Sampler, error) { return noData{}, nil }
func (noData) DrawSample(*rand.Rand, model.Values) error                   { return nil }
func (noData) Weights() []float64                                          { return []float64{1} }
func (noData) Context(int) (xi, eta model.Values, err error)               { return nil, nil, nil }

// HasSeveralContexts reports whether a source lists several contexts, or draws several ξ.
func HasSeveralContexts(source model.Source, s layout.Signature) (several bool, err error) {
	if finite, ok := source.(model.Finite); ok {
		err = protect.Call(func() error { several = len(finite.Weights()) > 1; return nil })
		return several, err
	}
	const draws = 16
	xi := s.Xi.New()
	var first []float64
	drawer := NewDrawer(source, s, s.Xi.View(xi), nil)
	for i := 0; i < draws && err == nil && !several; i++ {
		drawer.Seek(0, ForChecks, 0, i)
		if err = drawer.DrawContext(); i == 0 {
			first = slices.Clone(xi)
		}
		several = !slices.Equal(xi, first)
	}
	return several, err
}
