package outer

import (
	"math"

	"github.com/csbo/csbo/internal/compiler/kernel"
	"github.com/csbo/csbo/internal/compiler/prim"
	"github.com/csbo/csbo/solvers/internal/checkpoint"
)

// Optimiser turns estimates into the directions of the outer steps.
type Optimiser interface {
	// Direction takes the estimate g at x.
	Direction(g, x []float64) []float64
	// Split gives a new optimiser that is this one without its momentum, and that momentum's β, or 0.
	Split() (Optimiser, float64)
	// Forget drops the momentum.
	Forget()
	// Restart drops all that it has learned.
	Restart()
	checkpoint.Persister
}

// NewSGD steps along the estimate.
func NewSGD() Optimiser { return sgd{} }

type sgd struct{}

func (sgd) Direction(g, _ []float64) []float64 { return g }
func (sgd) Split() (Optimiser, float64)        { return sgd{}, 0 }
func (sgd) Forget()                            {}
func (sgd) Restart()                           {}
func (sgd) Persist(*checkpoint.State)          {}

// NewMomentum steps along d ← β·d + estimate.
func NewMomentum(size int, beta float64) Optimiser { return &momentum{beta, kernel.Alloc(size)} }

type momentum struct {
	beta float64
	d    []float64
}

func (m *momentum) Direction(g, _ []float64) []float64 {
	kernel.Best().AddScaled(m.d, g, m.beta, m.d)
	return m.d
}

func (m *momentum) Split() (Optimiser, float64) { return sgd{}, m.beta }
func (m *momentum) Forget()                     { clear(m.d) }
func (m *momentum) Restart()                    { m.Forget() }

func (m *momentum) Persist(s *checkpoint.State) {
	s.Private("momentum", 1, func(s *checkpoint.State) { s.LikeX("direction", m.d) })
}

// Adam holds the constants of Adam's method.
type Adam struct {
	Beta1, Beta2, Epsilon, WeightDecay float64
	// Relative measures Epsilon in the root of the mean of v, so that the units of f do not matter.
	Relative bool
	// MostWeight, if set, bounds the weight of the k-th estimate in v, so that v comes to remember a rare large one.
	MostWeight func(k float64) float64
}

type adam struct {
	Adam
	steps         int
	g, m, v, r, d []float64
	// The kernels read these: the weights of the new estimate in m and v, 1 less each, and ε.
	numbers       []float64
	blend, finish kernel.Call
}

// NewAdam steps along m/(√v + ε) + WeightDecay·x.
func NewAdam(size int, a Adam) Optimiser {
	o, isa := &adam{Adam: a, numbers: make([]float64, 5)}, kernel.Best()
	vector := func(data *[]float64) kernel.Matrix {
		*data = kernel.Alloc(size)
		return kernel.Dense(*data, 0)
	}
	number := func(i int) kernel.Matrix { return kernel.Matrix{Data: o.numbers[i:]} }
	g, m, v, r, d := vector(&o.g), vector(&o.m), vector(&o.v), vector(&o.r), vector(&o.d)
	o.blend = kernel.Sequence([]kernel.Call{
		isa.Combine(m, 1, size, [][]kernel.Matrix{{number(0), g}, {number(2), m}}),
		isa.Combine(v, 1, size, [][]kernel.Matrix{{number(1), g, g}, {number(3), v}}),
		isa.Map(prim.Sqrt, r, 1, size, v, v),
	})
	o.finish = kernel.Sequence([]kernel.Call{
		isa.Combine(r, 1, size, [][]kernel.Matrix{{r}, {number(4)}}),
		isa.Map(prim.Div, d, 1, size, m, r),
	})
	return o
}

// Direction keeps m and v with their bias already removed, by weighing the first estimates more.
func (a *adam) Direction(g, x []float64) []float64 {
	a.steps++
	for i, beta := range [...]float64{a.Beta1, a.Beta2} {
		weight := (1 - beta) / (1 - math.Pow(beta, float64(a.steps)))
		if i == 1 && a.MostWeight != nil {
			weight = min(weight, a.MostWeight(float64(a.steps)))
		}
		a.numbers[i], a.numbers[i+2] = weight, 1-weight
	}
	copy(a.g, g)
	a.blend()
	if a.numbers[4] = a.Epsilon; a.Relative {
		a.numbers[4] = max(a.Epsilon*Length(a.r)/math.Sqrt(float64(len(g))), 1e-300)
	}
	a.finish()
	if a.WeightDecay != 0 {
		kernel.Best().AddScaled(a.d, a.d, a.WeightDecay, x)
	}
	return a.d
}

func (a *adam) Split() (Optimiser, float64) {
	plain := a.Adam
	plain.Beta1 = 0
	return NewAdam(len(a.g), plain), a.Beta1
}

func (a *adam) Forget() { clear(a.m) }

// Restart has the next estimate replace m and v, as the first does.
func (a *adam) Restart() { a.steps = 0 }

func (a *adam) Persist(s *checkpoint.State) {
	s.Private("adam", 1, func(s *checkpoint.State) {
		checkpoint.Count(s, "steps", &a.steps)
		s.LikeX("m", a.m)
		s.LikeX("v", a.v)
	})
}
