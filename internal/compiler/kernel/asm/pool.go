package main

// Pool and Unpool take four 2×2 windows at a time, whatever the vectors'
// width. Lanes hold the windows in the order 0, 2, 1, 3.
const (
	// Register i holds corner i, and leads+i is set where that beats the corners before it.
	firstCorner, leads    quad = 0, 4
	leftPairs, rightPairs quad = 8, 9
)

// winnersKernel stores, for each window and plane, the offset of the largest key. Of equal ones the first wins, and a NaN beats all.
func (g *generator) winnersKernel() {
	const best, winner, key, lead, isNaN, rowOffset, offset, rowStep, colStep quad = 0, 1, 2, 3, 4, 5, 6, 7, 8
	name, args := g.beginWithArgs("Winners", "winnersArgs")
	g.entry("winners: %s,", name)
	out := g.read(field(args, "winnersArgs_out"))
	g.do(broadcast, rowStep, field(args, "winnersArgs_rowStep"))
	g.do(broadcast, colStep, field(args, "winnersArgs_colStep"))
	g.each(field(args, "winnersArgs_windows"), "window", func(window gpr) {
		row := g.read(field(args, "winnersArgs_keys"))
		g.update(add, row, field(window, "window_corner"))
		g.do(broadcast, rowOffset, field(window, "window_corner"))
		g.do(move, winner, rowOffset)
		g.load(best, mem{base: row}, allLanes)
		g.repeat(g.read(field(window, "window_rows")), func() {
			tap := g.read(row)
			g.do(move, offset, rowOffset)
			g.repeat(g.read(field(window, "window_cols")), func() {
				g.load(key, mem{base: tap}, allLanes)
				g.compare(lead, best, less, key)
				g.compare(isNaN, key, unordered, key)
				g.do(or, lead, lead, isNaN)
				g.blend(best, lead, key, best)
				g.blend(winner, lead, offset, winner)
				g.do(addBits, offset, offset, colStep)
				g.update(add, tap, field(args, "winnersArgs_colStep"))
			})
			g.do(addBits, rowOffset, rowOffset, rowStep)
			g.update(add, row, field(args, "winnersArgs_rowStep"))
		})
		g.store(mem{base: out}, winner, allLanes)
		g.update(add, out, imm8(32))
	})
	g.end()
}

func (g *generator) poolKernels() {
	g.winnersKernel()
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
