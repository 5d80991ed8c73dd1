package main

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
)

func TestTheGradientIsTheSlopeOfTheReturn(t *testing.T) {
	const step = 1e-6
	m := newMarket(5)
	loss := func(shift float64) (value, slope float64) {
		m.forecast.Data[7] += shift
		arrays, err := solve(m)
		if err != nil {
			t.Fatal(err)
		}
		return -floats.Dot(arrays.Get("y"), m.returns.Data) / 5, arrays.Get("gradient")[7]
	}
	before, slope := loss(0)
	if after, _ := loss(step); slope == 0 || !(math.Abs((after-before)/step-slope) < 1e-6) {
		t.Errorf("the gradient is %v, and the slope %v", slope, (after-before)/step)
	}
}
