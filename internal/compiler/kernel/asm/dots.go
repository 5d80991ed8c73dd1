package main

import "fmt"

func (g *generator) dotsKernels() {
	g.entry("dots: map[tileShape]func(*dotsArgs){")
	for rows := 1; rows <= 4; rows++ {
		for cols := 1; cols <= 5 && (rows <= g.registers/8 || cols == 1); cols++ {
			g.entry("{%d, %d, false}: %s,", rows, cols, g.dotsKernel(fmt.Sprintf("Dots%dx%d", rows, cols), rows, cols, false))
		}
	}
	g.entry("},")
	g.entry("rowDots: %s,", g.dotsKernel("RowDots", 4, 1, true))
}

// dotsKernel keeps one vector of partial sums for each element of a tile, in
// the registers from firstSum up. Those below hold a's rows, a row of b and the mask.
// If paired, each row of a has a row of b to itself.
func (g *generator) dotsKernel(name string, rows, cols int, paired bool) string {
	const bRow, spare, firstSum vec = 4, 5, 6
	name, args := g.beginWithArgs(name, "dotsArgs")
	height := cols
	if paired {
		height = rows
	}
	arg := func(name string) mem { return field(args, "dotsArgs_"+name) }
	sum := func(i, j int) vec { return firstSum + vec(i*cols+j) }

	out, a, b := g.read(arg("out")), g.read(arg("a")), g.read(arg("b"))
	g.repeat(g.read(arg("tiles")), func() {
		for i := range vec(rows * cols) {
			g.do(zero, firstSum+i)
		}
		aAt, bAt := g.read(a), g.read(b)
		aRows, bRows := g.rowsOf(aAt, arg("aStride"), rows), g.rowsOf(bAt, arg("bStride"), height)
		step := func(m mask) {
			for i := range rows {
				g.load(vec(i), aRows[i], m)
			}
			for j := range height {
				if g.load(bRow, bRows[j], m); paired {
					g.do(mulAdd, sum(j, 0), bRow, vec(j))
					continue
				}
				for i := range rows {
					g.do(mulAdd, sum(i, j), bRow, vec(i))
				}
			}
		}
		g.ifNonZero(arg("vectors"), func() {
			g.repeat(g.read(arg("vectors")), func() {
				step(allLanes)
				g.update(add, aAt, imm8(g.vectorBytes()))
				g.update(add, bAt, imm8(g.vectorBytes()))
			})
		}, nil)
		g.ifNonZero(arg("mask"), func() {
			g.loadMask(arg("mask"), spare)
			step(loadedLanes)
		}, nil)

		outAt := g.read(out)
		for i := range rows {
			for j := 0; j < cols; j += 4 {
				g.storeTotals(mem{base: outAt, disp: 8 * j}, sum(i, j), min(4, cols-j))
			}
			g.update(add, outAt, arg("outStride"))
		}
		g.update(add, out, arg("outStep"))
		g.update(add, a, arg("aStep"))
		g.update(add, b, arg("bStep"))
	})
	g.end()
	return name
}
