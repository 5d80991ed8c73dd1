package main

// The pooling kernels take four 2×2 windows at a time, whatever the vectors'
// width. Lanes hold the windows in the order 0, 2, 1, 3.
const (
	// Register i holds corner i, and leads+i is set where that beats the corners before it.
	firstCorner, leads    quad = 0, 4
	leftPairs, rightPairs quad = 8, 9
)

func (g *generator) poolKernels() {
	g.poolKernel("pool", "Pool", func(pooled mem, whole [2]mem) {
		g.loadCorners(whole)
		for i := quad(1); i < 4; i++ {
			g.blend(firstCorner, leads+i, i, firstCorner)
		}
		g.do(swapMiddle, firstCorner, firstCorner)
		g.store(pooled, firstCorner, allLanes)
	})
	g.poolKernel("unpool", "Unpool", func(pooled mem, whole [2]mem) {
		g.do(swapMiddle, firstCorner, pooled)
		for i := quad(3); i > 0; i-- { // the last corner to take the lead is the winner
			g.do(and, i, leads+i, firstCorner)
			g.do(andNot, firstCorner, firstCorner, leads+i)
		}
		for row, at := range whole {
			g.do(evenLanes, leftPairs, quad(2*row), quad(2*row+1))
			g.do(oddLanes, rightPairs, quad(2*row), quad(2*row+1))
			g.store(at, leftPairs, allLanes)
			g.store(at.offset(32), rightPairs, allLanes)
		}
	})
}

// poolKernel runs body on each four windows, once the keys have set the leads.
// The last four of a row may overlap the four before.
func (g *generator) poolKernel(field, name string, body func(pooled mem, whole [2]mem)) {
	const isNaN quad = 8
	g.entry("%s: %s,", field, g.begin(name, "(pooled, whole, keys *float64, rows, pooledStride, stride int)"))
	pooled, whole, keys := g.param("pooled"), g.param("whole"), g.param("keys")
	pooledStride, stride := g.param("pooledStride"), g.param("stride")
	last := g.read(pooledStride)
	g.update(sub, last, imm8(32))
	g.repeat(g.param("rows"), func() {
		col, below, keysBelow := g.counter(), g.read(whole), g.read(keys)
		g.update(add, below, stride)
		g.update(add, keysBelow, stride)
		windows := func(top, bottom gpr) [2]mem {
			return [2]mem{{base: top, index: col, scale: 2}, {base: bottom, index: col, scale: 2}}
		}
		top := g.newLabel("windows")
		g.label(top)
		g.update(minimum, col, last)
		g.loadCorners(windows(keys, keysBelow))
		for i := quad(1); i < 4; i++ {
			g.compare(leads+i, firstCorner, less, i)
			g.compare(isNaN, i, unordered, i)
			g.do(or, leads+i, leads+i, isNaN)
			if i < 3 {
				g.blend(firstCorner, leads+i, i, firstCorner)
			}
		}
		body(mem{base: pooled, index: col, scale: 1}, windows(whole, below))
		g.update(add, col, imm8(32))
		g.jumpIf(col, less, pooledStride, top)
		g.update(add, pooled, pooledStride)
		g.setAddress(whole, mem{base: whole, index: stride, scale: 2})
		g.setAddress(keys, mem{base: keys, index: stride, scale: 2})
	})
	g.end()
}

// loadCorners puts corner i of each window in register i.
func (g *generator) loadCorners(rows [2]mem) {
	for row, at := range rows {
		g.load(leftPairs, at, allLanes)
		g.load(rightPairs, at.offset(32), allLanes)
		g.do(evenLanes, quad(2*row), leftPairs, rightPairs)
		g.do(oddLanes, quad(2*row+1), leftPairs, rightPairs)
	}
}
