package prim

import "math"

func neg(a float64) float64      { return -a }
func square(a float64) float64   { return a * a }
func relu(a float64) float64     { return max(a, 0) }
func softplus(a float64) float64 { return max(a, 0) + math.Log1p(math.Exp(-math.Abs(a))) }

func add(a, b float64) float64     { return a + b }
func sub(a, b float64) float64     { return a - b }
func mul(a, b float64) float64     { return a * b }
func div(a, b float64) float64     { return a / b }
func second(_, b float64) float64  { return b }
func maximum(a, b float64) float64 { return max(a, b) }
func minimum(a, b float64) float64 { return min(a, b) }
func less(a, b float64) float64    { return where(a < b, 1) }
func lessEq(a, b float64) float64  { return where(a <= b, 1) }
func equal(a, b float64) float64   { return where(a == b, 1) }
func mask(a, b float64) float64    { return where(b > 0, a) }

// guard stands in for what a factor b = 0 will cancel. The square of a stand-in is finite too.
func guard(a, b float64) float64 {
	switch {
	case b != 0:
	case math.IsInf(a, 0):
		return math.Copysign(0x1p500, a)
	case a == 0, math.IsNaN(a):
		return 0x1p-500
	}
	return a
}

// logSoftplus is a itself where softplus(a) is eᵃ to the last bit.
func logSoftplus(a float64) float64 {
	if a < -37 {
		return a
	}
	return math.Log(softplus(a))
}
func discard(a, b float64) float64 { return where(b != 0 || math.Abs(a) <= math.MaxFloat64, a) }

func where(condition bool, value float64) float64 {
	if condition {
		return value
	}
	return 0
}

func sign(a float64) float64 {
	if a == 0 || math.IsNaN(a) {
		return a
	}
	return math.Copysign(1, a)
}

// log scales subnormal numbers up first: math.Log on amd64 gets them wrong.
func log(a float64) float64 {
	if 0 < a && a < 0x1p-1022 {
		return math.Log(a*0x1p54) - 54*math.Ln2
	}
	return math.Log(a)
}

// sigmoid takes exp of a non-positive number only, so it never overflows.
func sigmoid(a float64) float64 {
	e := math.Exp(-math.Abs(a))
	if a < 0 {
		return e / (1 + e)
	}
	return 1 / (1 + e)
}
