// Package draw takes contexts and samples from a source, on reproducible
// random streams, and checks what the source gives.
package draw

import "math/rand/v2"

// Purpose keeps the random streams of one seed apart.
type Purpose uint64

// The purposes. Their values fix every seeded result, so add new ones at the end.
const (
	ForUpperStart Purpose = iota
	ForLowerStart
	ForLevel
	ForContext
	ForYardstick
	ForChecks
	ForFingerprint
	ForCurvature
)

// Stream is a generator that can be moved to any (seed, purpose, iteration, index) without allocating.
type Stream struct {
	*rand.Rand
	state pcg
	_     [104]byte // keeps other workers' writes off this cache line
}

// Seek moves to the start of a stream.
func (s *Stream) Seek(seed uint64, purpose Purpose, iteration, index int) {
	if s.Rand == nil {
		s.Rand = rand.New(&s.state)
	}
	high := mix(mix(mix(seed)+uint64(purpose)) + uint64(iteration))
	s.state = pcg{mix(high + uint64(index)), mix(^high - uint64(index))}
}

// NewStream returns a generator at the start of a stream.
func NewStream(seed uint64, purpose Purpose, iteration, index int) *rand.Rand {
	s := new(Stream)
	s.Seek(seed, purpose, iteration, index)
	return s.Rand
}

// mix is the SplitMix64 step: nearby inputs give unrelated outputs.
func mix(v uint64) uint64 {
	v += 0x9e3779b97f4a7c15
	v = (v ^ v>>30) * 0xbf58476d1ce4e5b9
	v = (v ^ v>>27) * 0x94d049bb133111eb
	return v ^ v>>31
}
