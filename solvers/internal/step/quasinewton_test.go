package step_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/optimize/functions"

	"github.com/csbo/csbo/internal/layout"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/solvers/internal/step"
)

type function interface {
	Func(x []float64) float64
	Grad(gradient, x []float64)
}

// formula gives the value and sets the gradient.
type formula func(gradient, x []float64) float64

func (f formula) Func(x []float64) float64   { return f(make([]float64, len(x)), x) }
func (f formula) Grad(gradient, x []float64) { f(gradient, x) }

// search runs the rule to a verdict, and returns its x.
func search(t *testing.T, f function, start []float64, within model.Projection) ([]float64, step.Verdict) {
	t.Helper()
	check := func(err error) {
		if t.Helper(); err != nil {
			t.Fatal(err)
		}
	}
	l, err := layout.New("x", []model.Field{{Name: "x", Shape: []int{len(start)}}})
	check(err)
	objective := func(x []float64) (step.Point, error) {
		p := step.Point{Value: f.Func(x), Gradient: make([]float64, len(x))}
		f.Grad(p.Gradient, x)
		return p, nil
	}
	q := step.NewQuasiNewton(slices.Clone(start), step.NewRegion(l, layout.Set{Role: "x", Vars: []model.Var{{Name: "x", Within: within}}}), 1e-10)
	for range 20_000 {
		if q.Based() && (q.AtRest() || q.Slow()) {
			found, err := q.Check(objective)
			if check(err); found.Verdict != step.GoOn {
				return q.X, found.Verdict
			}
			_, err = q.Apply(found)
			check(err)
		} else {
			p, _ := objective(q.Trial)
			_, err = q.Observe(p)
			check(err)
		}
		if q.Based() {
			check(q.Propose())
		}
	}
	return q.X, step.GoOn
}

// These are from Moré, Garbow and Hillstrom (1981), with their starts and least values.
func TestStandardFunctionsInAnyUnits(t *testing.T) {
	for _, c := range []struct {
		f     function
		start []float64
		least float64
	}{
		{functions.ExtendedRosenbrock{}, []float64{-1.2, 1}, 0},
		{functions.ExtendedRosenbrock{}, slices.Repeat([]float64{0.5}, 80), 0},
		{functions.PowellBadlyScaled{}, []float64{0, 1}, 0},
		{functions.BrownBadlyScaled{}, []float64{1, 1}, 0},
		{functions.Beale{}, []float64{1, 1}, 0},
		{functions.Wood{}, []float64{-3, -1, -3, -1}, 0},
		{functions.ExtendedPowellSingular{}, []float64{3, -1, 0, 1}, 0},
		{functions.BrownAndDennis{}, []float64{25, 5, -5, -1}, 85822.20162635628},
		{functions.Watson{}, make([]float64, 9), 1.399760138e-6},
	} {
		for _, spread := range []float64{1, 1e4} {
			units := make([]float64, len(c.start))
			for i := range units {
				units[i] = math.Pow(spread, float64(i%3-1))
			}
			in := func(x []float64) []float64 { return floats.MulTo(make([]float64, len(x)), x, units) }
			f := formula(func(gradient, x []float64) float64 {
				c.f.Grad(gradient, in(x))
				floats.Mul(gradient, units)
				return c.f.Func(in(x))
			})
			x, verdict := search(t, f, floats.DivTo(make([]float64, len(units)), c.start, units), nil)
			if verdict != step.Minimum || f.Func(x)-c.least > 1e-8*c.least+1e-10 {
				t.Errorf("%T of %d in units %v apart: verdict %v at F = %v", c.f, len(x), spread, verdict, f.Func(x))
			}
		}
	}
}

// F = (x₀x₁ − 1)² + Σ (xᵢ − 2)² never has a slope in x₀ or x₁ from 0. The two sizes measure its Hessian in different ways.
func TestASaddleIsLeft(t *testing.T) {
	saddle := formula(func(gradient, x []float64) float64 {
		miss := x[0]*x[1] - 1
		gradient[0], gradient[1] = 2*miss*x[1], 2*miss*x[0]
		sum := miss * miss
		for i := 2; i < len(x); i++ {
			gradient[i], sum = 2*(x[i]-2), sum+(x[i]-2)*(x[i]-2)
		}
		return sum
	})
	for _, n := range []int{2, 3, 64, 65} {
		if x, verdict := search(t, saddle, make([]float64, n), nil); verdict != step.Minimum || saddle.Func(x) > 1e-15 {
			t.Errorf("with %d elements: verdict %v at F = %v", n, verdict, saddle.Func(x))
		}
	}
}

// F = 1 + Σ wᵢ(xᵢ − 3)², where the first weight is so large that the others gain nothing beside it at first.
func TestAFlatElementIsNotOverlooked(t *testing.T) {
	for _, n := range []int{2, 64, 65, 300} {
		for _, weight := range []float64{1e12, 1e24} {
			f := formula(func(gradient, x []float64) float64 {
				sum := 1.0
				for i, v := range x {
					w := 1 + float64(i)
					if i == 0 {
						w = weight
					}
					gradient[i], sum = 2*w*(v-3), sum+w*(v-3)*(v-3)
				}
				return sum
			})
			if x, verdict := search(t, f, make([]float64, n), nil); verdict != step.Minimum || f.Func(x) > 1+1e-9 {
				t.Errorf("%d elements, weight %v: verdict %v at F = %v", n, weight, verdict, f.Func(x))
			}
		}
	}
}

func TestKinksAndJumps(t *testing.T) {
	// The ridge along x₁ = x₀² is a kink, on which every coordinate is at its best.
	ridge := formula(func(gradient, x []float64) float64 {
		off := x[1] - x[0]*x[0]
		side := math.Copysign(8, off)
		gradient[0], gradient[1] = 2*(x[0]-1)-2*side*x[0], side
		return 1 + side*off + (x[0]-1)*(x[0]-1)
	})
	if x, verdict := search(t, ridge, []float64{-1, 1}, nil); verdict != step.Minimum || ridge.Func(x) > 1+1e-5 {
		t.Errorf("on a ridge: verdict %v at %v", verdict, x)
	}
	cliff := formula(func(gradient, x []float64) float64 {
		if gradient[0] = 2 * x[0]; x[0] < 1 {
			return 10
		}
		return x[0] * x[0]
	})
	if x, verdict := search(t, cliff, []float64{3}, nil); verdict != step.Stuck || math.Abs(x[0]-1) > 1e-6 {
		t.Errorf("at a cliff: verdict %v at %v", verdict, x)
	}
}

// F has slopes of −1 and of a ratio beside its minimum, as a cross-validated lasso has, and rounding of its own.
func TestAKinkAtTheMinimumCostsFewEvaluations(t *testing.T) {
	for _, ratio := range []float64{1e-3, 0.03, 1, 30, 1e3} {
		for _, start := range []float64{-3, 0.7, 5} {
			evaluations := 0
			f := formula(func(gradient, x []float64) float64 {
				off, slope := x[0]-math.Pi, ratio
				if off < 0 {
					slope = -1
				}
				evaluations, gradient[0] = evaluations+1, slope+off/10
				return 100 + slope*off + off*off/20 + 1e-13*math.Sin(1e15*x[0])
			})
			// The search calls f twice at each point.
			if x, verdict := search(t, f, []float64{start}, nil); verdict != step.Minimum || math.Abs(x[0]-math.Pi) > 1e-5 || evaluations > 2*100 {
				t.Errorf("ratio %v from %v: verdict %v at %v after %d evaluations", ratio, start, verdict, x, evaluations/2)
			}
		}
	}
}

// F = ½‖x − target‖² is least at the target's projection.
func TestSetsOfAnySize(t *testing.T) {
	own := func(x model.Tensor) error { return model.Ball(2)(x) }
	for name, set := range map[string]model.Projection{"box": model.Box(0, 1), "ball": model.Ball(2), "simplex": model.Simplex(3), "own": own} {
		for _, n := range []int{5, 100} {
			t.Run(fmt.Sprint(name, n), func(t *testing.T) {
				target, start := floats.Span(make([]float64, n), -2, 3), make([]float64, n)
				f := formula(func(gradient, x []float64) float64 {
					floats.SubTo(gradient, x, target)
					return floats.Dot(gradient, gradient) / 2
				})
				want := slices.Clone(target)
				if set(model.Tensor{Data: want}) != nil || set(model.Tensor{Data: start}) != nil {
					t.Fatal("the projection failed")
				}
				if x, verdict := search(t, f, start, set); verdict != step.Minimum || !floats.EqualApprox(x, want, 1e-6) {
					t.Errorf("verdict %v at %v, want %v", verdict, x, want)
				}
			})
		}
	}
}

// F's curvature jumps at the start along many directions, so its differences there are no matrix.
func TestACheckOnKinksEndsSoon(t *testing.T) {
	const n = 400
	l, _ := layout.New("x", []model.Field{{Name: "x", Shape: []int{n}}})
	evaluations := 0
	objective := func(x []float64) (step.Point, error) {
		evaluations++
		p := step.Point{Value: 1, Gradient: make([]float64, n)}
		for i, v := range x {
			slope, next := 1e-9*math.Sin(float64(i*i)), (i+1)%n
			bend := max(v-x[next], 0)
			p.Value += (slope+1e-3*(v-1)/2)*(v-1) + bend*bend/2
			p.Gradient[i] += slope + 1e-3*(v-1) + bend
			p.Gradient[next] -= bend
		}
		return p, nil
	}
	q := step.NewQuasiNewton(slices.Repeat([]float64{1}, n), step.NewRegion(l, layout.Set{Role: "x", Vars: []model.Var{{Name: "x"}}}), 1e-10)
	q.Fall = 1
	if _, err := q.Check(objective); err != nil || evaluations > 100 {
		t.Errorf("the check took %d evaluations: %v", evaluations, err)
	}
}
