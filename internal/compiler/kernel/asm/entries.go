package main

import "fmt"

// entryKernels emits the products with the entries of a sparse row, each of which names a row of a table and scales it.
// A sum adds those multiples to one dense row, and a spread adds multiples of the dense row to them.
func (g *generator) entryKernels() {
	const most = 6 // parts of the dense row, which stay in registers
	g.numberKernel("sumColumn", "SumColumn", false)
	g.numberKernel("spreadColumn", "SpreadColumn", true)
	for _, spread := range []bool{false, true} {
		field := map[bool]string{false: "sum", true: "spread"}[spread]
		for _, m := range []mask{allLanes, oneLane} {
			unit := map[mask]string{allLanes: "Vectors", oneLane: "Numbers"}[m]
			g.entry("%s%s: []entryKernel{", field, unit)
			for parts := 1; parts <= most; parts++ {
				g.entryKernel(fmt.Sprint(map[bool]string{false: "Sum", true: "Spread"}[spread], unit, parts), spread, parts, m)
			}
			g.entry("},")
		}
	}
}

// entryKernel reads each index as the high half of a word, so before points at the index before the first. Meanwhile it
// asks for the row of the index after ahead. The table's stride is in bytes.
func (g *generator) entryKernel(name string, spread bool, parts int, m mask) {
	const scale, spare, first = scalar(0), vec(1), vec(2)
	g.entry("%s,", g.begin(name, "(row, table *float64, stride int, before, ahead *int32, scales *float64, count int)"))
	row, table, stride, before, ahead, scales := g.param("row"), g.param("table"), g.param("stride"), g.param("before"), g.param("ahead"), g.param("scales")
	bytes := map[mask]int{allLanes: g.vectorBytes(), oneLane: 8}[m]
	named := func(index gpr) gpr {
		address := g.read(mem{base: index})
		g.update(shiftRight, address, imm8(32))
		g.update(mul, address, stride)
		g.update(add, address, table)
		g.update(add, index, imm8(4))
		return address
	}
	for i := range parts {
		g.load(first+vec(i), mem{base: row, disp: i * bytes}, m)
	}
	g.repeat(g.param("count"), func() {
		picked, later := named(before), named(ahead)
		for at := 0; at < parts*bytes+56; at += 64 {
			g.prefetch(mem{base: later, disp: min(at, parts*bytes-8)}, 1)
		}
		g.load(scale, mem{base: scales}, allLanes)
		g.update(add, scales, imm8(8))
		for i := range parts {
			if at := (mem{base: picked, disp: i * bytes}); spread {
				g.load(spare, at, m)
				g.do(mulAdd, spare, scale, first+vec(i))
				g.store(at, spare, m)
			} else {
				g.addScaled(first+vec(i), scale, at, m, spare)
			}
		}
	})
	for i := 0; i < parts && !spread; i++ {
		g.store(mem{base: row, disp: i * bytes}, first+vec(i), m)
	}
	g.end()
}

// numberKernel is for a table of one column, and takes four entries at each of count turns. There the entries
// themselves are the wait, so it asks for those far ahead. A sum has four chains, and leaves them in row.
func (g *generator) numberKernel(field, name string, spread bool) {
	const value, picked, first, ahead = vec(0), vec(1), vec(2), 256
	g.entry("%s: %s,", field, g.begin(name, "(row, table *float64, before *int32, scales *float64, count int)"))
	row, table, before, scales := g.param("row"), g.param("table"), g.param("before"), g.param("scales")
	for i := range 4 {
		g.load(first+vec(i), mem{base: row, disp: 8 * i}, oneLane)
	}
	g.repeat(g.param("count"), func() {
		g.prefetch(mem{base: scales, disp: 8 * ahead}, 1)
		g.prefetch(mem{base: before, disp: 4 * ahead}, 1)
		for i := range 4 {
			g.scope(func() {
				index := g.read(mem{base: before, disp: 4 * i})
				g.update(shiftRight, index, imm8(32))
				at := mem{base: table, index: index, scale: 8}
				g.load(value, mem{base: scales, disp: 8 * i}, oneLane)
				g.load(picked, at, oneLane)
				if spread {
					g.do(mulAdd, picked, value, first)
					g.store(at, picked, oneLane)
				} else {
					g.do(mulAdd, first+vec(i), value, picked)
				}
			})
		}
		g.update(add, before, imm8(4*4))
		g.update(add, scales, imm8(4*8))
	})
	for i := 0; i < 4 && !spread; i++ {
		g.store(mem{base: row, disp: 8 * i}, first+vec(i), oneLane)
	}
	g.end()
}
