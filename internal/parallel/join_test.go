package parallel

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"testing"

	"github.com/csbo/csbo/internal/ranks/rankstest"
)

func TestRanksMakeTheSameSumOfAFewMessages(t *testing.T) {
	rng := rand.New(rand.NewPCG(2, 2))
	for _, size := range []int{2, 3, 4, 5, 7, 24, 64} {
		for _, count := range []int{1, 2, 3, 5, 8, 13, 64, 100, 192, 1000} {
			terms := make([]float64, count)
			for i := range terms {
				terms[i] = rng.NormFloat64() * math.Exp(10*rng.NormFloat64())
			}
			term := func(_, i, _ int) ([]float64, error) { return terms[i : i+1], nil }
			want, _ := NewSum(count, 1, 1).Run(term)
			depth := bits.Len(uint(count - 1))

			err := rankstest.Run(t, size, func(r *rankstest.Rank) {
				first, end := Share(r, count)
				sum := NewSumAcross(r, count, 1, max(min(1+r.Rank()%3, end-first), 1))
				for round := range 2 {
					tally := [TallySize]float64{0: 1, TallySize - 1: float64(r.Rank())}
					_ = sum.Compute(term)
					got, err := sum.Join(&tally)
					if err != nil || got[0] != want[0] || tally != [TallySize]float64{0: float64(size), TallySize - 1: float64(size * (size - 1) / 2)} {
						t.Errorf("%d terms, rank %d of %d: got %v, %v and %v; want %v", count, r.Rank(), size, got, tally, err, want)
					}
					if round == 0 && size <= count && (r.Sent > depth || r.Steps > 2*depth) {
						t.Errorf("%d terms, rank %d of %d: %d messages, and a chain of %d", count, r.Rank(), size, r.Sent, r.Steps)
					}
				}
			})
			if err != nil {
				t.Errorf("%d terms on %d ranks: %v", count, size, err)
			}
		}
	}
}
