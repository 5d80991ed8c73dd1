package lasso

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/compiler/kernel"
	"github.com/csbo/csbo/internal/numeric"
)

// violator is a zero of y along which g falls at the rate excess.
type violator struct {
	index  int
	excess float64
}

// pass sets the slopes, as if each y were below its kink.
func (s *Solver) pass() {
	s.Passes++
	copy(s.slopes, s.gradient)
	ofU := s.gradient[s.n:]
	width := len(s.Design) / len(ofU)
	slopes, isa := s.slopes[s.First:][:width], kernel.Best()
	for r, g := range ofU {
		isa.AddScaled(slopes, slopes, g, s.Design[r*width:][:width])
	}
}

// excess is the rate at which g falls as an element leaves 0, on the better side.
func (s *Solver) excess(j int) float64 { return max(s.slopes[j], -s.slopes[j]-s.jump[j]) }

// price makes candidates of the zeros along which g falls fastest. It returns the rate below which others may be better.
func (s *Solver) price() (least float64) {
	s.pass()
	least = roundingShare * max(floats.Norm(s.slopes, math.Inf(1)), floats.Norm(s.gradient[:s.n], math.Inf(1)))
	for _, e := range s.support {
		s.slopes[e.index] = 0
	}
	s.worst, s.candidates = s.worst[:0], s.candidates[:0]
	for j := range s.slopes {
		if excess := s.excess(j); excess > least {
			s.worst = append(s.worst, violator{j, excess})
		}
	}
	if len(s.worst) > workingSet {
		slices.SortFunc(s.worst, func(a, b violator) int { return cmp.Compare(b.excess, a.excess) })
		s.worst, least = s.worst[:workingSet], s.worst[workingSet].excess/2
	}
	for _, v := range s.worst {
		s.addCandidate(v.index, -math.Copysign(1, s.slopes[v.index]))
	}
	return least
}

// enterCandidates brings in the steepest of them, again and again.
func (s *Solver) enterCandidates(least float64) error {
	for first := true; ; first = false {
		best, steepest := -1, least
		if first { // Rounding must not leave a pass with nothing done.
			steepest = math.Inf(-1)
		}
		for k, e := range s.candidates {
			if rate := -e.sign * s.slope(e); rate > steepest {
				best, steepest = k, rate
			}
		}
		if best < 0 {
			return nil
		}
		if err := s.enter(&s.candidates[best]); err != nil {
			return err
		}
		s.candidates = removed(s.candidates, best)
	}
}

// enter moves an element off its kink, and the support so that its own slopes stay 0. With no
// curvature left that way, the move goes on until another element leaves.
func (s *Solver) enter(e *element) error {
	for len(s.support) < s.MostSupport {
		left, own := s.project(*e)
		length := math.Inf(1)
		if left > dependent*own {
			length = max(-e.sign*s.slope(*e), 0) / left
		}
		clear(s.move)
		weights := s.bent[:len(s.short)]
		copy(weights, s.short)
		s.factor.backward(weights)
		s.combine(s.move, func(k int) float64 { return -e.sign * weights[k] })
		s.move[e.index] = e.sign
		numeric.AddScaled(s.move[s.n:], e.sign, e.column)
		if blocked, err := s.advance(length); err != nil {
			return err
		} else if !blocked {
			s.add(e, left)
			return nil
		}
	}
	return ErrUnsuited
}
