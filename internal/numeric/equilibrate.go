package numeric

import (
	"math"
	"slices"
)

// Probes is the number of random directions that give each element's scale to within a factor of about 4.
const Probes = 4

// Equilibration finds a diagonal D for which the rows of D^-½·H·D^-½ have about equal lengths
// (Ruiz, 2001). It estimates those from products with random signs (Bradley and Murray, 2011).
type Equilibration struct {
	// Squares adds up the squared elements of the scaled products.
	Squares        []float64
	probe, product []float64
}

// NewEquilibration allocates for vectors of n elements.
func NewEquilibration(n int) *Equilibration {
	all := make([]float64, 3*n)
	return &Equilibration{all[:n], all[n : 2*n], all[2*n:]}
}

// Probe adds the product with a numbered vector of signs to the Squares.
func (e *Equilibration) Probe(s System, diagonal []float64, number int) error {
	for i, d := range diagonal {
		e.probe[i] = Sign(number, i) / math.Sqrt(d)
	}
	if err := s.Multiply(e.product, e.probe); err != nil {
		return err
	}
	for i, p := range e.product {
		if scaled := p * e.probe[i]; Finite(scaled * scaled) {
			e.Squares[i] += scaled * scaled
		}
	}
	return nil
}

// Refine improves a positive diagonal. It reports false if every product was 0.
func (e *Equilibration) Refine(s System, diagonal []float64) (seen bool, err error) {
	// An element keeps its place among the others unless it is out by more than the probes' noise.
	const passes, noise = 8, 8
	for pass, again := 0, true; pass < passes && again; pass++ {
		clear(e.Squares)
		for k := range Probes {
			if err := e.Probe(s, diagonal, pass*Probes+k); err != nil {
				return false, err
			}
		}
		lengths, nonZero := e.Squares, e.probe[:0]
		for i, square := range lengths {
			if lengths[i] = math.Sqrt(square / Probes); lengths[i] > 0 {
				nonZero = append(nonZero, lengths[i])
			}
		}
		if len(nonZero) == 0 {
			return seen, nil
		}
		median := Median(nonZero)
		seen, again = true, false
		for i, length := range lengths {
			if length == 0 || length < noise*median && length*noise > median {
				length = median
			}
			again = again || length > noise*noise*median || length*noise*noise < median
			diagonal[i] *= length
		}
	}
	return seen, nil
}

// Median is the lower median of up to 64 evenly spaced values, whose order it changes.
func Median(values []float64) float64 {
	const most = 64
	if n := len(values); n > most {
		for i := range most {
			values[i] = values[i*n/most]
		}
		values = values[:most]
	}
	slices.Sort(values)
	return values[(len(values)-1)/2]
}
