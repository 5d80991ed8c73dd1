package numeric_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/csbo/csbo/internal/numeric"
)

func normals(rng *rand.Rand, n int) []float64 {
	v := make([]float64, n)
	for i := range v {
		v[i] = rng.NormFloat64()
	}
	return v
}

// matrix is a system with no preconditioner.
type matrix struct{ *mat.Dense }

func (m matrix) Multiply(out, v []float64) error {
	mat.NewVecDense(len(out), out).MulVec(m, mat.NewVecDense(len(v), v))
	return nil
}

func (matrix) Precondition(out, v []float64) { copy(out, v) }

func (m matrix) times(v []float64) []float64 {
	out := make([]float64, len(v))
	_ = m.Multiply(out, v)
	return out
}

func (m matrix) diagonal() []float64 {
	d := make([]float64, m.RawMatrix().Rows)
	for i := range d {
		d[i] = m.At(i, i)
	}
	return d
}

// gram is AᵀA for a random A.
func gram(rng *rand.Rand, rows, n int) matrix {
	a, h := mat.NewDense(rows, n, normals(rng, rows*n)), mat.NewDense(n, n, nil)
	h.Mul(a.T(), a)
	return matrix{h}
}

func TestCholeskySolvesAndShiftsASingularMatrix(t *testing.T) {
	const n = 20
	rng := rand.New(rand.NewPCG(1, 1))
	factor, want := make(numeric.Cholesky, numeric.CholeskySize(n)), normals(rng, n)
	for _, rows := range []int{3 * n, n / 2} {
		h := gram(rng, rows, n)
		scale := h.diagonal()
		if singular := !(factor.Factor(h.RawMatrix().Data, scale, nil, 1e-10, 1e-3) > 1e-10); singular != (rows < n) {
			t.Errorf("with %d rows, singular is %v", rows, singular)
		}
		for i := 0; i < n && rows < n; i++ {
			h.Set(i, i, 1.001*scale[i])
		}
		got := h.times(want)
		if factor.Solve(got); !floats.EqualApprox(got, want, 1e-9) {
			t.Errorf("with %d rows, got %v, want %v", rows, got, want)
		}
	}
}

func TestConjugateGradientsSolveOrFindNegativeCurvature(t *testing.T) {
	const n = 15
	rng := rand.New(rand.NewPCG(1, 2))
	for _, corner := range []float64{0, -1000} {
		h, want, got, cg := gram(rng, 3*n, n), normals(rng, n), make([]float64, n), numeric.NewCG(n)
		h.Set(0, 0, h.At(0, 0)+corner)
		copy(cg.Residual, h.times(want))
		cg.Restart(h)
		for step := 0; step < 2*n && cg.Squared > 1e-22 && !cg.Flat; step++ {
			_ = cg.Step(h, got, 0)
		}
		if corner == 0 && !floats.EqualApprox(got, want, 1e-9) || cg.Flat != (corner < 0) || cg.Flat && floats.Dot(cg.Direction, h.times(cg.Direction)) >= 0 {
			t.Errorf("with %v in a corner, got %v, and flat is %v", corner, got, cg.Flat)
		}
	}
}

func TestLBFGSMeetsItsLastSecantAndKeepsItsCapacity(t *testing.T) {
	const n = 15
	rng := rand.New(rand.NewPCG(1, 3))
	h, model := gram(rng, 3*n, n), numeric.LBFGS{Capacity: 4}
	for k := range 9 {
		step := normals(rng, n)
		change := h.times(step)
		if model.Add(step, floats.ScaleTo(make([]float64, n), -1, change)) || !model.Add(step, change) || len(model.Pairs) != min(k+1, 4) {
			t.Fatalf("after %d pairs it has %d", k+1, len(model.Pairs))
		}
		if model.Solve(change, func([]float64) {}); !floats.EqualApprox(change, step, 1e-10) {
			t.Errorf("pair %d: got %v, want %v", k, change, step)
		}
	}
}

func TestConjugatePairsFindAQuadraticsHessian(t *testing.T) {
	const n = 6
	rng := rand.New(rand.NewPCG(1, 5))
	h, model := gram(rng, 3*n, n), numeric.LBFGS{Capacity: n + 1}
	for range n {
		step := normals(rng, n)
		model.Add(step, h.times(step))
		model.Conjugate()
	}
	want := normals(rng, n)
	got := h.times(want)
	if model.Solve(got, func([]float64) {}); !floats.EqualApprox(got, want, 1e-9) {
		t.Errorf("got %v, want %v", got, want)
	}
	change := gram(rng, 3*n, n).times(want)
	model.Add(want, change)
	if model.Conjugate(); !slices.Equal(model.Pairs[n].Change, change) {
		t.Error("a pair from another function was changed")
	}
}

func TestEquilibrationFindsUnlikeUnits(t *testing.T) {
	const n = 60
	rng := rand.New(rand.NewPCG(1, 4))
	h, units := gram(rng, 20*n, n), normals(rng, n)
	h.Apply(func(i, j int, v float64) float64 { return v * math.Pow(1e3, units[i]+units[j]) }, h.Dense)
	found := slices.Repeat([]float64{1}, n)
	if seen, _ := numeric.NewEquilibration(n).Refine(h, found); !seen {
		t.Fatal("it saw nothing")
	}
	if floats.Div(found, h.diagonal()); floats.Max(found) > 1e3*floats.Min(found) {
		t.Errorf("the scales are off by %v to %v", floats.Min(found), floats.Max(found))
	}
}

func TestTheLineSearchMeetsWolfeInAnyUnits(t *testing.T) {
	type function func(a float64) (value, slope float64)
	for name, c := range map[string]struct {
		f    function
		want numeric.Outcome
	}{
		"a parabola":    {func(a float64) (float64, float64) { return (a - 1) * (a - 1), 2 * (a - 1) }, numeric.Accepted},
		"an offset":     {func(a float64) (float64, float64) { return 1e17 + (a-1)*(a-1), 2 * (a - 1) }, numeric.Accepted},
		"a kink":        {func(a float64) (float64, float64) { return math.Abs(a - 1), math.Copysign(1, a-1) }, numeric.Accepted},
		"a barrier":     {func(a float64) (float64, float64) { return -2*a - math.Log(1-a), 1/(1-a) - 2 }, numeric.Accepted},
		"a slope":       {func(a float64) (float64, float64) { return -a, -1 }, numeric.Unbounded},
		"a wrong slope": {func(a float64) (float64, float64) { return 1 + a, -1 }, numeric.Failed},
	} {
		for _, first := range []float64{1e-12, 1, 1e12} {
			value, slope := c.f(0)
			search, outcome, last := numeric.NewLineSearch(first), numeric.Searching, 0.0
			for outcome == numeric.Searching {
				a := search.Length
				var there float64
				there, last = c.f(a)
				outcome = search.Judge(numeric.Trial{Rise: there - value, Noise: numeric.Rounding * math.Abs(value), Before: a * slope, After: a * last})
			}
			if outcome != c.want || outcome == numeric.Accepted && last < 0.9*slope {
				t.Errorf("%s from %v: got outcome %v at %v", name, first, outcome, search.Length)
			}
		}
	}
}

// The shortest vector s of a hull has s·v ≥ s·s for every v in it.
func TestTheHullFindsItsShortestVector(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 5))
	for trial := range 50 {
		n := 1 + trial%7
		var all [][]float64
		for range 4 * n {
			v := normals(rng, n)
			v[0] += float64(trial % 3)
			all = append(all, v)
		}
		var hull numeric.Hull
		hull.Add(all[0])
		gap := math.Inf(1)
		for round := 0; round < 100 && gap > 1e-12; round++ {
			s := hull.Shortest
			least := slices.MinFunc(all, func(a, b []float64) int { return int(math.Copysign(1, floats.Dot(s, a)-floats.Dot(s, b))) })
			gap = floats.Dot(s, s) - floats.Dot(s, least)
			hull.Add(least)
		}
		if gap > 1e-12 {
			t.Errorf("trial %d: a gap of %v is left", trial, gap)
		}
	}
}

// The last column repeats the first, and the mean dwarfs the spread, which AᵀA itself would lose.
func TestMomentsKeepTheMeanAndTheCovariance(t *testing.T) {
	const width = 4
	rng, moments := rand.New(rand.NewPCG(1, 6)), numeric.NewMoments(width)
	for _, count := range []int{2, 127, 128, 1000} {
		moments.Reset()
		all := mat.NewDense(count, width, normals(rng, count*width))
		for i := range count {
			row := all.RawRowView(i)
			floats.AddConst(1e6, row)
			row[width-1] = row[0]
			moments.Add(row)
		}
		few := mat.NewDense(width+1, width, moments.Rows())
		var got, want mat.SymDense
		stat.CovarianceMatrix(&got, few, nil)
		stat.CovarianceMatrix(&want, all, nil)
		got.ScaleSym(width/(width+1.0), &got)
		want.ScaleSym(float64(count-1)/float64(count), &want)
		if off := stat.Mean(mat.Col(nil, 1, few), nil) - stat.Mean(mat.Col(nil, 1, all), nil); math.Abs(off) > 1e-8 || !mat.EqualApprox(&got, &want, 1e-8) {
			t.Errorf("%d rows: the mean is off by %.2g, and the covariance is %v, want %v", count, off, got.RawSymmetric().Data, want.RawSymmetric().Data)
		}
	}
}
