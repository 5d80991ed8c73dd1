package model

import (
	"fmt"
	"math/rand/v2"

	"gorgonia.org/gorgonia"
)

// Init says where a variable starts. It is a [Fill] or, for y only, a [Start].
type Init interface {
	isInit()
}

// Fill is an [Init] that writes numbers into a zeroed tensor. For x the
// generator follows the run's seed. For y it is fixed, so that every context
// of every run starts from the same point.
type Fill func(rng *rand.Rand, t Tensor) error

// Start is an [Init] that computes y's start from the current x and the
// context. No gradient flows through it.
type Start func(x, xi Inputs) *gorgonia.Node

func (Fill) isInit()  {}
func (Start) isInit() {}

// FromX starts y at the named tensor of x.
func FromX(name string) Start {
	return func(x, _ Inputs) *gorgonia.Node { return x.Get(name) }
}

// FromXi starts y at the named tensor of ξ.
func FromXi(name string) Start {
	return func(_, xi Inputs) *gorgonia.Node { return xi.Get(name) }
}

// Constant sets every element to value.
func Constant(value float64) Fill {
	return each(func(*rand.Rand) float64 { return value })
}

// Uniform draws every element uniformly between low and high.
func Uniform(low, high float64) Fill {
	return each(func(rng *rand.Rand) float64 { return low + (high-low)*rng.Float64() })
}

// Normal draws every element from a normal distribution.
func Normal(mean, deviation float64) Fill {
	return each(func(rng *rand.Rand) float64 { return mean + deviation*rng.NormFloat64() })
}

// Given starts at the given numbers, in row-major order.
func Given(data ...float64) Fill {
	return func(_ *rand.Rand, t Tensor) error {
		if len(data) != len(t.Data) {
			return fmt.Errorf("%d numbers were given, but shape %v holds %d", len(data), t.Shape, len(t.Data))
		}
		copy(t.Data, data)
		return nil
	}
}

func each(draw func(*rand.Rand) float64) Fill {
	return func(rng *rand.Rand, t Tensor) error {
		for i := range t.Data {
			t.Data[i] = draw(rng)
		}
		return nil
	}
}
