package main

import (
	"math"

	"github.com/csbo/csbo/model"
)

// startLinear gives a policy small weights, and hidden biases of 1. Nearly every ReLU is then on, so the network
// starts almost linear and bends only where the data asks. The usual start has random bends,
// which training leaves wherever there are no rows: just where a growing demand goes next.
func startLinear(policy []model.Var) {
	for i, v := range policy {
		switch {
		case len(v.Shape) == 2:
			bound := 0.5 / math.Sqrt(float64(v.Shape[0]))
			policy[i].Init = model.Uniform(-bound, bound)
		case i < len(policy)-1:
			policy[i].Init = model.Constant(1)
		}
	}
}
