package main

// block is a few vectors of one row of a grid.
type block struct {
	*generator
	row, col gpr
	vectors  vec
	mask     mask
}

// at addresses vector i of the block, in a row that starts at base.
func (b block) at(base gpr, i vec) mem {
	return mem{base: base, index: b.col, scale: 1, disp: int(i) * b.vectorBytes()}
}

// eachBlock covers the grid at the start of args with blocks of unroll
// vectors, then half as many and so on, then a partial one. startRow may be nil. body
// leaves its results in the first registers.
func (g *generator) eachBlock(args gpr, unroll int, startRow func(row gpr), body func(block)) {
	g.loadMask(field(args, "grid_mask"), scratch)
	out, row := g.read(field(args, "grid_out")), g.read(field(args, "grid_first"))
	whole := g.hoist(field(args, "grid_whole"))
	g.repeat(g.read(field(args, "grid_rows")), func() {
		if startRow != nil {
			startRow(row)
		}
		col := g.counter()
		emit := func(vectors int, m mask) {
			b := block{g, row, col, vec(vectors), m}
			body(b)
			for i := range b.vectors {
				g.store(b.at(out, i), i, m)
			}
		}
		for vectors := unroll; vectors > 0; vectors /= 2 {
			top, done, next := g.newLabel("block"), g.newLabel("done"), g.newRegister()
			if vectors == unroll {
				g.label(top)
			}
			g.setAddress(next, mem{base: col, disp: vectors * g.vectorBytes()})
			g.jumpIf(next, greater, whole, done)
			emit(vectors, allLanes)
			g.update(add, col, imm32(vectors*g.vectorBytes()))
			if vectors == unroll { // A smaller block fits at most once.
				g.jump(top)
			}
			g.label(done)
		}
		g.eachPartial(field(args, "grid_mask"), func(m mask) { emit(1, m) })
		g.update(add, out, field(args, "grid_stride"))
		g.update(add, row, imm8(1))
	})
}

// readOperand loads the block of an operand struct into the registers from first on.
func (b block) readOperand(at mem, first vec) {
	data, stride, contiguous := at, at.offset(8), at.offset(16)
	address := b.rowAddress(data, b.row, stride)
	b.ifNonZero(contiguous, func() {
		for i := range b.vectors {
			b.load(first+i, b.at(address, i), b.mask)
		}
	}, func() {
		for i := range b.vectors {
			b.do(broadcast, first+i, mem{base: address})
		}
	})
}

// factor gives vector i of a block of an operand, as the last argument of an operation.
type factor func(i vec) value

// withFactor emits body twice: for an operand struct that is contiguous, and for one that repeats a number. It may overwrite spare.
func (b block) withFactor(at mem, spare vec, body func(factor)) {
	data, stride, contiguous := at, at.offset(8), at.offset(16)
	b.scope(func() {
		address := b.rowAddress(data, b.row, stride)
		b.ifNonZero(contiguous, func() {
			body(func(i vec) value {
				if b.mask == allLanes {
					return b.at(address, i)
				}
				b.load(spare, b.at(address, i), b.mask)
				return spare
			})
		}, func() {
			b.do(broadcast, spare, mem{base: address})
			body(func(vec) value { return spare })
		})
	})
}

// combineKernel branches on the forms of a term's factors once for each block, and then reads each number once.
func (g *generator) combineKernel() {
	const unroll, product, first, second, third = 8, vec(8), 9, 10, 11
	name, args := g.beginWithArgs("Combine", "combineArgs")
	g.entry("combine: %s,", name)
	g.eachBlock(args, unroll, nil, func(block block) {
		for i := range block.vectors {
			g.do(zero, i)
		}
		addTerm := func(a, b, c factor) {
			for i := range block.vectors {
				left := a(i)
				if at, inMemory := left.(mem); inMemory {
					g.load(product, at, allLanes)
					left = product
				}
				if b != nil {
					g.do(mul, product, left, b(i))
					left = product
				}
				g.do(mulAdd, i, left, c(i))
			}
		}
		g.each(field(args, "combineArgs_terms"), "combineTerm", func(term gpr) {
			block.withFactor(field(term, "combineTerm_a"), first, func(a factor) {
				block.withFactor(field(term, "combineTerm_c"), third, func(c factor) {
					g.ifNonZero(field(term, "combineTerm_b"), func() {
						block.withFactor(field(term, "combineTerm_b"), second, func(b factor) { addTerm(a, b, c) })
					}, func() { addTerm(a, nil, c) })
				})
			})
		})
	})
	g.end()
}

func (g *generator) moveKernel() {
	name, args := g.beginWithArgs("Move", "mapArgs")
	g.entry("move: %s,", name)
	g.eachBlock(args, 4, nil, func(b block) { b.readOperand(field(args, "mapArgs_a"), 0) })
	g.end()
}

// mapKernels emits one kernel for each function, which maps register a, and
// register b if it is binary, to register a.
func (g *generator) mapKernels() {
	const unroll, t, finite vec = 4, 8, 9
	var a, b vec
	indicator := func(p predicate) func() {
		return func() {
			g.do(zero, t)
			g.choose(a, a, p, b, constant(1), t)
		}
	}
	extreme := func(op opcode) func() {
		return func() {
			g.do(op, t, a, b)
			g.choose(a, a, unordered, a, a, t)
		}
	}
	wherePositive := func() {
		g.do(zero, t)
		g.choose(a, t, less, b, a, t)
	}
	// A long function works in register 0, and needs most of the others.
	const unary, binary, long = 0, 1, 2
	functions := []struct {
		kind   string
		traits int
		emit   func()
	}{
		{"Abs", unary, func() { g.do(and, a, a, ^signBit) }},
		{"Sign", unary, func() {
			g.do(zero, t)
			g.choose(a, t, less, a, constant(1), a)
			g.choose(a, a, less, t, constant(-1), a)
		}},
		{"Sqrt", unary, func() { g.do(sqrt, a, a) }},
		{"NormRoot", unary, func() { g.do(sqrt, a, a) }},
		{"ReLU", unary, func() { g.do(zero, t); g.do(maximum, a, t, a) }},
		{"Exp", long, g.exp},
		{"Expm1", long, g.expm1},
		{"Log", long, g.log},
		{"Log1p", long, g.log1p},
		{"Sin", long, func() { g.sine(0) }},
		{"Cos", long, func() { g.sine(1) }},
		{"Tanh", long, g.tanh},
		{"Sigmoid", long, g.sigmoid},
		{"Softplus", long, g.softplus},
		{"Erf", long, g.erf},
		{"Pow", binary | long, g.pow},
		{"Div", binary, func() { g.do(div, a, a, b) }},
		{"Maximum", binary, extreme(maximum)},
		{"Minimum", binary, extreme(minimum)},
		{"Less", binary, indicator(less)},
		{"LessEq", binary, indicator(lessEq)},
		{"Equal", binary, indicator(equal)},
		{"Mask", binary, wherePositive},
		{"Select", binary, wherePositive},
		{"Discard", binary, func() { // a − a is 0 only if a is finite
			g.do(zero, t)
			g.do(sub, finite, a, a)
			g.choose(finite, finite, equal, t, a, t)
			g.choose(a, b, equal, t, finite, a)
		}},
	}
	g.entry("maps: map[prim.Kind]func(*mapArgs){")
	for _, f := range functions {
		name, args := g.beginWithArgs(f.kind, "mapArgs")
		g.entry("prim.%s: %s,", f.kind, name)
		vectors := int(unroll)
		var recorded *recording
		if f.traits == long {
			recorded = g.record(f.emit)
			vectors = recorded.copies()
		} else if f.traits&long != 0 {
			vectors = 1
		}
		g.eachBlock(args, vectors, nil, func(block block) {
			block.readOperand(field(args, "mapArgs_a"), 0)
			if f.traits&binary != 0 {
				block.readOperand(field(args, "mapArgs_b"), unroll)
			}
			if recorded != nil {
				recorded.interleave(block.vectors)
				return
			}
			for a = range block.vectors {
				b = unroll + a
				f.emit()
			}
		})
		g.end()
	}
	g.entry("},")
}
