package solvers

import (
	"cmp"
	"fmt"
	"math"

	"github.com/csbo/csbo/internal/compiler/kernel"
	"github.com/csbo/csbo/internal/compiler/prim"
)

// Optimiser gives the direction d of the outer step x ← x − α·d. It is [SGD], [Momentum] or [Adam].
type Optimiser interface {
	start(size int) (optimiser, error)
}

type optimiser interface {
	direction(g []float64) []float64
	// effect is the length of all that an estimate v would add to this and later directions.
	effect(v []float64) float64
	// forget drops the momentum.
	forget()
	persist(*state)
}

// SGD steps along the estimate, as the paper does.
type SGD struct{}

func (SGD) start(int) (optimiser, error)    { return SGD{}, nil }
func (SGD) direction(g []float64) []float64 { return g }
func (SGD) effect(v []float64) float64      { return length2(v) }
func (SGD) forget()                         {}
func (SGD) persist(*state)                  {}

// Momentum steps along d ← Beta·d + estimate.
type Momentum struct {
	// Beta is below 1, and 0.9 by default.
	Beta float64
}

type momentum struct {
	beta float64
	d    []float64
}

func (m Momentum) start(size int) (optimiser, error) {
	beta, err := decayRate("Momentum's Beta", m.Beta, 0.9)
	return &momentum{beta, kernel.Alloc(size)}, err
}

func (m *momentum) direction(g []float64) []float64 {
	kernel.Best().AddScaled(m.d, g, m.beta, m.d)
	return m.d
}

func (m *momentum) effect(v []float64) float64 { return length2(v) / (1 - m.beta) }
func (m *momentum) forget()                    { clear(m.d) }
func (m *momentum) persist(s *state)           { s.likeX("momentum", m.d) }

func decayRate(name string, rate, standard float64) (float64, error) {
	if rate = cmp.Or(rate, standard); !(rate > 0 && rate < 1) {
		return 0, invalid(fmt.Errorf("%s is %v, and must be above 0 and below 1", name, rate))
	}
	return rate, nil
}

// Adam steps along m/(√v + Epsilon), where m and v are moving means of the
// estimates and of their squares (Kingma and Ba, 2015). An element whose
// gradient is always 0 never moves.
type Adam struct {
	// Beta1 and Beta2 are the decay rates of m and v, 0.9 and 0.999 by default.
	Beta1, Beta2 float64
	// Epsilon is 1e-8 by default.
	Epsilon float64

	// relative measures Epsilon in the root of the mean of v, so that the units of f do not matter.
	relative bool
}

type adam struct {
	Adam
	steps         int
	g, m, v, r, d []float64
	// The kernels read these: the weights of the new estimate in m and v, 1 less each, and ε.
	numbers              []float64
	blend, finish, scale kernel.Call
}

func (a Adam) start(size int) (_ optimiser, err error) {
	var errs [3]error
	a.Beta1, errs[0] = decayRate("Adam's Beta1", a.Beta1, 0.9)
	a.Beta2, errs[1] = decayRate("Adam's Beta2", a.Beta2, 0.999)
	errs[2] = orDefault("Adam's Epsilon", &a.Epsilon, 1e-8)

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
	o.scale = isa.Map(prim.Div, g, 1, size, g, r)
	return o, cmp.Or(errs[:]...)
}

// direction keeps m and v with their bias already removed, by weighing the first estimates more.
func (a *adam) direction(g []float64) []float64 {
	a.steps++
	for i, beta := range [...]float64{a.Beta1, a.Beta2} {
		weight := (1 - beta) / (1 - math.Pow(beta, float64(a.steps)))
		a.numbers[i], a.numbers[i+2] = weight, 1-weight
	}
	copy(a.g, g)
	a.blend()
	if a.numbers[4] = a.Epsilon; a.relative {
		a.numbers[4] = max(a.Epsilon*length2(a.r)/math.Sqrt(float64(len(g))), 1e-300)
	}
	a.finish()
	return a.d
}

func (a *adam) effect(v []float64) float64 {
	copy(a.g, v)
	a.scale()
	return length2(a.g)
}

func (a *adam) forget() { clear(a.m) }

func (a *adam) persist(s *state) {
	persistCount(s, "adam/steps", &a.steps)
	s.likeX("adam/m", a.m)
	s.likeX("adam/v", a.v)
}
