package main

import (
	"math"

	"github.com/mmcloughlin/avo/operand"
)

// Each function maps register 0 to itself, with registers 1 to 8 as scratch.

const (
	signBit  = 1 << 63
	oneBits  = 1023 << 52
	mantissa = 1<<52 - 1
	// Adding rounder leaves the nearest integer in a number's low bits.
	rounder = 3 << 51
	// ln2High ends in zeros, so that its product with an exponent is exact.
	ln2High = 0x1.62e42feep-1
	ln2Low  = math.Ln2 - ln2High
)

// polynomial sets out = Σ cᵢxⁱ, as an even and an odd half that run side by
// side. It leaves x² in square and overwrites odd.
func (g *generator) polynomial(out, x, square, odd op, c []float64) {
	g.VMULPD(x, x, square)
	for i := len(c) - 1; i >= 0; i-- {
		half := []op{out, odd}[i%2]
		if i >= len(c)-2 {
			g.VMOVUPD(g.constant(c[i]), half)
		} else {
			g.VFMADD213PD(g.constant(c[i]), square, half)
		}
	}
	g.VFMADD231PD(odd, x, out)
}

// reduceExp writes x = n·ln 2 + r with |r| ≤ ½ ln 2. It leaves eʳ − 1 in
// register 0 and n in register 1. Taylor's series to r¹³ is off by under 5e-18.
func (g *generator) reduceExp() {
	r, n, q, square, odd := g.vec(0), g.vec(1), g.vec(2), g.vec(3), g.vec(4)
	g.VMOVUPD(g.constant(rounder), n)
	g.VFMADD231PD(g.constant(math.Log2E), r, n)
	g.VSUBPD(g.constant(rounder), n, n)
	g.VFNMADD231PD(g.constant(ln2High), n, r)
	g.VFNMADD231PD(g.constant(ln2Low), n, r)
	var taylor []float64
	for k, factorial := 2.0, 2.0; k <= 13; k, factorial = k+1, factorial*(k+1) {
		taylor = append(taylor, 1/factorial)
	}
	g.polynomial(q, r, square, odd, taylor)
	g.VFMADD231PD(square, q, r)
}

// powerOfTwo replaces a whole number n by 2ⁿ, which must be a normal number.
func (g *generator) powerOfTwo(n op) {
	g.VADDPD(g.constant(rounder+1023), n, n)
	g.VPSLLQ(operand.U8(52), n, n)
}

// clamp limits register 0 by VMINPD or VMAXPD, in the order that keeps a NaN.
func (g *generator) clamp(instruction func(...op), limit float64) {
	g.VMOVUPD(g.constant(limit), g.vec(1))
	instruction(g.vec(0), g.vec(1), g.vec(0))
}

// exp scales by 2ⁿ in two halves, so that overflow and underflow come out right.
func (g *generator) exp() {
	x, n, half := g.vec(0), g.vec(1), g.vec(2)
	g.clamp(g.VMINPD, 710)
	g.clamp(g.VMAXPD, -746)
	g.reduceExp()
	g.VMOVUPD(g.constant(rounder), half)
	g.VFMADD231PD(g.constant(0.5), n, half)
	g.VSUBPD(g.constant(rounder), half, half)
	g.VSUBPD(half, n, n)
	g.powerOfTwo(half)
	g.powerOfTwo(n)
	g.VFMADD213PD(half, half, x)
	g.VMULPD(n, x, x)
}

// sigmoid is (1 or e)/(1 + e), with e = exp(−|x|).
func (g *generator) sigmoid() {
	x, top, original := g.vec(0), g.vec(1), g.vec(8)
	g.VMOVUPD(x, original)
	g.VORPD(g.bits(signBit), x, x)
	g.exp()
	g.choose(top, notLess, original, g.constant(0), g.constant(1), x)
	g.VADDPD(g.constant(1), x, x)
	g.VDIVPD(x, top, x)
}

// tanh is ±t/(t + 2), with t = exp(2|x|) − 1, which is accurate near 0.
func (g *generator) tanh() {
	x, scale, t, sign := g.vec(0), g.vec(1), g.vec(2), g.vec(8)
	g.VANDPD(g.bits(signBit), x, sign)
	g.VXORPD(sign, x, x)
	g.clamp(g.VMINPD, 20)
	g.VADDPD(x, x, x)
	g.reduceExp()
	g.powerOfTwo(scale)
	g.VSUBPD(g.constant(1), scale, t)
	g.VFMADD231PD(scale, x, t)
	g.VADDPD(g.constant(2), t, x)
	g.VDIVPD(x, t, x)
	g.VORPD(sign, x, x)
}

// log writes x = 2ᵉ(1 + f) with 1 + f in [√½, √2). With s = f/(2 + f),
// log(1 + f) = 2 atanh s = f − s(f − Σ 2s²ᵏ/(2k+1)).
func (g *generator) log() {
	x, f, e, bias, s, z, series := g.vec(0), g.vec(1), g.vec(2), g.vec(3), g.vec(4), g.vec(5), g.vec(6)
	const smallestNormal, lift = 0x1p-1022, 54
	g.VMULPD(g.constant(1<<lift), x, f)
	g.choose(f, less, x, g.constant(smallestNormal), f, x)
	g.VMOVUPD(g.constant(1<<52+1023), bias)
	g.choose(bias, less, x, g.constant(smallestNormal), g.constant(1<<52+1023+lift), bias)

	rootHalf := math.Float64bits(math.Sqrt(0.5))
	g.VPADDQ(g.bits(oneBits-rootHalf), f, f)
	g.VPSRLQ(operand.U8(52), f, e)
	g.VORPD(g.constant(1<<52), e, e)
	g.VSUBPD(bias, e, e)
	g.VANDPD(g.bits(mantissa), f, f)
	g.VPADDQ(g.bits(rootHalf), f, f)
	g.VSUBPD(g.constant(1), f, f)

	g.VADDPD(g.constant(2), f, s)
	g.VDIVPD(s, f, s)
	g.VMULPD(s, s, z)
	var atanh []float64
	for k := 1.0; k <= 10; k++ {
		atanh = append(atanh, 2/(2*k+1))
	}
	g.polynomial(series, z, g.vec(7), g.vec(8), atanh)
	g.VFNMADD213PD(f, z, series)
	g.VMULPD(s, series, series)
	g.VFNMADD231PD(g.constant(ln2Low), e, series)
	g.VSUBPD(series, f, f)
	g.VFMADD231PD(g.constant(ln2High), e, f)

	g.choose(f, equal, x, g.constant(0), g.constant(math.Inf(-1)), f)
	g.choose(f, less, x, g.constant(0), g.constant(math.NaN()), f)
	g.choose(x, notLess, x, g.constant(math.Inf(1)), x, f)
}
