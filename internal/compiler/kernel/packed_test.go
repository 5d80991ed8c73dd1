package kernel

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestPackingChangesNoBit(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	dense := func(rows, cols int) Matrix {
		m := Dense(Alloc(rows*cols), cols)
		for i := range m.Data {
			m.Data[i] = rng.NormFloat64()
		}
		return m
	}
	for _, size := range [][4]int{{25, 33, 1, 130}, {packedRows + 7, 35, 129, 3}, {31, packedCols + 5, 260, 128}} {
		m, n, scale := size[0], size[1], 0.5
		products := []Product{{dense(m, size[2]), dense(size[2], n), size[2]}, {Matrix{dense(size[3], m).Data, 1, m}, dense(size[3], n), size[3]}}
		for _, isa := range Available() {
			want, bias := dense(m, n), Addend{&one, Dense(dense(1, n).Data, 0)}
			got := Dense(slices.Clone(want.Data), n)
			isa.Gemm(want, m, n, products, []Addend{{&scale, want}, bias})()
			isa.PackedGemm(got, m, n, products, []Addend{{&scale, got}, bias}, Alloc(2*PackedScratch))()
			if !slices.Equal(got.Data, want.Data) {
				t.Errorf("%s differs at the size %v", isa.Name, size)
			}
		}
	}
}
