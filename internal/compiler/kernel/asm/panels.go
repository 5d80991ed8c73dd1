package main

// The kernels of a Cholesky factor in panels of four rows. A panel's column is one quad, and its last four are the diagonal block.
const column, panelBlock = 4 * 8, 4 * 4 * 8

func (g *generator) panelKernels() {
	g.reduceKernel("reduceDiagonal", "ReduceDiagonal", false)
	g.reduceKernel("reduceBelow", "ReduceBelow", true)
	g.forwardKernel()
	g.backwardKernel()
}

// inBlock addresses row i and column j of the block at base.
func inBlock(base gpr, i, j int) mem { return mem{base: base, disp: j*column + 8*i} }

// eachPanelBlock runs body as often as a count says, which may be 0.
func (g *generator) eachPanelBlock(count gpr, body func()) {
	none := g.newLabel("none")
	g.jumpIf(count, equal, imm8(0), none)
	g.repeat(g.read(count), body)
	g.label(none)
}

// reduceKernel takes from a block the product of the blocks on its left with those of the pivot's panel. Below the diagonal, it then divides by the pivot's block.
func (g *generator) reduceKernel(field, name string, divide bool) {
	const left, number, first quad = 0, 1, 4
	g.entry("%s: %s,", field, g.begin(name, "(block, panel, pivot *float64, before int)"))
	block, panel, pivot := g.param("block"), g.param("panel"), g.param("pivot")
	for j := range 4 {
		g.load(first+quad(j), inBlock(block, 0, j), allLanes)
	}
	g.eachPanelBlock(g.param("before"), func() {
		for k := range 4 {
			g.load(left, inBlock(panel, 0, k), allLanes)
			for j := range 4 {
				g.do(broadcast, number, inBlock(pivot, j, k))
				g.do(mulSub, first+quad(j), left, number)
			}
		}
		g.update(add, panel, imm32(panelBlock))
		g.update(add, pivot, imm32(panelBlock))
	})
	for j := range 4 {
		for k := 0; divide && k <= j; k++ {
			if g.do(broadcast, number, inBlock(pivot, j, k)); k < j {
				g.do(mulSub, first+quad(j), first+quad(k), number)
			} else {
				g.do(mul, first+quad(j), first+quad(j), number)
			}
		}
		g.store(inBlock(block, 0, j), first+quad(j), allLanes)
	}
	g.end()
}

// substitute solves for four numbers in the given order, with a diagonal block or its transpose. Each is in all lanes of a register.
// A row is divided by its diagonal beforehand, so that each number waits for the last by only one multiply-add.
func (g *generator) substitute(v gpr, order [4]int, element func(i, j int) mem) {
	const first, number, inverse quad = 4, 8, 9
	for done, i := range order {
		x := first + quad(i)
		g.do(broadcast, inverse, element(i, i))
		g.do(broadcast, x, mem{base: v, disp: 8 * i})
		g.do(mul, x, x, inverse)
		for _, j := range order[:done] {
			g.do(broadcast, number, element(i, j))
			g.do(mul, number, number, inverse)
			g.do(mulSub, x, first+quad(j), number)
		}
		g.store(mem{base: v, disp: 8 * i}, x, oneLane)
	}
}

// forwardKernel sets v to L⁻¹·v.
func (g *generator) forwardKernel() {
	const number, first quad = 4, 0
	g.entry("forward: %s,", g.begin("Forward", "(factor, v *float64, panels int)"))
	block, start, v, before := g.param("factor"), g.param("v"), g.param("v"), g.counter()
	g.repeat(g.param("panels"), func() {
		g.load(first, mem{base: v}, allLanes)
		for k := quad(1); k < 4; k++ {
			g.do(zero, first+k)
		}
		known := g.read(start)
		g.eachPanelBlock(before, func() {
			for k := range 4 {
				g.do(broadcast, number, mem{base: known, disp: 8 * k})
				g.do(mulSub, first+quad(k), number, inBlock(block, 0, k))
			}
			g.update(add, block, imm32(panelBlock))
			g.update(add, known, imm8(column))
		})
		for k := quad(1); k < 4; k++ { // in the order in which they are ready
			g.do(add, first, first, first+k)
		}
		g.store(mem{base: v}, first, allLanes)
		g.substitute(v, [4]int{0, 1, 2, 3}, func(i, j int) mem { return inBlock(block, i, j) })
		g.update(add, block, imm32(panelBlock))
		g.update(add, v, imm8(column))
		g.update(add, before, imm8(1))
	})
	g.end()
}

// backwardKernel sets v to L⁻ᵀ·v. It begins at the last diagonal block, and at v's last four numbers. A block's column is summed
// from the bottom, so that only its last term waits for the block before.
func (g *generator) backwardKernel() {
	const known, first quad = 0, 4
	g.entry("backward: %s,", g.begin("Backward", "(last, v *float64, panels int)"))
	bottom, end, v, after := g.param("last"), g.param("v"), g.param("v"), g.counter()
	longest := g.param("panels")
	g.update(sub, longest, imm8(1))
	g.update(mul, longest, g.read(imm32(panelBlock)))
	g.repeat(g.param("panels"), func() {
		for j := range 4 {
			g.load(first+quad(j), mem{base: v, disp: 8 * j}, oneLane)
		}
		block, x, step := g.read(bottom), g.read(end), g.read(longest)
		g.eachPanelBlock(after, func() {
			g.load(known, mem{base: x}, allLanes)
			for j := range 4 {
				g.do(mulSub, first+quad(j), known, inBlock(block, 0, j))
			}
			g.update(sub, block, step)
			g.update(sub, step, imm32(panelBlock))
			g.update(sub, x, imm8(column))
		})
		g.storeTotals(mem{base: v}, vec(first), 4)
		g.substitute(v, [4]int{3, 2, 1, 0}, func(i, j int) mem { return inBlock(block, j, i) })
		g.update(sub, bottom, imm32(panelBlock))
		g.update(sub, v, imm8(column))
		g.update(add, after, imm8(1))
	})
	g.end()
}
