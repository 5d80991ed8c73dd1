package solvers

import (
	"fmt"
	"math"
	"math/bits"

	"github.com/csbo/csbo/internal/compiler/importer"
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

// checked allows 0 after the first steps, where a schedule may have decayed to it.
func (s Schedule) checked(name string, i int) (float64, error) {
	size, err := s.at(i)
	switch {
	case err != nil:
		return 0, fmt.Errorf("%s failed at step %d: %w", name, i, err)
	case !positive(size) && (size != 0 || i <= 1):
		return 0, fmt.Errorf("%s is %v at step %d, and must be positive and finite", name, size, i)
	}
	return size, nil
}

func (s Schedule) at(i int) (size float64, err error) {
	defer importer.Recover(&err)
	return s(i), nil
}

func positive(v float64) bool { return v > 0 && v <= math.MaxFloat64 }

// stepTable gives one worker the inner step sizes. It keeps the first, which every context needs.
type stepTable struct {
	schedule    Schedule
	kept, later []float64
}

func (t *stepTable) follow(schedule Schedule) { t.schedule, t.kept = schedule, t.kept[:0] }

// sizes lists those of count steps from first on. The list is valid until the next call.
func (t *stepTable) sizes(first, count int) (_ []float64, err error) {
	const mostKept = 1 << 16
	if end := first + count; end <= mostKept {
		if t.kept, err = t.extend(t.kept, len(t.kept), end); err != nil {
			return nil, err
		}
		return t.kept[first:end], nil
	}
	t.later, err = t.extend(t.later[:0], first, first+count)
	return t.later, err
}

func (t *stepTable) extend(sizes []float64, from, to int) ([]float64, error) {
	for i := from; i < to; i++ {
		size, err := t.schedule.checked("InnerStep", i)
		if err != nil {
			return sizes, invalid(err)
		}
		sizes = append(sizes, size)
	}
	return sizes, nil
}
