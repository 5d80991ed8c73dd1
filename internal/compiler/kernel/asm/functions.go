package main

import "math"

// Each function maps register 0 to itself, with registers 1 to 8 as scratch unless it names more.

const (
	signBit  bits = 1 << 63
	oneBits  bits = 1023 << 52
	mantissa bits = 1<<52 - 1
	// Adding rounder leaves the nearest integer in a number's low bits.
	rounder = 3 << 51
	// ln2High ends in zeros, so that its product with an exponent is exact.
	ln2High = 0x1.62e42feep-1
	ln2Low  = math.Ln2 - ln2High
)

// polynomial sets out = Σ cᵢxⁱ, as an even and an odd half that run side by
// side. It leaves x² in square and overwrites odd.
func (g *generator) polynomial(out, x, square, odd vec, c []float64) {
	g.do(mul, square, x, x)
	for i := len(c) - 1; i >= 0; i-- {
		half := []vec{out, odd}[i%2]
		if i >= len(c)-2 {
			g.do(move, half, constant(c[i]))
		} else {
			g.do(scaleAdd, half, square, constant(c[i]))
		}
	}
	g.do(mulAdd, out, x, odd)
}

// reduceExp writes x = n·ln 2 + r with |r| ≤ ½ ln 2. It leaves eʳ − 1 in
// register 0 and n in register 1. Taylor's series to r¹³ is off by under 5e-18.
func (g *generator) reduceExp() {
	const r, n, q, square, odd vec = 0, 1, 2, 3, 4
	g.do(move, n, constant(rounder))
	g.do(mulAdd, n, r, constant(math.Log2E))
	g.do(sub, n, n, constant(rounder))
	g.do(mulSub, r, n, constant(ln2High))
	g.do(mulSub, r, n, constant(ln2Low))
	var taylor []float64
	for k, factorial := 2.0, 2.0; k <= 13; k, factorial = k+1, factorial*(k+1) {
		taylor = append(taylor, 1/factorial)
	}
	g.polynomial(q, r, square, odd, taylor)
	g.do(mulAdd, r, q, square)
}

// powerOfTwo replaces a whole number n by 2ⁿ, which must be a normal number.
func (g *generator) powerOfTwo(n vec) {
	g.do(add, n, n, constant(rounder+1023))
	g.do(shiftLeft, n, n, imm8(52))
}

// clamp limits register 0 by minimum or maximum, in the order that keeps a NaN.
func (g *generator) clamp(op opcode, limit float64) {
	g.do(move, vec(1), constant(limit))
	g.do(op, vec(0), vec(1), vec(0))
}

// exp scales by 2ⁿ in two halves, so that overflow and underflow come out right.
func (g *generator) exp() {
	const x, n, half vec = 0, 1, 2
	g.clamp(minimum, 710)
	g.clamp(maximum, -746)
	g.reduceExp()
	g.do(move, half, constant(rounder))
	g.do(mulAdd, half, n, constant(0.5))
	g.do(sub, half, half, constant(rounder))
	g.do(sub, n, n, half)
	g.powerOfTwo(half)
	g.powerOfTwo(n)
	g.do(scaleAdd, x, half, half)
	g.do(mul, x, x, n)
}

// sigmoid is (1 or e)/(1 + e), with e = exp(−|x|).
func (g *generator) sigmoid() {
	const x, top, original vec = 0, 1, 8
	g.do(move, original, x)
	g.do(or, x, x, signBit)
	g.exp()
	g.choose(top, original, notLess, constant(0), constant(1), x)
	g.do(add, x, x, constant(1))
	g.do(div, x, top, x)
}

// tanh is ±t/(t + 2), with t = exp(2|x|) − 1, which is accurate near 0.
func (g *generator) tanh() {
	const x, scale, t, sign vec = 0, 1, 2, 8
	g.do(and, sign, x, signBit)
	g.do(xor, x, x, sign)
	g.clamp(minimum, 20)
	g.do(add, x, x, x)
	g.reduceExp()
	g.powerOfTwo(scale)
	g.do(sub, t, scale, constant(1))
	g.do(mulAdd, t, x, scale)
	g.do(add, x, t, constant(2))
	g.do(div, x, t, x)
	g.do(or, x, x, sign)
}

// expm1 is 2ⁿ(eʳ − 1) + 2ⁿ − 1, which it halves first so that 2ⁿ is finite.
func (g *generator) expm1() {
	const x, n, half, t vec = 0, 1, 2, 3
	g.clamp(minimum, 710)
	g.clamp(maximum, -40)
	g.reduceExp()
	g.do(sub, half, n, constant(1))
	g.powerOfTwo(half)
	g.do(sub, t, half, constant(0.5))
	g.do(mulAdd, t, x, half)
	g.do(add, t, t, t)
	g.do(zero, half)
	g.choose(x, n, equal, half, x, t)
}

// erfSeries is a fit of q(x) = −log(erfc x)/x on [0, 6], by least squares in the relative error of erf at 120 Chebyshev points.
var erfSeries = []float64{
	1.1283791670955126, 0.6366197723676179, 0.10277260329970155, -0.01912844695514405, -0.00020919532184554112, 0.0016962111702599069,
	-0.0005901497705640095, 2.5964758940106507e-05, 6.426756606480758e-05, -2.9284067465407463e-05, 2.742847053853765e-06,
	3.6198627271612796e-06, -2.4747253485896152e-06, 8.824937270449286e-07, -1.8861893657271003e-07, 1.4133751518922211e-08,
	5.998254581209665e-09, -2.727572835648217e-09, 6.045736581958069e-10, -8.546487142635824e-11, 7.821319508283171e-12,
	-4.259706297724857e-13, 1.0542461805571513e-14,
}

// erf is ±(1 − exp(−|x|·q(|x|))), which is accurate near 0. From 6 on it rounds to ±1.
func (g *generator) erf() {
	const x, q, square, odd, sign vec = 0, 2, 3, 4, 8
	g.do(and, sign, x, signBit)
	g.do(xor, x, x, sign)
	g.clamp(minimum, 6)
	g.polynomial(q, x, square, odd, erfSeries)
	g.do(mul, x, x, q)
	g.do(or, x, x, signBit)
	g.expm1()
	g.do(and, x, x, ^signBit)
	g.do(or, x, x, sign)
}

// reduceLog writes register 0 as 2ᵉ(1 + f) with 1 + f in [√½, √2). It leaves f in register 1 and e in register 2.
func (g *generator) reduceLog() {
	const x, f, e, bias vec = 0, 1, 2, 3
	const smallestNormal, lift = 0x1p-1022, 54
	g.do(mul, f, x, constant(1<<lift))
	g.choose(f, x, less, constant(smallestNormal), f, x)
	g.do(move, bias, constant(1<<52+1023))
	g.choose(bias, x, less, constant(smallestNormal), constant(1<<52+1023+lift), bias)

	rootHalf := constant(math.Sqrt(0.5))
	g.do(addBits, f, f, oneBits-rootHalf)
	g.do(shiftRight, e, f, imm8(52))
	g.do(or, e, e, constant(1<<52))
	g.do(sub, e, e, bias)
	g.do(and, f, f, mantissa)
	g.do(addBits, f, f, rootHalf)
	g.do(sub, f, f, constant(1))
}

// atanhSeries lists the coefficients of (2 atanh s − 2s)/s³ in s².
func atanhSeries(terms float64) (c []float64) {
	for k := 1.0; k <= terms; k++ {
		c = append(c, 2/(2*k+1))
	}
	return c
}

// log takes s = f/(2 + f). Then log(1 + f) = 2 atanh s = f − s(f − Σ 2s²ᵏ/(2k+1)).
func (g *generator) log() {
	const x, f, e, s, z, series vec = 0, 1, 2, 4, 5, 6
	g.reduceLog()
	g.do(add, s, f, constant(2))
	g.do(div, s, f, s)
	g.do(mul, z, s, s)
	g.polynomial(series, z, 7, 8, atanhSeries(10))
	g.do(scaleSub, series, z, f)
	g.do(mul, series, series, s)
	g.do(mulSub, series, e, constant(ln2Low))
	g.do(sub, f, f, series)
	g.do(mulAdd, f, e, constant(ln2High))

	g.choose(f, x, equal, constant(0), constant(math.Inf(-1)), f)
	g.choose(f, x, less, constant(0), constant(math.NaN()), f)
	g.choose(x, x, notLess, constant(math.Inf(1)), x, f)
}

// log1p is log u + (x − (u − 1))/u, for u = 1 + x as it rounds. It overwrites register 9 too.
func (g *generator) log1p() {
	const x, u, correction vec = 0, 1, 9
	g.do(add, u, x, constant(1))
	g.do(sub, correction, u, constant(1))
	g.do(sub, correction, x, correction)
	g.do(div, correction, correction, u)
	g.choose(correction, correction, unordered, correction, constant(0), correction) // u is 0 or infinite
	g.do(move, x, u)
	g.log()
	g.do(add, x, x, correction)
}

// softplus is max(x, 0) + log(1 + f), with f = exp(−|x|). That is at most 1, so log's series needs more terms and no reduction.
func (g *generator) softplus() {
	const f, s, z, series, square, odd, positive vec = 0, 1, 2, 3, 4, 5, 8
	g.do(zero, positive)
	g.do(maximum, positive, positive, f)
	g.do(or, f, f, signBit)
	g.exp()
	g.do(add, s, f, constant(2))
	g.do(div, s, f, s)
	g.do(mul, z, s, s)
	g.polynomial(series, z, square, odd, atanhSeries(16))
	g.do(scaleSub, series, z, f)
	g.do(mulSub, f, series, s)
	g.do(add, f, f, positive)
}

// largestAngle is the size from which the sine leaves a number as it is, for package kernel to finish.
const largestAngle = 1 << 30

// sine is sin(x + quarters·π/2). It writes x = n·π/2 + r with |r| ≤ π/4, by Cody and Waite's
// method with π/2 in three parts, and takes ±sin r or ±cos r by the last two bits of n + quarters.
func (g *generator) sine(quarters float64) {
	const x, n, quadrant, r, z, sin, cos, square, odd vec = 0, 1, 2, 3, 4, 5, 6, 7, 8
	const first, second = 0x1.921fb54442d18p0, 0x1.1a62633145c07p-54
	g.do(move, quadrant, constant(rounder))
	g.do(mulAdd, quadrant, x, constant(2/math.Pi))
	g.do(sub, n, quadrant, constant(rounder))
	g.do(add, quadrant, quadrant, constant(quarters))
	g.do(move, r, x)
	for _, part := range []float64{first, second, math.Pi/2 - first - second} {
		g.do(mulSub, r, n, constant(part))
	}
	var taylor [2][]float64 // of (cos r − 1)/r² and (sin r − r)/r³, in r²
	for k, term := 2, -0.5; k <= 17; k++ {
		taylor[k%2] = append(taylor[k%2], term)
		term /= float64((k + 1) * (1 - k%2*2))
	}
	g.do(mul, z, r, r)
	g.polynomial(cos, z, square, odd, taylor[0])
	g.do(scaleAdd, cos, z, constant(1))
	g.polynomial(sin, z, square, odd, taylor[1])
	g.do(mul, z, z, r)
	g.do(scaleAdd, sin, z, r)

	g.do(shiftLeft, n, quadrant, imm8(63))
	g.do(or, n, n, oneBits)
	g.choose(sin, n, less, constant(0), cos, sin)
	g.do(shiftLeft, n, quadrant, imm8(62))
	g.do(and, n, n, signBit)
	g.do(xor, sin, sin, n)
	g.do(and, n, x, ^signBit)
	g.choose(x, n, less, constant(largestAngle), sin, x)
}
