package contexts

import (
	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/solvers/internal/lower"
)

// The hypergradient u of a context that m samples stand for is off by about b/m. With u₁ and u₂ from the two
// halves of those samples, d = u − ½(u₁ + u₂) is about −b/m, so u + d is off by only about 1/m² (Quenouille, 1956).

// FirstSamples gives g about three rows for each element of y, if half of η is g's and a row has a number for each.
// Fewer numbers than fewestNumbers would save no time.
func FirstSamples(m *program.Model) int {
	const fewest, fewestNumbers = 64, 512
	n := m.Y.Size
	samples := max(min(ceilDiv(6*n*n, m.Eta.Size), 6*n), min(fewest, ceilDiv(fewestNumbers, m.Eta.Size)))
	return 2 * ceilDiv(samples, 2)
}

// correct finds d for the loaded contexts, and adds it to their gradients.
func (w *worker) correct(count int) error {
	const reduction = 3e-2 // of the way from the solution on all the samples
	goal := lower.Goal{Reduction: reduction, MaxSteps: w.batch.Goal.MaxSteps, Warm: true}
	weight, samples := 1/float64(w.batch.Count), w.batch.Samples
	for half := range 2 {
		for lane := range count {
			p := &w.places[lane]
			p.first, p.total[0], p.used[0] = half*samples/2, samples/2, samples/2
			p.shape, p.halves[half] = w.data.shapeOf(p.view), append(p.halves[half][:0], p.record...)
			w.records[lane] = p.halves[half]
		}
		l, err := w.lanesFor(w.places[0].shape, count)
		if err != nil {
			return err
		}
		for lane, s := range l.Solvers[:count] {
			s.Work = program.Work{}
			w.data.load(s, w.places[lane].view)
		}
		err = l.SolveEach(w.records[:count], goal, true, func(s *lower.Solver) error {
			p := &w.places[s.Index]
			if p.err != nil {
				return nil
			}
			var h lower.Hypergradient
			if _, p.err = s.Solve(p.halves[half], goal); p.err == nil {
				h, p.err = s.Hypergradient()
			}
			if p.err == nil {
				w.addHalf(p, half, weight, h.Gradient)
			}
			return nil
		})
		if err != nil {
			return err
		}
		for lane, s := range l.Solvers[:count] {
			w.charge(lane, s)
		}
	}
	for lane := range count {
		p := &w.places[lane]
		p.used[0] = samples
		p.shape = w.data.shapeOf(p.view)
		u, d := p.term.Dense[:w.correctionAt], p.term.Dense[w.correctionAt:w.tallyAt]
		floats.Add(d, u)
		floats.Add(u, d)
		p.term.Dense[w.tallyAt+leftOverAt] = weight * p.leftOver(w.data.sample.Y.Packed().Size)
	}
	return nil
}

// addHalf enters u₁ or u₂ into a context's term.
func (t terms) addHalf(p *place, half int, weight float64, u []float64) {
	d, tally := p.term.Dense[t.correctionAt:t.tallyAt], p.term.Dense[t.tallyAt:]
	if half == 1 { // d holds −½·weight·u₁.
		first, cross, second := 4*floats.Dot(d, d)/weight, -4*floats.Dot(d, u), weight*floats.Dot(u, u)
		tally[withinAt], tally[squaresAt] = (first-cross+second)/4, (first+cross+second)/4
	}
	floats.AddScaled(d, -weight/2, u)
}

// leftOver is the bias that the jackknife leaves, as a share of d. It is about twice the square of the
// relative noise in g's Hessian, which is also what keeps y from lying midway between the halves' solutions.
func (p *place) leftOver(size int) float64 {
	y, curvature := p.record.Solution(size)
	first, _ := p.halves[0].Solution(size)
	second, _ := p.halves[1].Solution(size)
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
