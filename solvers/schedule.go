package solvers

import (
	"fmt"
	"math"
	"math/bits"
)

// Schedule gives the size of step i. It is called from several goroutines at
// once, and must depend on i alone.
type Schedule func(i int) float64

// Constant is the same size at every step.
func Constant(size float64) Schedule { return func(int) float64 { return size } }

// Harmonic is scale/(i + offset). The paper's experiments use β_t = Harmonic(β₀, 1).
func Harmonic(scale, offset float64) Schedule {
	return func(i int) float64 { return scale / (float64(i) + offset) }
}

// InverseSqrt is scale/√(i + 1). Algorithm 1 uses α_k = InverseSqrt(α₀).
func InverseSqrt(scale float64) Schedule {
	return func(i int) float64 { return scale / math.Sqrt(float64(i)+1) }
}

// Polynomial is scale/(i + offset)^power.
func Polynomial(scale, offset, power float64) Schedule {
	return func(i int) float64 { return scale / math.Pow(float64(i)+offset, power) }
}

// Cosine falls from first at step 0 to last at step horizon, along half a wave, and stays there.
func Cosine(first, last float64, horizon int) Schedule {
	return func(i int) float64 {
		if horizon < 1 {
			panic(fmt.Errorf("the cosine's horizon is %d, and must be at least 1", horizon))
		}
		return last + (first-last)*(1+math.Cos(math.Pi*float64(min(i, horizon))/float64(horizon)))/2
	}
}

// Halving is EpochSGD's scale/2ᵏ for the 2ᵏ steps of epoch k = 1, 2, ….
func Halving(scale float64) Schedule {
	return func(i int) float64 { return math.Ldexp(scale, 1-bits.Len(uint(i)+2)) }
}
