package exec

import (
	"slices"

	"github.com/csbo/csbo/internal/compiler/kernel"
)

// pool lends memory to values whose lives do not overlap, which keeps a step
// within as few cache lines as it can.
type pool struct {
	all, free [][]float64
}

func (p *pool) take(size int) []float64 {
	for i, data := range slices.Backward(p.free) {
		if len(data) == size {
			p.free = slices.Delete(p.free, i, i+1)
			return data
		}
	}
	p.all = append(p.all, kernel.Alloc(size))
	return p.all[len(p.all)-1]
}

func (p *pool) give(data []float64) { p.free = append(p.free, data) }

func (p *pool) giveAll() { p.free = slices.Clone(p.all) }
