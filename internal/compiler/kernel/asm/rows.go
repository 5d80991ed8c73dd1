package main

// rowKernels emits the two that move rows between a list and the places that picks name in a table.
func (g *generator) rowKernels() {
	g.rowKernel("pickRows", "PickRows", func(list, table mem, m mask) {
		g.load(vec(0), table, m)
		g.store(list, vec(0), m)
	})
	g.rowKernel("addRows", "AddRows", func(list, table mem, m mask) {
		g.load(vec(0), table, m)
		g.load(vec(1), list, m)
		g.do(add, vec(0), vec(0), vec(1))
		g.store(table, vec(0), m)
	})
}

// rowKernel first asks for the ends of all the rows, so that they come from memory together. Strides and widths are in bytes.
func (g *generator) rowKernel(field, name string, move func(list, table mem, m mask)) {
	const signature = "(list *float64, listStride int, table *float64, tableStride int, picks *int, pickStride, count, width int)"
	g.entry("%s: %s,", field, g.begin(name, signature))
	list, width, last := g.param("list"), g.param("width"), g.param("width")
	g.update(sub, last, imm8(8))
	eachRow := func(body func(row gpr)) {
		g.scope(func() {
			pick := g.param("picks")
			g.repeat(g.param("count"), func() {
				row := g.read(mem{base: pick})
				g.update(mul, row, g.params["tableStride"])
				g.update(add, row, g.params["table"])
				body(row)
				g.update(add, pick, g.params["pickStride"])
			})
		})
	}
	eachRow(func(row gpr) {
		g.prefetch(mem{base: row}, 1)
		g.prefetch(mem{base: row, index: last, scale: 1}, 1)
	})
	eachRow(func(row gpr) {
		col, next := g.counter(), g.newRegister()
		for _, m := range []mask{allLanes, oneLane} {
			top, done, bytes := g.newLabel("move"), g.newLabel("done"), map[mask]int{allLanes: g.vectorBytes(), oneLane: 8}[m]
			g.label(top)
			g.setAddress(next, mem{base: col, disp: bytes})
			g.jumpIf(next, greater, width, done)
			move(mem{base: list, index: col, scale: 1}, mem{base: row, index: col, scale: 1}, m)
			g.set(col, next)
			g.jump(top)
			g.label(done)
		}
		g.update(add, list, g.params["listStride"])
	})
	g.end()
}
