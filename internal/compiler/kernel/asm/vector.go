package main

import (
	"fmt"
	"math"
)

func (g *generator) vectorKernels() {
	g.dotKernel("sumSquares", "SumSquares", "(a *float64, n int) float64", "a")
	g.dotKernel("dot", "Dot", "(a, b *float64, n int) float64", "b")
	g.addScaledKernel()
	g.copyKernel()
	g.transposeKernel()
	g.fourRowsKernels()
}

// fourRowsKernels work on four rows that lie anywhere, as those of a packed triangle do.
func (g *generator) fourRowsKernels() {
	const v, first vec = 0, 4
	const signature = "(four, v, r0, r1, r2, r3 *float64, n int)"
	eachVector := func(body func(at mem, rows [4]mem)) {
		offset, rows := g.counter(), [4]mem{}
		for i := range rows {
			rows[i] = mem{base: g.param(fmt.Sprint("r", i)), index: offset, scale: 1}
		}
		at := mem{base: g.param("v"), index: offset, scale: 1}
		vectors := g.param("n")
		g.update(shiftRight, vectors, imm8(math.Log2(float64(g.width))))
		g.repeat(vectors, func() {
			g.load(v, at, allLanes)
			body(at, rows)
			g.update(add, offset, imm8(g.vectorBytes()))
		})
	}

	g.entry("fourDots: %s,", g.begin("FourDots", signature))
	for i := range vec(4) {
		g.do(zero, first+i)
	}
	eachVector(func(_ mem, rows [4]mem) {
		for i, row := range rows {
			g.do(mulAdd, first+vec(i), v, row)
		}
	})
	g.storeTotals(mem{base: g.param("four")}, first, 4)
	g.end()

	g.entry("subtractFour: %s,", g.begin("SubtractFour", signature))
	scales := g.param("four")
	for i := range 4 {
		g.do(broadcast, first+vec(i), mem{base: scales, disp: 8 * i})
	}
	eachVector(func(at mem, rows [4]mem) {
		for i, row := range rows {
			g.do(mulSub, v, first+vec(i), row)
		}
		g.store(at, v, allLanes)
	})
	g.end()
}

// eachVector visits the parameter n's elements, a positive multiple of 32,
// with the index of the vector in its block of 32 and its address in an array.
func (g *generator) eachVector(visit func(i int, in func(array gpr) mem)) {
	blocks, offset := g.param("n"), g.counter()
	g.update(shiftRight, blocks, imm8(5))
	g.repeat(blocks, func() {
		for i := range 32 / g.width {
			visit(i, func(array gpr) mem {
				return mem{base: array, index: offset, scale: 1, disp: i * g.vectorBytes()}
			})
		}
		g.update(add, offset, imm32(32*8))
	})
}

// dotKernel multiplies the parameter a by another, or by itself.
func (g *generator) dotKernel(field, name, signature, other string) {
	const x, firstSum vec = 0, 4
	g.entry("%s: %s,", field, g.begin(name, signature))
	sums, a, b := vec(32/g.width), g.param("a"), g.param(other)
	for i := range sums {
		g.do(zero, firstSum+i)
	}
	g.eachVector(func(i int, in func(gpr) mem) {
		if g.load(x, in(a), allLanes); other == "a" {
			g.do(mulAdd, firstSum+vec(i), x, x)
		} else {
			g.do(mulAdd, firstSum+vec(i), x, in(b))
		}
	})
	for i := vec(1); i < sums; i++ {
		g.do(add, firstSum, firstSum, firstSum+i)
	}
	g.storeTotals(g.params["ret"], firstSum, 1)
	g.end()
}

func (g *generator) addScaledKernel() {
	const sum, scale = vec(0), scalar(1)
	g.entry("addScaled: %s,", g.begin("AddScaled", "(out, a, b *float64, scale float64, n int)"))
	out, a, b := g.param("out"), g.param("a"), g.param("b")
	g.load(scale, g.params["scale"], allLanes)
	g.eachVector(func(_ int, in func(gpr) mem) {
		g.load(sum, in(a), allLanes)
		g.do(mulAdd, sum, scale, in(b))
		g.store(in(out), sum, allLanes)
	})
	g.end()
}

func (g *generator) copyKernel() {
	g.entry("copy: %s,", g.begin("Copy", "(out, a, next *float64, n int)"))
	out, a, next := g.param("out"), g.param("a"), g.param("next")
	g.eachVector(func(i int, in func(gpr) mem) {
		if i*g.vectorBytes()%64 == 0 {
			g.prefetch(in(next), 2)
		}
		g.load(vec(0), in(a), allLanes)
		g.store(in(out), vec(0), allLanes)
	})
	g.end()
}

// transposeKernel turns four rows into four columns, a 4×4 block at a time.
func (g *generator) transposeKernel() {
	g.entry("transpose: %s,", g.begin("Transpose", "(out *float64, outStride int, in *float64, inStride, blocks int)"))
	out, outStride, in := g.param("out"), g.param("outStride"), g.param("in")
	outRows, inRows := g.rowsOf(out, outStride, 4), g.rowsOf(in, g.param("inStride"), 4)
	g.repeat(g.param("blocks"), func() {
		for col := 0; col < 4; col += 2 {
			for i := range 2 { // two columns of rows i and i+2
				g.loadHalves(quad(i), inRows[i].offset(8*col), inRows[i+2].offset(8*col))
			}
			g.do(evenLanes, quad(2), quad(0), quad(1))
			g.do(oddLanes, quad(3), quad(0), quad(1))
			g.store(outRows[col], quad(2), allLanes)
			g.store(outRows[col+1], quad(3), allLanes)
		}
		g.update(add, in, imm8(4*8))
		g.setAddress(out, mem{base: out, index: outStride, scale: 4})
	})
	g.end()
}
