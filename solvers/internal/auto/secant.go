package auto

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/solvers/internal/checkpoint"
)

// secantModel is the L-BFGS model of F's Hessian. It starts from a diagonal
// that the same pairs update, so that elements in unlike units find their own scales.
type secantModel struct {
	size, capacity int
	// steps and changes are rings of the last count steps, and of the gradient's changes over them.
	steps, changes []float64
	next, count    int
	// diagonal is that of the inverse Hessian, and all zeros before there is a scale.
	diagonal   []float64
	alpha, rho []float64
}

func newSecantModel(size int) *secantModel {
	// The memory is 30 pairs, or fewer where they would take over 128 MB.
	const most, fewest, numbers = 30, 5, 1 << 24
	capacity := min(max(numbers/(2*size), fewest), most)
	return &secantModel{size: size, capacity: capacity, diagonal: make([]float64, size), alpha: make([]float64, capacity), rho: make([]float64, capacity)}
}

// reserve allocates the rings at their first use, since clearing them in set-up would keep a cancel waiting.
func (m *secantModel) reserve() {
	if m.steps == nil {
		m.steps, m.changes = make([]float64, m.capacity*m.size), make([]float64, m.capacity*m.size)
	}
}

// pair returns the k-th oldest, and 1 over its curvature.
func (m *secantModel) pair(k int) (step, change []float64, rho float64) {
	i := (m.next - m.count + k + m.capacity) % m.capacity
	return m.steps[i*m.size:][:m.size], m.changes[i*m.size:][:m.size], m.rho[i]
}

func (m *secantModel) unscaled() bool { return m.diagonal[0] == 0 }

func (m *secantModel) setScale(scale float64) {
	for i := range m.diagonal {
		m.diagonal[i] = scale
	}
}

func (m *secantModel) forget() { m.count = 0 }

// update adds a pair. Where F did not curve up over a step that succeeded, the next may be longer.
func (m *secantModel) update(step, change []float64, succeeded bool) {
	const longer, largest = 4, 1e250
	curvature := floats.Dot(step, change)
	if !(curvature > 0 && 1/curvature < math.MaxFloat64) {
		if succeeded && floats.Max(m.diagonal) < largest {
			floats.Scale(longer, m.diagonal)
		}
		return
	}
	m.reserve()
	copy(m.steps[m.next*m.size:], step)
	copy(m.changes[m.next*m.size:], change)
	m.rho[m.next] = 1 / curvature
	m.next, m.count = (m.next+1)%m.capacity, min(m.count+1, m.capacity)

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
}

// inverse sets out to the inverse Hessian times v, by the two-loop recursion.
func (m *secantModel) inverse(out, v []float64) {
	copy(out, v)
	for k := m.count - 1; k >= 0; k-- {
		step, change, rho := m.pair(k)
		m.alpha[k] = rho * floats.Dot(step, out)
		floats.AddScaled(out, -m.alpha[k], change)
	}
	floats.Mul(out, m.diagonal)
	for k := range m.count {
		step, change, rho := m.pair(k)
		floats.AddScaled(out, m.alpha[k]-rho*floats.Dot(change, out), step)
	}
}

// hessian returns the product with the Hessian itself, by the updates unrolled, and a first step size for it.
func (m *secantModel) hessian() (times func(out, v []float64), size float64) {
	var removed [][]float64
	times = func(out, v []float64) {
		floats.DivTo(out, v, m.diagonal)
		for k, a := range removed {
			_, change, rho := m.pair(k)
			floats.AddScaled(out, rho*floats.Dot(change, v), change)
			floats.AddScaled(out, -floats.Dot(a, v), a)
		}
	}
	for k := range m.count {
		step, _, _ := m.pair(k)
		a := make([]float64, m.size)
		times(a, step)
		if curvature := floats.Dot(a, step); curvature > 0 {
			floats.Scale(1/math.Sqrt(curvature), a)
		} else {
			clear(a)
		}
		removed = append(removed, a)
	}
	return times, floats.Sum(m.diagonal) / float64(m.size)
}

func (m *secantModel) persist(s *checkpoint.State) {
	m.reserve()
	s.Array("newton/steps", []int{m.capacity, m.size}, m.steps)
	s.Array("newton/changes", []int{m.capacity, m.size}, m.changes)
	s.Array("newton/rho", []int{m.capacity}, m.rho)
	s.Array("newton/diagonal", []int{m.size}, m.diagonal)
	checkpoint.Index(s, "newton/next", &m.next, m.capacity)
	checkpoint.Index(s, "newton/pairs", &m.count, m.capacity+1)
}
