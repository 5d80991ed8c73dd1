package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// The pooling kernels take four 2×2 windows at a time, in 256-bit registers on
// either instruction set. Lanes hold the windows in the order 0, 2, 1, 3.
const swapMiddleLanes = operand.U8(0b11_01_10_00)

func (g *generator) poolKernels() {
	g.poolKernel("pool", "Pool", func(pooled mem, whole [2]mem) {
		g.loadCorners(whole)
		for i := 1; i < 4; i++ {
			g.VBLENDVPD(ymm(4+i), ymm(i), ymm(0), ymm(0))
		}
		g.VPERMPD(swapMiddleLanes, ymm(0), ymm(0))
		g.VMOVUPD(ymm(0), pooled)
	})
	g.poolKernel("unpool", "Unpool", func(pooled mem, whole [2]mem) {
		g.VPERMPD(swapMiddleLanes, pooled, ymm(0))
		for i := 3; i > 0; i-- { // the last corner to take the lead is the winner
			g.VANDPD(ymm(0), ymm(4+i), ymm(i))
			g.VANDNPD(ymm(0), ymm(4+i), ymm(0))
		}
		for row, at := range whole {
			g.VUNPCKLPD(ymm(2*row+1), ymm(2*row), ymm(8))
			g.VUNPCKHPD(ymm(2*row+1), ymm(2*row), ymm(9))
			g.VMOVUPD(ymm(8), at)
			g.VMOVUPD(ymm(9), at.Offset(32))
		}
	})
}

// poolKernel runs body on each four windows, with register 4+i set where corner
// i beats those before it. The last four of a row may overlap the four before.
func (g *generator) poolKernel(field, name string, body func(pooled mem, whole [2]mem)) {
	const signature = "(pooled, whole, keys *float64, rows, pooledStride, stride int)"
	g.entry("%s: %s,", field, g.begin(name, signature, signature))
	pooled, whole, keys := g.param("pooled"), g.param("whole"), g.param("keys")
	pooledStride, stride := g.param("pooledStride"), g.param("stride")
	last := g.read(pooledStride)
	g.SUBQ(operand.U8(32), last)
	g.repeat(g.param("rows"), func() {
		col, below, keysBelow := g.counter(), g.read(whole), g.read(keys)
		g.ADDQ(stride, below)
		g.ADDQ(stride, keysBelow)
		windows := func(top, bottom reg.Register) [2]mem {
			return [2]mem{{Base: top, Index: col, Scale: 2}, {Base: bottom, Index: col, Scale: 2}}
		}
		top := g.newLabel("windows")
		g.Label(string(top))
		g.CMPQ(col, last)
		g.CMOVQGT(last, col)
		g.loadCorners(windows(keys, keysBelow))
		for i := 1; i < 4; i++ {
			g.VCMPPD(less, ymm(i), ymm(0), ymm(4+i))
			g.VCMPPD(unordered, ymm(i), ymm(i), ymm(8))
			g.VORPD(ymm(8), ymm(4+i), ymm(4+i))
			if i < 3 {
				g.VBLENDVPD(ymm(4+i), ymm(i), ymm(0), ymm(0))
			}
		}
		body(mem{Base: pooled, Index: col, Scale: 1}, windows(whole, below))
		g.ADDQ(operand.U8(32), col)
		g.CMPQ(col, pooledStride)
		g.JLT(top)
		g.ADDQ(pooledStride, pooled)
		g.LEAQ(mem{Base: whole, Index: stride, Scale: 2}, whole)
		g.LEAQ(mem{Base: keys, Index: stride, Scale: 2}, keys)
	})
	g.end()
}

// loadCorners puts corner i of each window in register i.
func (g *generator) loadCorners(rows [2]mem) {
	for row, at := range rows {
		g.VMOVUPD(at, ymm(8))
		g.VMOVUPD(at.Offset(32), ymm(9))
		g.VUNPCKLPD(ymm(9), ymm(8), ymm(2*row))
		g.VUNPCKHPD(ymm(9), ymm(8), ymm(2*row+1))
	}
}
