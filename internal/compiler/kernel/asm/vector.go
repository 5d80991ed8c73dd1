package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func (g *generator) vectorKernels() {
	g.sumSquaresKernel()
	g.addScaledKernel()
	g.copyKernel()
	g.transposeKernel()
}

// eachVector visits the parameter n's elements, a positive multiple of 32,
// with the index of the vector in its block of 32 and its address in an array.
func (g *generator) eachVector(visit func(i int, in func(array reg.Register) mem)) {
	blocks, offset := g.param("n"), g.counter()
	g.SHRQ(operand.U8(5), blocks)
	g.repeat(blocks, func() {
		for i := range 32 / g.width {
			visit(i, func(array reg.Register) mem {
				return mem{Base: array, Index: offset, Scale: 1, Disp: i * g.vectorBytes()}
			})
		}
		g.ADDQ(operand.U32(32*8), offset)
	})
}

func (g *generator) sumSquaresKernel() {
	const signature, firstSum = "(a *float64, n int) float64", 4
	g.entry("sumSquares: %s,", g.begin("SumSquares", signature, signature))
	sums, a := 32/g.width, g.param("a")
	for i := range sums {
		g.zero(g.vec(firstSum + i))
	}
	g.eachVector(func(i int, in func(reg.Register) mem) {
		g.VMOVUPD(in(a), g.vec(0))
		g.VFMADD231PD(g.vec(0), g.vec(0), g.vec(firstSum+i))
	})
	for i := 1; i < sums; i++ {
		g.VADDPD(g.vec(firstSum+i), g.vec(firstSum), g.vec(firstSum))
	}
	result, _ := g.ReturnIndex(0).Resolve() // the signature has a result
	g.storeTotals(firstSum, 1, result.Addr)
	g.end()
}

func (g *generator) addScaledKernel() {
	const signature = "(out, a, b *float64, scale float64, n int)"
	g.entry("addScaled: %s,", g.begin("AddScaled", signature, signature))
	out, a, b := g.param("out"), g.param("a"), g.param("b")
	scale, _ := g.Param("scale").Resolve() // the signature has it
	g.VBROADCASTSD(scale.Addr, g.vec(1))
	g.eachVector(func(_ int, in func(reg.Register) mem) {
		g.VMOVUPD(in(a), g.vec(0))
		g.VFMADD231PD(in(b), g.vec(1), g.vec(0))
		g.VMOVUPD(g.vec(0), in(out))
	})
	g.end()
}

func (g *generator) copyKernel() {
	const signature = "(out, a, next *float64, n int)"
	g.entry("copy: %s,", g.begin("Copy", signature, signature))
	out, a, next := g.param("out"), g.param("a"), g.param("next")
	g.eachVector(func(i int, in func(reg.Register) mem) {
		if i*g.vectorBytes()%64 == 0 {
			g.PREFETCHT1(in(next))
		}
		g.VMOVUPD(in(a), g.vec(0))
		g.VMOVUPD(g.vec(0), in(out))
	})
	g.end()
}

// transposeKernel turns four rows into four columns, a 4×4 block at a time.
func (g *generator) transposeKernel() {
	const signature = "(out *float64, outStride int, in *float64, inStride, blocks int)"
	g.entry("transpose: %s,", g.begin("Transpose", signature, signature))
	out, outStride, in := g.param("out"), g.param("outStride"), g.param("in")
	outRows, inRows := g.rowsOf(out, outStride, 4), g.rowsOf(in, g.param("inStride"), 4)
	g.repeat(g.param("blocks"), func() {
		for col := 0; col < 4; col += 2 {
			for i := range 2 { // two columns of rows i and i+2
				g.VMOVUPD(inRows[i].Offset(8*col), xmm(i))
				g.VINSERTF128(operand.U8(1), inRows[i+2].Offset(8*col), ymm(i), ymm(i))
			}
			g.VUNPCKLPD(ymm(1), ymm(0), ymm(2))
			g.VUNPCKHPD(ymm(1), ymm(0), ymm(3))
			g.VMOVUPD(ymm(2), outRows[col])
			g.VMOVUPD(ymm(3), outRows[col+1])
		}
		g.ADDQ(operand.U8(4*8), in)
		g.LEAQ(mem{Base: out, Index: outStride, Scale: 4}, out)
	})
	g.end()
}
