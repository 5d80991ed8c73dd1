package solvers

import (
	"cmp"
	"fmt"

	"github.com/csbo/csbo/solvers/internal/outer"
)

// Optimiser gives the direction d of the outer step x ← x − α·d. It is [SGD], [Momentum] or [Adam].
type Optimiser interface {
	// start also returns the optimiser with its defaults filled in.
	start(size int) (outer.Optimiser, Optimiser, error)
}

// optimisers are those that a checkpoint can name.
var optimisers = []Optimiser{SGD{}, Momentum{}, Adam{}}

// SGD steps along the estimate, as the paper does.
type SGD struct{}

func (SGD) start(int) (outer.Optimiser, Optimiser, error) { return outer.NewSGD(), SGD{}, nil }

// Momentum steps along d ← Beta·d + estimate.
type Momentum struct {
	// Beta is below 1, and 0.9 by default.
	Beta float64
}

func (m Momentum) start(size int) (_ outer.Optimiser, _ Optimiser, err error) {
	m.Beta, err = decayRate("Momentum's Beta", m.Beta, 0.9)
	return outer.NewMomentum(size, m.Beta), m, err
}

func decayRate(name string, rate, standard float64) (float64, error) {
	if rate = cmp.Or(rate, standard); !(rate > 0 && rate < 1) {
		return 0, outer.Invalid(fmt.Errorf("%s is %v, and must be above 0 and below 1", name, rate))
	}
	return rate, nil
}

// Adam steps along m/(√v + Epsilon), where m and v are moving means of the
// estimates and of their squares (Kingma and Ba, 2015). An element whose
// gradient is always 0 moves only by WeightDecay.
type Adam struct {
	// Beta1 and Beta2 are the decay rates of m and v, 0.9 and 0.999 by default.
	Beta1, Beta2 float64
	// Epsilon is 1e-8 by default.
	Epsilon float64
	// WeightDecay adds that many times x to the direction, and not to the
	// estimates, as in AdamW (Loshchilov and Hutter, 2019).
	WeightDecay float64
}

func (a Adam) start(size int) (outer.Optimiser, Optimiser, error) {
	var errs [4]error
	a.Beta1, errs[0] = decayRate("Adam's Beta1", a.Beta1, 0.9)
	a.Beta2, errs[1] = decayRate("Adam's Beta2", a.Beta2, 0.999)
	errs[2] = orDefault("Adam's Epsilon", &a.Epsilon, 1e-8)
	if a.WeightDecay != 0 && !outer.Positive(a.WeightDecay) {
		errs[3] = outer.Invalid(fmt.Errorf("the WeightDecay is %v, and must be finite and at least 0", a.WeightDecay))
	}
	return outer.NewAdam(size, outer.Adam{Beta1: a.Beta1, Beta2: a.Beta2, Epsilon: a.Epsilon, WeightDecay: a.WeightDecay}), a, cmp.Or(errs[:]...)
}
