package parallel

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestTheSumIsOneTreeForAnyNumberOfWorkers(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for count := 1; count <= 20; count++ {
		terms := make([]float64, count)
		for i := range terms {
			terms[i] = rng.NormFloat64() * math.Exp(10*rng.NormFloat64()) // so that the order shows
		}
		var tree func(lo, hi int) float64
		tree = func(lo, hi int) float64 {
			if hi-lo == 1 {
				return terms[lo]
			}
			return tree(lo, middle(lo, hi)) + tree(middle(lo, hi), hi)
		}
		for workers := 1; workers <= min(count, 7); workers++ {
			sum := NewSum(count, 1, workers)
			for range 3 {
				got, err := sum.Run(func(_, i, _ int) ([]float64, error) { return terms[i : i+1], nil })
				if err != nil || got[0] != tree(0, count) {
					t.Fatalf("%d terms on %d workers: got %v, %v; want %v", count, workers, got, err, tree(0, count))
				}
			}
		}
	}
}

func TestASparseSumHasTheBitsOfTheDenseOne(t *testing.T) {
	const size, width = 60, 3
	term := func(_, i, _ int, to *Sparse) error {
		rng := rand.New(rand.NewPCG(1, uint64(i)))
		for start := rng.IntN(size/width) * width; start < size; start += rng.IntN(5) * width {
			to.Add(start, []float64{rng.NormFloat64(), math.Exp(10 * rng.NormFloat64()), 1})
		}
		return nil
	}
	for count := 1; count <= 20; count++ {
		want, _ := NewSum(count, size, 1).Run(func(_, i, _ int) ([]float64, error) {
			var s Sparse
			dense, err := make([]float64, size), term(0, i, 0, &s)
			s.AddTo(dense)
			return dense, err
		})
		for workers := 1; workers <= min(count, 3); workers++ {
			sum := NewSum(count, size, workers)
			for range 2 {
				err := sum.ComputeSparse(term)
				if got, _ := sum.Join(new([TallySize]float64)); err != nil || !slices.Equal(got, want) {
					t.Fatalf("%d terms on %d workers: got %v, %v; want %v", count, workers, got, err, want)
				}
			}
		}
	}
}

func TestTheLowestIndexGivesTheError(t *testing.T) {
	failures := map[int]error{3: errors.New("three"), 8: errors.New("eight")}
	for workers := 1; workers <= 4; workers++ {
		_, err := NewSum(10, 1, workers).Run(func(_, i, _ int) ([]float64, error) { return []float64{1}, failures[i] })
		if !errors.Is(err, failures[3]) {
			t.Errorf("%d workers: got %v", workers, err)
		}
	}
}
