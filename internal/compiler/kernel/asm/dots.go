package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/operand"
)

func (g *generator) dotsKernels() {
	g.entry("dots: map[tileShape]func(*dotsArgs){")
	for rows := 1; rows <= g.width/2; rows++ {
		for cols := 1; cols <= 5; cols++ {
			g.dotsKernel(rows, cols)
		}
	}
	g.entry("},")
}

// dotsKernel keeps one vector of partial sums for each element of a tile, in
// the registers from firstSum up. Those below hold a's rows, a row of b and the mask.
func (g *generator) dotsKernel(rows, cols int) {
	const firstSum = 6
	name, args := g.beginWithArgs(fmt.Sprintf("Dots%dx%d", rows, cols), "dotsArgs")
	g.entry("{%d, %d, false}: %s,", rows, cols, name)
	arg := func(name string) mem { return field(args, "dotsArgs_"+name) }

	out, a, b := g.read(arg("out")), g.read(arg("a")), g.read(arg("b"))
	g.repeat(g.read(arg("tiles")), func() {
		for i := range rows * cols {
			g.zero(g.vec(firstSum + i))
		}
		aAt, bAt := g.read(a), g.read(b)
		aRows, bRows := g.rowsOf(aAt, arg("aStride"), rows), g.rowsOf(bAt, arg("bStride"), cols)
		step := func(m mask) {
			for i := range rows {
				g.load(aRows[i], m, g.vec(i))
			}
			for j := range cols {
				g.load(bRows[j], m, g.vec(4))
				for i := range rows {
					g.VFMADD231PD(g.vec(i), g.vec(4), g.vec(firstSum+i*cols+j))
				}
			}
		}
		g.ifNonZero(arg("vectors"), func() {
			g.repeat(g.read(arg("vectors")), func() {
				step(mask{})
				g.ADDQ(operand.U8(g.vectorBytes()), aAt)
				g.ADDQ(operand.U8(g.vectorBytes()), bAt)
			})
		}, nil)
		g.ifNonZero(arg("mask"), func() { step(g.loadMask(arg("mask"), 5)) }, nil)

		outAt := g.read(out)
		for i := range rows {
			for j := 0; j < cols; j += 4 {
				g.storeTotals(firstSum+i*cols+j, min(4, cols-j), mem{Base: outAt, Disp: 8 * j})
			}
			g.ADDQ(arg("outStride"), outAt)
		}
		g.ADDQ(arg("outStep"), out)
		g.ADDQ(arg("aStep"), a)
		g.ADDQ(arg("bStep"), b)
	})
	g.end()
}

// storeTotals adds up the lanes of up to four registers, always in the same
// order, and stores the totals side by side. It overwrites registers 0 to 3.
func (g *generator) storeTotals(first, count int, to mem) {
	halves := make([]op, count)
	for i := range halves {
		halves[i] = ymm(first + i)
		if g.wide() {
			g.VEXTRACTF64X4(operand.U8(1), g.vec(first+i), ymm(i))
			g.VADDPD(halves[i], ymm(i), ymm(i))
			halves[i] = ymm(i)
		}
	}
	for i := 0; i < count; i += 2 {
		g.VHADDPD(halves[min(i+1, count-1)], halves[i], ymm(i))
		g.VEXTRACTF128(operand.U8(1), ymm(i), xmm(i+1))
		g.VADDPD(xmm(i+1), xmm(i), xmm(i))
		if i+1 < count {
			g.VMOVUPD(xmm(i), to.Offset(8*i))
		} else {
			g.VMOVSD(xmm(i), to.Offset(8*i))
		}
	}
}
