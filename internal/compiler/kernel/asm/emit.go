package main

import "fmt"

func (g *generator) vectorBytes() int { return 8 * g.width }

// field addresses a Go struct's field by its name in go_asm.h, such as gemmArgs_out.
func field(base gpr, name string) mem { return mem{base: base, symbol: name} }

// sizeOf is a Go struct's size, as an address that far past base.
func sizeOf(base gpr, name string) mem { return field(base, name+"__size") }

// lengthOf addresses the length in a slice header.
func lengthOf(slice mem) mem { return slice.offset(8) }

// beginWithArgs starts a function of one pointer to a Go struct, and loads it.
func (g *generator) beginWithArgs(name, structName string) (string, gpr) {
	name = g.begin(name, "(args *"+structName+")")
	return name, g.param("args")
}

func (g *generator) param(name string) gpr { return g.read(g.params[name]) }

// read copies a word into a new register.
func (g *generator) read(from value) gpr {
	r := g.newRegister()
	g.set(r, from)
	return r
}

func (g *generator) counter() gpr { return g.read(imm8(0)) }

// rowAddress returns base + row·stride.
func (g *generator) rowAddress(base mem, row gpr, stride mem) gpr {
	address := g.read(stride)
	g.update(mul, address, row)
	g.update(add, address, base)
	return address
}

// rowsOf returns the addresses of some rows, which all follow base.
func (g *generator) rowsOf(base gpr, stride value, count int) []mem {
	rows := []mem{{base: base}}
	if count == 1 {
		return rows
	}
	step := g.read(stride)
	for i := 1; i < count; i++ {
		row := mem{base: base, index: step, scale: i}
		if i&(i-1) != 0 || i > g.maxScale { // not a scale that an address can have
			row.index, row.scale = g.newRegister(), 1
			g.setAddress(row.index, mem{base: step, index: rows[i-1].index, scale: rows[i-1].scale})
		}
		rows = append(rows, row)
	}
	return rows
}

func (g *generator) newLabel(stem string) string {
	g.labels++
	return fmt.Sprint(stem, g.labels)
}

// repeat emits a loop that counts a positive register down to 0.
func (g *generator) repeat(count gpr, body func()) {
	top := g.newLabel("loop")
	g.label(top)
	g.scope(body)
	g.countDown(count, top)
}

// each loops over a Go slice of structs that is not empty.
func (g *generator) each(slice mem, structName string, body func(element gpr)) {
	g.scope(func() {
		element := g.read(slice)
		g.repeat(g.read(lengthOf(slice)), func() {
			body(element)
			g.setAddress(element, sizeOf(element, structName))
		})
	})
}

// ifNonZero runs body if a word in memory is not 0, and else otherwise, which may be nil.
func (g *generator) ifNonZero(word mem, body, otherwise func()) {
	skip := g.newLabel("skip")
	g.jumpIf(word, equal, imm8(0), skip)
	body()
	if otherwise != nil {
		done := g.newLabel("done")
		g.jump(done)
		g.label(skip)
		otherwise()
		skip = done
	}
	g.label(skip)
}

// eachPartial emits body for the lanes that a laneMask enables, if any: once
// for one lane, once for two, and once for more. The mask must be loaded.
func (g *generator) eachPartial(laneMask mem, body func(mask)) {
	g.ifNonZero(laneMask, func() {
		done := g.newLabel("done")
		for _, lanes := range []mask{oneLane, twoLanes} {
			other := g.newLabel("other")
			g.jumpIf(laneMask, notEqual, imm8(1<<lanes-1), other)
			body(lanes)
			g.jump(done)
			g.label(other)
		}
		body(map[int]mask{4: threeLanes, 8: loadedLanes}[g.width])
		g.label(done)
	}, nil)
}

// addScaled adds scale times the vector at an address to sum. A partial vector passes through spare.
func (g *generator) addScaled(sum vec, scale scalar, at mem, m mask, spare vec) {
	if m == allLanes {
		g.do(mulAdd, sum, scale, at)
		return
	}
	g.load(spare, at, m)
	g.do(mulAdd, sum, scale, spare)
}
