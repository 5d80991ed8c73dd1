package main

func (g *generator) vectorKernels() {
	g.dotKernel("sumSquares", "SumSquares", "(a *float64, n int) float64", "a")
	g.dotKernel("dot", "Dot", "(a, b *float64, n int) float64", "b")
	g.addScaledKernel()
	g.copyKernel()
	g.transposeKernel()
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
