package step

import (
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/csbo/csbo/internal/numeric"
	"github.com/csbo/csbo/solvers/internal/checkpoint"
)

// secant is the model of F's inverse Hessian. It is L-BFGS on a diagonal that the same pairs update, so that elements
// in unlike units find their own scales. Once the whole Hessian has been measured, it is BFGS from that.
type secant struct {
	numeric.LBFGS
	// diagonal is all zeros before there is a scale, and dense is nil until the Hessian is measured.
	diagonal []float64
	dense    *mat.SymDense
	scratch  []float64
}

func newSecant(size int) *secant {
	return &secant{LBFGS: numeric.LBFGS{Capacity: pairsFor(size)}, diagonal: make([]float64, size)}
}

// pairsFor is 30, or fewer where they would take over 128 MB.
func pairsFor(size int) int {
	const most, fewest, numbers = 30, 5, 1 << 24
	return min(max(numbers/(2*size), fewest), most)
}

func (m *secant) hasScale() bool { return m.diagonal[0] != 0 }

// forget keeps only the diagonal.
func (m *secant) forget() {
	m.Reset()
	m.dense = nil
}

// update takes a step and the gradient's change over it, and reports whether F curved up.
func (m *secant) update(step, change []float64) bool {
	const largest = 1e250
	curvature := floats.Dot(step, change)
	if m.dense == nil && !m.Add(step, change) || !(curvature > 0 && numeric.Finite(1/curvature)) {
		return false
	}
	if m.dense != nil { // Nocedal and Wright, formula 6.17
		product := slices.Clone(change)
		m.solve(product)
		s := mat.NewVecDense(len(step), step)
		m.dense.RankTwo(m.dense, -1/curvature, s, mat.NewVecDense(len(step), product))
		m.dense.SymRankOne(m.dense, (1+floats.Dot(change, product)/curvature)/curvature, s)
		return true
	}
	m.Conjugate()
	// The diagonal of the BFGS update, after scaling to the pair (Gilbert and Lemaréchal, 1989, formula 4.9).
	var changeSquared, stepSquared float64
	for i, d := range m.diagonal {
		changeSquared, stepSquared = changeSquared+d*change[i]*change[i], stepSquared+step[i]*step[i]/d
	}
	for i, d := range m.diagonal {
		kept := max(1-step[i]*step[i]/(d*stepSquared), 0) * changeSquared / d
		if updated := curvature / (kept + change[i]*change[i]); updated > 0 && updated < largest {
			m.diagonal[i] = updated
		}
	}
	return true
}

// solve multiplies v by the inverse Hessian.
func (m *secant) solve(v []float64) {
	if m.dense == nil {
		m.Solve(v, func(v []float64) { floats.Mul(v, m.diagonal) })
		return
	}
	m.scratch = append(m.scratch[:0], v...)
	mat.NewVecDense(len(v), v).MulVec(m.dense, mat.NewVecDense(len(v), m.scratch))
}

func (m *secant) persist(s *checkpoint.State) {
	n, pairs, dense := len(m.diagonal), len(m.Pairs), m.dense != nil
	s.Array("newton/diagonal", []int{n}, m.diagonal)
	checkpoint.Index(s, "newton/pairs", &pairs, m.Capacity+1)
	for len(m.Pairs) < pairs {
		m.Pairs = append(m.Pairs, numeric.Pair{Step: make([]float64, n), Change: make([]float64, n)})
	}
	for k := range m.Pairs {
		p := &m.Pairs[k]
		s.Array(fmt.Sprint("newton/step/", k), []int{n}, p.Step)
		s.Array(fmt.Sprint("newton/change/", k), []int{n}, p.Change)
		s.Number(fmt.Sprint("newton/curvature/", k), &p.Curvature)
	}
	if s.Flag("newton/is_dense", &dense); dense && n <= mostDense {
		if m.dense == nil {
			m.dense = mat.NewSymDense(n, nil)
		}
		s.Array("newton/dense", []int{n, n}, m.dense.RawSymmetric().Data)
	}
}
