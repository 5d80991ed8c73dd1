package kernel

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/csbo/csbo/internal/compiler/prim"
)

func TestBlockedFactorsAreLAPACKs(t *testing.T) {
	eachVectorISA(t, func(t *testing.T, isa *ISA, rng *rand.Rand) {
		for n := leastBlocked; n < 70; n += 1 + rng.IntN(5) {
			ours, lapack, a, pivots := isa.Factoriser(n), prim.Unblocked{}, normals(rng, n*n), make([]int, n)
			same := func(name string, start []float64, run func(prim.Factoriser, []float64)) []float64 {
				got, want := slices.Clone(start), slices.Clone(start)
				run(lapack, want)
				run(ours, got)
				if off := floats.Distance(got, want, 2); !(off <= 1e-11*floats.Norm(want, 2)) {
					t.Errorf("%s of order %d is off by %v", name, n, off)
				}
				return got
			}
			lu := same("LU", a, func(f prim.Factoriser, a []float64) { f.LU(a, n, pivots) })
			for _, transposed := range []bool{false, true} {
				cols := size(rng)
				same("a solve", normals(rng, n*cols), func(f prim.Factoriser, b []float64) { f.Solve(lu, pivots, transposed, b, cols) })
			}

			var gram mat.SymDense
			gram.SymOuterK(1, mat.NewDense(n, 2*n, normals(rng, 2*n*n)))
			clear(a)
			for i := range n {
				for j := range i + 1 {
					a[i*n+j] = gram.At(i, j)
				}
			}
			same("Cholesky", a, func(f prim.Factoriser, a []float64) { f.Cholesky(a, n) })
			if a[n*n-1] = []float64{0, math.NaN()}[n%2]; ours.Cholesky(a, n) {
				t.Errorf("a matrix of order %d passes for positive definite", n)
			}
		}
	})
}

func TestBlockedFactorsAllocateNothing(t *testing.T) {
	const n = 2*leastBlocked + 1
	f, a, pivots := Best().Factoriser(n), normals(rand.New(rand.NewPCG(1, 2)), 2*n*n), make([]int, n)
	if count := testing.AllocsPerRun(3, func() {
		f.LU(a[:n*n], n, pivots)
		f.Solve(a[:n*n], pivots, true, a[n*n:], n)
	}); count > 0 {
		t.Errorf("they allocate %v times", count)
	}
}
