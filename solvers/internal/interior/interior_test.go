package interior

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/sparse"
)

// conic is to minimise ½zᵀPz + q·z, with c = Jz + b.
type conic struct {
	*Shape
	p, j   *sparse.Matrix
	q, b   []float64
	halted error
}

func (c *conic) Evaluate([]float64) (float64, []float64, []float64, *sparse.Matrix, error) {
	return 0, c.q, c.b, c.j, nil
}
func (c *conic) Hessian(float64, []float64) (*sparse.Matrix, error) { return c.p, nil }
func (c *conic) Complete([]float64) error                           { return nil }
func (c *conic) Name(int) string                                    { return "a row" }
func (c *conic) Halted() error                                      { return c.halted }

func (c *conic) value(z []float64) float64 {
	slope := floats.ScaleTo(make([]float64, len(z)), 2, c.q)
	c.p.AddProduct(slope, z)
	return floats.Dot(slope, z) / 2
}

func (c *conic) newPoint() Point {
	return Point{make([]float64, c.Variables), make([]float64, c.Rows())}
}

func normals(rng *rand.Rand, n int) []float64 {
	v := make([]float64, n)
	for i := range v {
		v[i] = rng.NormFloat64()
	}
	return v
}

// planted has a known solution, in units that differ by factors of up to 10^spread. Its P is singular, an equality
// repeats, some inequalities hold with no price, and the cones are met at their apex, on their side and not at all.
// Without cones, more rows hold z than it has elements. With them there are few, since a cone needs a point inside it.
func planted(rng *rand.Rand, spread float64) (c *conic, best []float64) {
	n := 5 + rng.IntN(60)
	c = &conic{Shape: &Shape{Variables: n, Equalities: 2 + rng.IntN(n/2), Affine: 2 * n, Quadratic: true}}
	cones := rng.IntN(2) * rng.IntN(n/8+1)
	if cones > 0 {
		c.Equalities, c.Affine = 2, n/4
	}
	var s, lambda []float64
	s, lambda = make([]float64, c.Equalities), normals(rng, c.Equalities)
	for range c.Affine {
		pair := [][2]float64{{0, 1}, {1, 0}, {1, 0}, {1, 0}, {0, 0}}[rng.IntN(5)]
		s, lambda = append(s, pair[0]*(0.1+rng.Float64())), append(lambda, pair[1]*(0.1+rng.Float64()))
	}
	for range cones {
		v := normals(rng, 2+rng.IntN(6))
		v[0] *= 3
		k, ofS, ofLambda := newCone(0, len(v)), make([]float64, len(v)), make([]float64, len(v))
		k.split(ofS, ofLambda, v, 0)
		c.Cones, s, lambda = append(c.Cones, len(v)), append(s, ofS...), append(lambda, ofLambda...)
	}
	unit := func() float64 { return math.Pow(10, spread*(rng.Float64()-0.5)) }
	best, units, cost, curved := normals(rng, n), make([]float64, n), unit(), float64(rng.IntN(3))/2
	p, j := make([]float64, n*n), make([]float64, len(s)*n)
	for k := range units {
		units[k] = unit()
		if best[k] *= units[k]; rng.Float64() < curved {
			p[k*n+k] = cost / (units[k] * units[k])
		}
	}
	for i := range s {
		scale := 1.0
		if i < c.firstCone() {
			scale = unit()
		}
		for range 1 + rng.IntN(4) + 3*min(cones, 1) {
			k := rng.IntN(n)
			j[i*n+k] = scale * rng.NormFloat64() / units[k]
		}
		s[i], lambda[i] = s[i]*scale, lambda[i]*cost/scale
		if i == 1 {
			floats.ScaleTo(j[n:2*n], 3, j[:n])
			lambda[1] = 0
		}
	}
	c.p, c.j, c.q, c.b = sparse.FromDense(n, p), sparse.FromDense(n, j), make([]float64, n), s
	c.p.AddProduct(c.q, best)
	c.j.AddTransposedProduct(c.q, lambda)
	c.j.AddProduct(c.b, best)
	floats.Scale(-1, c.q)
	floats.Scale(-1, c.b)
	return c, best
}

func TestPlantedProgrammesAreSolvedColdAndWarm(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	var cold, warm int
	for trial := range 600 {
		c, best := planted(rng, float64(3*(trial%3)))
		s, p := NewSolver(c.Shape, c), c.newPoint()
		for _, count := range []*int{&cold, &warm} {
			r, err := s.Solve(p, count == &warm, 1e-8, 1000)
			terms := floats.Norm(floats.MulTo(slices.Clone(best), best, c.q), 1)
			if off := math.Abs(c.value(p.Z)-c.value(best)) / terms; err != nil || r.Worst() > 1e-8 || r.Conflict != nil || r.Unbounded || off > 1e-6 {
				t.Errorf("trial %d, with cones %v: g is off by %.2g: %+v, %v", trial, c.Cones, off, r, err)
			}
			*count += r.Factorisations
		}
	}
	if t.Log(cold, warm); 4*warm > cold {
		t.Errorf("starts at the solution took %d factorisations, and cold ones %d", warm, cold)
	}
}

func TestAConflictComesWithItsCertificate(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for trial := range 200 {
		c, _ := planted(rng, float64(2*(trial%3)))
		c.b[1] += math.Pow(10, -4*rng.Float64()) * (math.Abs(c.b[1]) + floats.Norm(c.j.Value[:c.j.Start[1]], 1))
		p := c.newPoint()
		r, err := NewSolver(c.Shape, c).Solve(p, false, 1e-8, 1000)
		if err != nil || !slices.Contains(r.Conflict, 0) && !slices.Contains(r.Conflict, 1) || !(floats.Dot(p.Multipliers, c.b) > 0) {
			t.Errorf("trial %d: got %+v, %v", trial, r, err)
		}
	}
}

func TestARayIsUnboundedOnlyIfAPointIsFeasible(t *testing.T) {
	// Minimise −z₀ with z₀ = z₁ ≥ 0, and 1 ≤ z₂ ≤ most.
	for most, want := range map[float64][]int{2: nil, 0: {2, 3}} {
		c := &conic{Shape: &Shape{Variables: 3, Equalities: 1, Affine: 3, Quadratic: true}, p: sparse.FromDense(3, make([]float64, 9)),
			j: sparse.FromDense(3, []float64{1, -1, 0, 0, -1, 0, 0, 0, -1, 0, 0, 1}), q: []float64{-1, 0, 0}, b: []float64{0, 0, 1, -most}}
		r, err := NewSolver(c.Shape, c).Solve(c.newPoint(), false, 1e-8, 1000)
		if err != nil || r.Unbounded != (want == nil) || !slices.Equal(r.Conflict, want) {
			t.Errorf("z₂ ≤ %v: got %+v, %v", most, r, err)
		}
	}
}

func TestASolveDoesNotDependOnTheLastOne(t *testing.T) {
	rng := rand.New(rand.NewPCG(5, 6))
	for trial := range 50 {
		c, _ := planted(rng, 1)
		solve := func(s *Solver) []float64 {
			p := c.newPoint()
			for _, warm := range []bool{false, true} {
				if _, err := s.Solve(p, warm, 1e-8, 1000); err != nil {
					t.Fatal(err)
				}
			}
			return slices.Concat(p.Z, p.Multipliers)
		}
		used, own := NewSolver(c.Shape, c), *c
		c.q, c.b = normals(rng, len(c.q)), normals(rng, len(c.b))
		solve(used)
		*c = own
		if !floats.Same(solve(used), solve(NewSolver(c.Shape, c))) {
			t.Errorf("trial %d: the bits differ", trial)
		}
	}
}

func TestHaltingEndsASolve(t *testing.T) {
	c, _ := planted(rand.New(rand.NewPCG(7, 8)), 0)
	c.halted = errors.New("stop")
	if _, err := NewSolver(c.Shape, c).Solve(c.newPoint(), false, 1e-8, 1000); !errors.Is(err, c.halted) {
		t.Errorf("got %v", err)
	}
}
