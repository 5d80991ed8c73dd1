package lasso

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/sparse"
)

// Each problem is ½‖Ay − b‖² + λ‖y‖₁, with two equal columns and an element that has no kink. It is solved
// down its path from the last solution, and checked by the conditions themselves.
func TestAWideLassoIsSolvedToTheEndOfItsPath(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	for trial := range 20 {
		rows, n := 5+rng.IntN(40), 50+rng.IntN(200)
		p := Problem{Design: make([]float64, rows*n), Slope: make([]float64, n+rows), Jump: make([]float64, n), MostSupport: rows + 1, Halted: func() error { return nil }}
		var diagonal []int
		for r := range rows {
			for j := range n {
				p.Design[r*n+j] = rng.NormFloat64()
			}
			p.Design[r*n+1], p.Slope[n+r], diagonal = p.Design[r*n+2], rng.NormFloat64(), append(diagonal, n+r)
		}
		p.Hessian = sparse.FromTriplets(n+rows, n+rows, diagonal, diagonal, slices.Repeat([]float64{1}, rows))
		s, z := NewSolver(n, rows), make([]float64, n+rows)
		for _, lambda := range []float64{100, 3, 0.1, 1e-5, 1} {
			for j := 1; j < n; j++ {
				p.Slope[j], p.Jump[j] = -lambda, 2*lambda
			}
			if err := s.Solve(p, z); err != nil {
				t.Fatalf("trial %d, λ = %v: %v", trial, lambda, err)
			}
			slopes := make([]float64, n)
			for r, row := range slices.Collect(slices.Chunk(p.Design, n)) {
				floats.AddScaled(slopes, floats.Dot(row, z[:n])+p.Slope[n+r], row)
			}
			for j, slope := range slopes {
				off := math.Abs(slope + math.Copysign(p.Jump[j]/2, z[j]))
				if z[j] == 0 {
					off = math.Abs(slope) - p.Jump[j]/2
				}
				if off > 1e-10 {
					t.Fatalf("trial %d, λ = %v: element %d is %v, with the slope %v", trial, lambda, j, z[j], slope)
				}
			}
		}
	}
}
