package auto

import (
	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/solvers/internal/lower"
)

// The hypergradient u of a context that m samples stand for is off by about b/m. With u₁ and u₂ from the two
// halves of those samples, d = u − ½(u₁ + u₂) is about −b/m, so u + d is off by only about 1/m² (Quenouille, 1956).

// firstSamples gives g about three rows for each element of y, if half of η is g's and a row has a number for each.
// Fewer numbers than fewestNumbers would save no time.
func firstSamples(m *program.Model) int {
	const fewest, fewestNumbers = 64, 512
	n := m.Y.Size
	samples := max(min(ceilDiv(6*n*n, m.Eta.Size), 6*n), min(fewest, ceilDiv(fewestNumbers, m.Eta.Size)))
	return 2 * ceilDiv(samples, 2)
}

// weigh has the lane's g and f be the means over samples first to end − 1.
func weigh(l *lower.Lane, first, end int) {
	weights := l.Eta[len(l.Eta)-1].Data
	clear(weights)
	for j := first; j < end; j++ {
		weights[j] = 1 / float64(end-first)
	}
}

// correct finds d for the loaded contexts, and adds it to their gradients.
func (w *worker) correct(count int) error {
	const halfReduction = 3e-2 // of the way from the solution on all the samples
	size, weight := len(w.setup.X), 1/float64(w.count)
	for half := range 2 {
		for lane := range count {
			weigh(w.present.Lane(lane), half*w.samples/2, (half+1)*w.samples/2)
		}
		err := w.present.Each(count, func(l *lower.Lane) error {
			record, term := &w.halves[l.Index][half], w.terms[l.Index].Dense
			if *record = append((*record)[:0], w.record(w.next, l.Index)...); w.errs[l.Index] != nil {
				return nil
			}
			_, gradient, _, err := hypergradient(l, *record, lower.Goal{Reduction: halfReduction, MaxSteps: mostLowerSteps, Warm: true})
			if w.errs[l.Index] = err; err == nil {
				floats.AddScaled(term[size:2*size], -weight/2, gradient)
				if half == 0 {
					w.halfU[l.Index] = append(w.halfU[l.Index][:0], gradient...)
				} else {
					apart, other := floats.Distance(gradient, w.halfU[l.Index], 2), w.halfU[l.Index]
					term[w.tallyAt+withinAt] = weight * apart * apart / 4
					term[w.tallyAt+squaresAt] = weight * (floats.Dot(gradient, gradient) + 2*floats.Dot(gradient, other) + floats.Dot(other, other)) / 4
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	for lane := range count {
		u, d := w.terms[lane].Dense[:size], w.terms[lane].Dense[size:2*size]
		floats.Add(d, u)
		floats.Add(u, d)
		w.terms[lane].Dense[w.tallyAt+leftOverAt] = weight * w.leftOver(lane)
	}
	return nil
}

// leftOver is the bias that the jackknife leaves, as a share of d. It is about twice the square of the
// relative noise in g's Hessian, which is also what keeps y from lying midway between the halves' solutions.
func (w *worker) leftOver(lane int) float64 {
	size := w.setup.Model.Y.Packed().Size
	y, curvature := w.record(w.next, lane).Solution(size)
	first, _ := w.halves[lane][0].Solution(size)
	second, _ := w.halves[lane][1].Solution(size)
	var bent, apart float64
	for i, c := range curvature {
		one, other := first[i]-y[i], second[i]-y[i]
		bent, apart = bent+c*(one+other)*(one+other), apart+c*(one-other)*(one-other)
	}
	if 2*bent < apart {
		return 2 * bent / apart
	}
	return 1
}
