package exec

import "github.com/csbo/csbo/internal/compiler/kernel"

// pool lends memory to values whose lives do not overlap, which keeps a step
// within as few cache lines as it can. It holds the free memory by its size.
type pool map[int][][]float64

func (p pool) take(size int) []float64 {
	free := p[size]
	if len(free) == 0 {
		return kernel.Alloc(size)
	}
	p[size] = free[:len(free)-1]
	return free[len(free)-1]
}

func (p pool) give(data []float64) { p[len(data)] = append(p[len(data)], data) }
