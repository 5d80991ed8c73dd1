package datasets

import (
	"errors"
	"math/rand/v2"

	"github.com/csbo/csbo/model"
)

// FromFunc makes a source of a simulator. The function draws one context: it
// sets every element of xi, and returns the sampler of that context. It is
// called from several goroutines at once, must take all of its randomness from
// the generators passed in, and must copy what its sampler needs of xi.
func FromFunc(schema model.Schema, drawContext func(rng *rand.Rand, xi model.Values) (model.Sampler, error)) model.Source {
	return &funcSource{schema: cloneSchema(schema), draw: drawContext}
}

// FromSampler makes a source for a problem with no context. The function sets
// every element of eta, and is called from several goroutines at once.
func FromSampler(eta []model.Field, drawSample model.SamplerFunc) model.Source {
	if drawSample == nil {
		return FromFunc(model.Schema{Eta: eta}, nil)
	}
	return FromFunc(model.Schema{Eta: eta}, func(*rand.Rand, model.Values) (model.Sampler, error) {
		return drawSample, nil
	})
}

type funcSource struct {
	schema model.Schema
	draw   func(*rand.Rand, model.Values) (model.Sampler, error)
}

var noSamples = model.SamplerFunc(func(*rand.Rand, model.Values) error { return nil })

func (s *funcSource) Schema() model.Schema { return cloneSchema(s.schema) }

func (s *funcSource) DrawContext(rng *rand.Rand, xi model.Values) (model.Sampler, error) {
	if s.draw == nil {
		return nil, errors.New("datasets: the source's function is nil: pass one that draws")
	}
	sampler, err := s.draw(rng, xi)
	if err != nil || sampler != nil {
		return sampler, err
	}
	if len(s.schema.Eta) > 0 {
		return nil, errors.New("datasets: the source's function returned a nil sampler: return a model.SamplerFunc that sets η")
	}
	return noSamples, nil
}
