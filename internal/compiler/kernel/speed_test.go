package kernel

import (
	"fmt"
	"math/rand/v2"
	"testing"
)

// BenchmarkGemm runs products of m × n × depth on each instruction set.
func BenchmarkGemm(b *testing.B) {
	rng := rand.New(rand.NewPCG(1, 2))
	for _, isa := range Available() {
		for _, shape := range [][3]int{{64, 64, 64}, {256, 256, 256}, {32, 10, 512}, {1, 512, 64}} {
			m, n, depth := shape[0], shape[1], shape[2]
			product := Product{Dense(normals(rng, m*depth), depth), Dense(normals(rng, depth*n), n), depth}
			call := isa.Gemm(Dense(Alloc(m*n), n), m, n, []Product{product}, nil)
			b.Run(fmt.Sprintf("%s/%dx%dx%d", isa.Name, m, n, depth), func(b *testing.B) {
				for b.Loop() {
					call()
				}
				b.ReportMetric(2*float64(m*n*depth)*float64(b.N)/float64(b.Elapsed().Nanoseconds()), "GFLOP/s")
			})
		}
	}
}
