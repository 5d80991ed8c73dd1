package model

import (
	"math/rand/v2"

	"gorgonia.org/tensor"
)

// Field declares one tensor of ξ or η.
type Field struct {
	Name string
	// Shape is empty for a scalar. If a sample has rows, axis 0 counts them.
	Shape tensor.Shape
	// Sparse, if set, holds every row that the tensor may have, and a draw sets their numbers.
	Sparse *Sparse `json:",omitempty"`
}

// Schema lists the tensors that a source draws.
type Schema struct {
	Xi, Eta []Field
}

// Source draws contexts. It is called from several goroutines at once, and
// must take all of its randomness from the generator passed in.
//
// Wherever the library takes a Source, nil stands for a problem with no data.
type Source interface {
	// Schema gives the names and shapes of ξ and η. It never changes.
	Schema() Schema
	// DrawContext draws one context and sets every element of xi, which is in
	// the schema's order and belongs to the caller.
	DrawContext(rng *rand.Rand, xi Values) (Sampler, error)
}

// Sampler draws the samples of one context.
type Sampler interface {
	// DrawSample sets every element of eta, which is in the schema's order and
	// belongs to the caller. It is called once for each inner step, so it
	// should not allocate.
	DrawSample(rng *rand.Rand, eta Values) error
}

// SamplerFunc makes a [Sampler] of a function.
type SamplerFunc func(rng *rand.Rand, eta Values) error

// DrawSample calls f.
func (f SamplerFunc) DrawSample(rng *rand.Rand, eta Values) error { return f(rng, eta) }

// Finite is a source that can list its contexts and all of their rows, so that
// F can be computed exactly instead of being estimated.
type Finite interface {
	Source
	// Weights gives the relative probability of each context.
	Weights() []float64
	// Context returns ξ and all the rows of η for context i. The shapes are the
	// schema's, but for axis 0 of η. The caller does not modify them.
	Context(i int) (xi, eta Values, err error)
}
