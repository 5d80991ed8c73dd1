package sparse

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

func never() error { return nil }

func random(rng *rand.Rand, height, width, entries int) *Matrix {
	var rows, columns []int
	var values []float64
	for range entries {
		rows, columns, values = append(rows, rng.IntN(height)), append(columns, rng.IntN(width)), append(values, rng.NormFloat64())
	}
	return FromTriplets(height, width, rows, columns, values)
}

func dense(m *Matrix) *mat.Dense { return mat.NewDense(m.Rows(), m.Columns, m.Dense()) }

func TestRepeatedTripletsAdd(t *testing.T) {
	m := FromTriplets(3, 2, []int{2, 0, 2, 2}, []int{1, 0, 0, 1}, []float64{1, 2, 3, 4})
	if !slices.Equal(m.Dense(), []float64{2, 0, 0, 0, 3, 5}) || !slices.Equal(m.Index, []int32{0, 0, 1}) {
		t.Errorf("got %+v", m)
	}
}

func TestProductsAgreeWithDenseOnes(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	var multiplier Multiplier
	var sum, mirror Matrix
	for range 50 {
		m, k, n := 1+rng.IntN(9), 1+rng.IntN(9), 1+rng.IntN(9)
		left, right := []*Matrix{random(rng, m, k, 12), random(rng, m, n, 5)}, []*Matrix{random(rng, k, n, 12), random(rng, n, n, 0)}
		multiplier.Sum(&sum, left, right)
		mirror.Transpose(&sum)
		var want mat.Dense
		want.Mul(dense(left[0]), dense(right[0]))
		if !mat.EqualApprox(dense(&mirror).T(), &want, 1e-12) || len(sum.Index) > MostEntries(left, right) {
			t.Fatalf("got %+v, want %v", sum, want)
		}
		x, got, again := random(rng, 1, n, 20).Dense(), make([]float64, m), make([]float64, m)
		sum.AddProduct(got, x)
		mirror.AddTransposedProduct(again, x)
		var image mat.VecDense
		image.MulVec(&want, mat.NewVecDense(n, x))
		if !floats.EqualApprox(got, image.RawVector().Data, 1e-12) || !floats.EqualApprox(got, again, 1e-12) {
			t.Fatalf("got %v and %v, want %v", got, again, image)
		}
	}
}

// quasiDefinite has a diagonal that dominates, with a random sign in each row.
func quasiDefinite(rng *rand.Rand, n, entries int) (lower *Matrix, diagonal []float64, negative int) {
	data := random(rng, n, n, entries).Dense()
	diagonal = slices.Repeat([]float64{1}, n)
	for i := range n {
		clear(data[i*n+i : (i+1)*n])
		if i == n-1 { // a dense row
			floats.AddConst(1, data[i*n:][:i])
		}
		for j, v := range data[i*n:][:i] {
			diagonal[i] += math.Abs(v)
			diagonal[j] += math.Abs(v)
		}
	}
	for i := range diagonal {
		if rng.IntN(2) == 0 {
			diagonal[i], negative = -diagonal[i], negative+1
		}
	}
	return FromDense(n, data), diagonal, negative
}

func TestLDLSolvesAndCountsNegativeEigenvalues(t *testing.T) {
	rng := rand.New(rand.NewPCG(3, 4))
	for trial := range 200 {
		n := 1 + rng.IntN(150)
		lower, diagonal, want := quasiDefinite(rng, n, rng.IntN(12*n))
		s, _ := Analyse(lower, never)
		f := s.NewLDL()
		negative, err := f.Factor(diagonal, lower.Value, never)
		x := random(rng, 1, n, 3*n).Dense()
		b := floats.MulTo(make([]float64, n), diagonal, x)
		lower.AddProduct(b, x)
		lower.AddTransposedProduct(b, x)
		f.Solve(b)
		if err != nil || negative != want || !floats.EqualApprox(b, x, 1e-10) || !s.Fits(lower) {
			t.Fatalf("trial %d: off by %.2g, with %d negative pivots for %d: %v", trial, floats.Distance(b, x, 2), negative, want, err)
		}
		if slices.Contains(f.values, 0) {
			t.Fatalf("trial %d: the count of %d entries holds some that are never filled", trial, s.Entries())
		}
	}
}

func grid(side int) *Matrix {
	var m Matrix
	m.Reset(side * side)
	for i := range side * side {
		if i%side > 0 {
			m.Append(i-1, -1)
		}
		if i >= side {
			m.Append(i-side, -1)
		}
		m.EndRow()
	}
	return &m
}

// The natural order of this grid fills a band of a million entries.
func TestOrderingKeepsAGridSparse(t *testing.T) {
	s, _ := Analyse(grid(100), never)
	if s.Entries() > 220_000 {
		t.Errorf("L has %d entries", s.Entries())
	}
}

func TestHaltingAndZeroPivots(t *testing.T) {
	m, stop, calls := grid(20), errors.New("stop"), 0
	later := func() error {
		if calls++; calls > 3 {
			return stop
		}
		return nil
	}
	if _, err := Analyse(m, later); !errors.Is(err, stop) {
		t.Errorf("the ordering returned %v", err)
	}
	s, _ := Analyse(m, never)
	calls = 0
	if _, err := s.NewLDL().Factor(slices.Repeat([]float64{4}, 400), m.Value, later); !errors.Is(err, stop) {
		t.Errorf("the factorisation returned %v", err)
	}
	if _, err := s.NewLDL().Factor(make([]float64, 400), m.Value, never); !errors.Is(err, ErrPivot) {
		t.Errorf("a zero diagonal gave %v", err)
	}
}
