package main

import "math"

// Each function maps register 0 to itself, with registers 1 to 8 as scratch.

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

// log writes x = 2ᵉ(1 + f) with 1 + f in [√½, √2). With s = f/(2 + f),
// log(1 + f) = 2 atanh s = f − s(f − Σ 2s²ᵏ/(2k+1)).
func (g *generator) log() {
	const x, f, e, bias, s, z, series vec = 0, 1, 2, 3, 4, 5, 6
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

	g.do(add, s, f, constant(2))
	g.do(div, s, f, s)
	g.do(mul, z, s, s)
	var atanh []float64
	for k := 1.0; k <= 10; k++ {
		atanh = append(atanh, 2/(2*k+1))
	}
	g.polynomial(series, z, 7, 8, atanh)
	g.do(scaleSub, series, z, f)
	g.do(mul, series, series, s)
	g.do(mulSub, series, e, constant(ln2Low))
	g.do(sub, f, f, series)
	g.do(mulAdd, f, e, constant(ln2High))

	g.choose(f, x, equal, constant(0), constant(math.Inf(-1)), f)
	g.choose(f, x, less, constant(0), constant(math.NaN()), f)
	g.choose(x, x, notLess, constant(math.Inf(1)), x, f)
}
