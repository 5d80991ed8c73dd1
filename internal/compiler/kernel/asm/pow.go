package main

import "math"

// pow maps registers 0 and 4 to aᵇ in register 0, and overwrites those up to 12.
// It is ±exp(b·log|a|). The exponential magnifies the error of its operand, so that is kept in two numbers.
func (g *generator) pow() {
	const x, t, low, given, a, b, high, excess vec = 0, 1, 3, 4, 9, 10, 11, 12
	g.do(move, a, x)
	g.do(move, b, given)
	g.do(and, x, x, ^signBit)
	g.longLog(high, low)

	// b·log|a| = x − excess. It is 0 if either factor is, even where the other is not finite.
	g.do(mul, x, b, high)
	g.do(move, excess, x)
	g.do(mulSub, excess, b, high)
	g.do(mulSub, excess, b, low)
	g.do(zero, t)
	g.choose(x, b, equal, t, t, x)
	g.choose(x, high, equal, t, t, x)
	g.do(and, low, excess, ^signBit)
	g.choose(excess, low, less, constant(0x1p-30), excess, t) // a larger one belongs to an x out of range
	g.exp()
	g.do(move, t, constant(1))
	g.do(sub, t, t, excess)
	g.do(mul, x, x, t)
	g.signOfPower(a, b)
}

// longLog sets high + low to the logarithm of register 0, which is not negative, to within 2⁻⁵⁹.
// It is log's series, with s = f/(2 + f) and the leading terms in two parts.
func (g *generator) longLog(high, low vec) {
	const x, f, e, s, z, series, t, inverse vec = 0, 1, 2, 4, 5, 6, 7, 8
	g.reduceLog()
	g.do(add, t, f, constant(2))
	g.do(move, inverse, constant(1))
	g.do(div, inverse, inverse, t)
	g.do(mul, s, f, inverse)
	// What s lacks is (f − s(2 + f))/(2 + f), where f − 2s is exact.
	g.do(move, low, f)
	g.do(mulSub, low, s, constant(2))
	g.do(mulSub, low, s, f)
	g.do(mul, low, low, inverse)
	g.do(mul, z, s, s)
	g.do(mulAdd, low, low, z) // the slope of atanh is about 1 + s²
	g.do(add, low, low, low)
	g.do(mulAdd, low, e, constant(ln2Low))
	g.polynomial(series, z, t, inverse, atanhSeries(11))
	g.do(mul, z, z, s)
	g.do(mul, series, series, z)

	g.do(mul, high, e, constant(ln2High))
	g.do(add, s, s, s)
	for _, term := range []vec{s, series} { // Dekker's sum, as each term is smaller than high or high is 0
		g.do(add, t, high, term)
		g.do(sub, high, high, t)
		g.do(add, high, high, term)
		g.do(add, low, low, high)
		g.do(move, high, t)
	}
	g.do(add, t, high, low)
	g.do(sub, high, high, t)
	g.do(add, low, low, high)
	g.choose(t, x, equal, constant(0), constant(math.Inf(-1)), t)
	g.choose(high, x, notLess, constant(math.Inf(1)), x, t)
}

// signOfPower turns |a|ᵇ in register 0 into aᵇ. That has a's sign for an odd b, and is NaN for a finite a < 0 and a fraction b.
func (g *generator) signOfPower(a, b vec) {
	const x, distance, even, t vec = 0, 1, 2, 3
	const allEven = 1 << 53 // From here on numbers are even, so adding it rounds to an even one.
	g.do(and, distance, b, ^signBit)
	g.do(move, t, constant(allEven))
	g.do(minimum, distance, t, distance)
	g.do(add, even, distance, t)
	g.do(sub, even, even, t)
	g.do(sub, distance, distance, even)
	g.do(and, distance, distance, ^signBit)

	g.do(move, t, constant(math.NaN()))
	g.choose(t, a, equal, constant(math.Inf(-1)), x, t)
	g.choose(t, a, less, constant(0), t, x)
	g.choose(t, distance, equal, constant(0), x, t)
	g.do(and, even, a, signBit)
	g.do(xor, x, x, even)
	g.choose(x, distance, equal, constant(1), x, t)
}
