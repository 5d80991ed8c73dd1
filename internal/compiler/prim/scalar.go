package prim

import "math"

var unaryFuncs = [...]func(float64) float64{
	Neg:      func(a float64) float64 { return -a },
	Abs:      math.Abs,
	Sign:     sign,
	Ceil:     math.Ceil,
	Floor:    math.Floor,
	Sin:      math.Sin,
	Cos:      math.Cos,
	Exp:      math.Exp,
	Expm1:    math.Expm1,
	Log:      log,
	Log1p:    math.Log1p,
	Square:   func(a float64) float64 { return a * a },
	Sqrt:     math.Sqrt,
	NormRoot: math.Sqrt,
	Tanh:     math.Tanh,
	Sigmoid:  sigmoid,
	Softplus: func(a float64) float64 { return max(a, 0) + math.Log1p(math.Exp(-math.Abs(a))) },
	ReLU:     func(a float64) float64 { return max(a, 0) },
}

var binaryFuncs = [...]func(a, b float64) float64{
	Add:     func(a, b float64) float64 { return a + b },
	Sub:     func(a, b float64) float64 { return a - b },
	Mul:     func(a, b float64) float64 { return a * b },
	Div:     func(a, b float64) float64 { return a / b },
	Pow:     math.Pow,
	Maximum: func(a, b float64) float64 { return max(a, b) },
	Minimum: func(a, b float64) float64 { return min(a, b) },
	Less:    func(a, b float64) float64 { return where(a < b, 1) },
	LessEq:  func(a, b float64) float64 { return where(a <= b, 1) },
	Equal:   func(a, b float64) float64 { return where(a == b, 1) },
	Mask:    func(a, b float64) float64 { return where(b > 0, a) },
}

// Func returns an elementwise kind as a function. A unary one ignores b.
func (k Kind) Func() func(a, b float64) float64 {
	if k.Binary() {
		return binaryFuncs[k]
	}
	f := unaryFuncs[k]
	return func(a, _ float64) float64 { return f(a) }
}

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
