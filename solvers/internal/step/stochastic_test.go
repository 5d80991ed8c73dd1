package step

import (
	"errors"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/csbo/csbo/internal/layout"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/solvers/internal/checkpoint"
	"github.com/csbo/csbo/solvers/internal/outer"
)

// noisyFunction gives estimates of F and F′ at x in iteration k.
type noisyFunction func(x float64, k int, rng *rand.Rand) (value, slope float64)

// scalarRule moves one number from 0.
func scalarRule(t *testing.T, v model.Var, o StochasticOptions) *Stochastic {
	t.Helper()
	l, err := layout.New("x", []model.Field{{Name: "x"}})
	if err != nil {
		t.Fatal(err)
	}
	return NewStochastic(l.New(), l, layout.Set{Role: "x", Vars: []model.Var{v}}, o)
}

// follow takes steps first to last, and answers divergences, as the outer loop does.
func follow(r *Stochastic, f noisyFunction, first, last int) error {
	for k := first; k <= last; {
		value, slope := f(r.X[0], k, rand.New(rand.NewPCG(uint64(k), 1)))
		err := r.Step(k, outer.Estimate{Gradient: []float64{slope}, Objective: value, Damping: 1})
		if err == nil {
			k++
		} else if !errors.As(err, new(*outer.Divergence)) || !r.Retreat() {
			return err
		}
	}
	return nil
}

// towards is ½(x − ξ)², which is least at the mean of ξ.
func towards(draw func(k int, rng *rand.Rand) float64) noisyFunction {
	return func(x float64, k int, rng *rand.Rand) (float64, float64) {
		off := x - draw(k, rng)
		return off * off / 2, off
	}
}

func aroundOne(_ int, rng *rand.Rand) float64 { return 1 + 0.25*rng.NormFloat64() }

func everyKindOfStep() map[string]StochasticOptions {
	return map[string]StochasticOptions{
		"learned":   {},
		"SGD":       {Optimiser: outer.NewSGD()},
		"momentum":  {Optimiser: outer.NewMomentum(1, 0.9)},
		"Adam":      {Optimiser: outer.NewAdam(1, outer.Adam{Beta1: 0.9, Beta2: 0.999, Epsilon: 1e-8})},
		"scheduled": {OuterStep: func(k int) float64 { return 0.5 / math.Sqrt(float64(k)) }},
	}
}

func TestARareLargeGradientCountsInFullAndASingleOneDoesNot(t *testing.T) {
	for _, c := range []struct {
		name         string
		extra        func(k int) float64
		steps        int
		want, within float64
	}{
		{"one in 200", func(k int) float64 { return 200 * float64(k%200/199) }, 100_000, 2, 0.15},
		{"a wild first", func(k int) float64 { return map[int]float64{1: 1e12}[k] }, 2000, 1, 0.05},
		{"a wild later one", func(k int) float64 { return map[int]float64{900: 1e12}[k] }, 2000, 1, 0.05},
	} {
		for name, options := range everyKindOfStep() {
			r := scalarRule(t, model.Var{}, options)
			err := follow(r, towards(func(k int, rng *rand.Rand) float64 { return aroundOne(k, rng) + c.extra(k) }), 1, c.steps)
			if x := r.Answer()[0]; err != nil || math.Abs(x-c.want) > c.within {
				t.Errorf("%s, %s: got %v, want %v: %v", c.name, name, x, c.want, err)
			}
		}
	}
}

func TestTheRuleEstimatesFAndItsProjectedGradient(t *testing.T) {
	free, boxed := scalarRule(t, model.Var{}, StochasticOptions{}), scalarRule(t, model.Var{Within: model.Box(-1, 0.25)}, StochasticOptions{})
	if !math.IsNaN(free.Objective()) || !math.IsNaN(free.Stationarity()) {
		t.Errorf("before any step, it has %v and %v", free.Objective(), free.Stationarity())
	}
	crawling := scalarRule(t, model.Var{}, StochasticOptions{OuterStep: func(int) float64 { return 1e-9 }})
	for r, want := range map[*Stochastic][2]float64{free: {0.03125, 0}, boxed: {0.3125, 0}, crawling: {0.53125, 1}} {
		err := follow(r, towards(aroundOne), 1, 4000)
		if err != nil || math.Abs(r.Objective()/want[0]-1) > 0.1 || math.Abs(r.Stationarity()-want[1]) > 0.02 {
			t.Errorf("at %v it has %v and %v, want %v: %v", r.Answer(), r.Objective(), r.Stationarity(), want, err)
		}
	}
}

func TestARunThatRisesAnswersWithItsStart(t *testing.T) {
	r := scalarRule(t, model.Var{}, StochasticOptions{})
	err := follow(r, func(x float64, _ int, rng *rand.Rand) (float64, float64) { return x + 0.1*rng.NormFloat64(), x - 3 }, 1, 200)
	if err != nil || r.X[0] < 2 || r.Answer()[0] != 0 || math.Abs(r.Objective()) > 0.2 || len(r.Findings(false)) != 1 {
		t.Errorf("from %v it answers %v, where F is %v, with %v: %v", r.X, r.Answer(), r.Objective(), r.Findings(false), err)
	}
}

// lateWall is least at 1, but iteration 100 shows that it is infinite beyond a wall.
func lateWall(wall float64) noisyFunction {
	return func(x float64, k int, rng *rand.Rand) (float64, float64) {
		if k == 100 && x > wall {
			return math.Inf(1), 0
		}
		return towards(aroundOne)(x, k, rng)
	}
}

func TestARetreatGoesAsFarAsItMust(t *testing.T) {
	r := scalarRule(t, model.Var{}, StochasticOptions{})
	if err := follow(r, lateWall(0.9), 1, 100); err != nil || r.Answer()[0] > 0.92 || r.Answer()[0] < 0.6 || r.Retreats() != 1 {
		t.Errorf("it answers %v after %d retreats: %v", r.Answer(), r.Retreats(), err)
	}
	r = scalarRule(t, model.Var{}, StochasticOptions{})
	if err := follow(r, lateWall(-1), 1, 100); !errors.Is(err, outer.ErrNotFiniteHere) || math.Abs(r.Answer()[0]-1) > 0.1 || math.Abs(r.X[0]-1) > 0.3 {
		t.Errorf("where no x is in the domain, it is at %v and answers %v: %v", r.X, r.Answer(), err)
	}
}

func TestTheStochasticRuleResumesWithTheSameBits(t *testing.T) {
	fresh := everyKindOfStep()
	for name, options := range everyKindOfStep() {
		whole, resumed, f := scalarRule(t, model.Var{}, options), scalarRule(t, model.Var{}, fresh[name]), lateWall(0.9)
		err := errors.Join(follow(whole, f, 1, 99), checkpoint.Restore(whole.layout, resumed, checkpoint.Collect(whole.layout, whole)),
			follow(whole, f, 100, 150), follow(resumed, f, 100, 150))
		if err != nil || resumed.Answer()[0] != whole.Answer()[0] || resumed.Stationarity() != whole.Stationarity() || resumed.Objective() != whole.Objective() {
			t.Errorf("%s: got %v, want %v: %v", name, resumed.Answer(), whole.Answer(), err)
		}
	}
}
