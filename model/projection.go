package model

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/relation"
)

// Projection keeps a variable within a closed convex set: it moves t, in place,
// to the set's nearest point. It is called after every step, from several
// goroutines at once, and must depend on t alone.
type Projection func(t Tensor) error

// Box keeps every element between low and high. Either may be infinite.
func Box(low, high float64) Projection { return box{low, high}.project }

// Bounds keeps each element between its own low and high, in row-major order. Any limit may be
// infinite, and a nil side has none.
func Bounds(low, high []float64) Projection {
	b := &bounds{low: slices.Clone(low), high: slices.Clone(high)}
	if low == nil {
		b.low = slices.Repeat([]float64{math.Inf(-1)}, len(high))
	}
	if high == nil {
		b.high = slices.Repeat([]float64{math.Inf(1)}, len(low))
	}
	b.fault = b.check()
	return b.project
}

// These are methods, not closures, so that each has one address by which solvers know it.
type (
	box    struct{ low, high float64 }
	bounds struct {
		low, high []float64
		fault     error
	}
	ball    float64
	simplex float64
)

func (b box) project(t Tensor) error {
	low, high := b.low, b.high
	if isEmpty(low, high) {
		return fmt.Errorf("the box from %v to %v is empty", low, high)
	}
	for i, v := range t.Data {
		t.Data[i] = min(max(v, low), high)
	}
	return nil
}

func isEmpty(low, high float64) bool {
	return !(low <= high) || math.IsInf(low, 1) || math.IsInf(high, -1)
}

func (b *bounds) check() error {
	if len(b.low) != len(b.high) || len(b.low) == 0 {
		return fmt.Errorf("model.Bounds has %d low limits and %d high ones, and needs one of each for every element", len(b.low), len(b.high))
	}
	for i, low := range b.low {
		if isEmpty(low, b.high[i]) {
			return fmt.Errorf("model.Bounds leaves element %d no value from %v to %v", i, low, b.high[i])
		}
	}
	return nil
}

func (b *bounds) project(t Tensor) error {
	if b.fault != nil {
		return b.fault
	}
	if len(t.Data) != len(b.low) {
		return &relation.Limits{Low: b.low, High: b.high, Elements: len(t.Data)}
	}
	for i, v := range t.Data {
		t.Data[i] = min(max(v, b.low[i]), b.high[i])
	}
	return nil
}

// Ball keeps the Euclidean length of the whole tensor at or below radius.
func Ball(radius float64) Projection { return ball(radius).project }

func (b ball) project(t Tensor) error {
	radius := float64(b)
	if !(radius > 0) {
		return fmt.Errorf("the ball's radius is %v, and must be positive", radius)
	}
	if length := floats.Norm(t.Data, 2); length > radius {
		floats.Scale(radius/length, t.Data)
	}
	return nil
}

// Simplex keeps the elements of the whole tensor at or above 0, with the given sum.
func Simplex(sum float64) Projection { return simplex(sum).project }

func (s simplex) project(t Tensor) error {
	sum := float64(s)
	if !(sum > 0) || math.IsInf(sum, 1) {
		return fmt.Errorf("the simplex's sum is %v, and must be positive and finite", sum)
	}
	// Measured from the largest element, the sum is not lost in rounding.
	floats.AddConst(-slices.Max(t.Data), t.Data)
	// The shift τ solves Σ max(tᵢ − τ, 0) = sum. Each pass drops the
	// elements below the last τ, until none drops (Michelot, 1986).
	shift := -sum
	for last := len(t.Data) + 1; ; {
		total, count := 0.0, 0
		for _, v := range t.Data {
			if v > shift {
				total, count = total+v, count+1
			}
		}
		if count >= last {
			break
		}
		shift, last = (total-sum)/float64(count), count
	}
	for i, v := range t.Data {
		t.Data[i] = max(v-shift, 0)
	}
	return nil
}
