package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// block is a few vectors of one row of a grid.
type block struct {
	*generator
	row, col reg.Register
	vectors  int
	mask     mask
}

// at addresses vector i of the block, in a row that starts at base.
func (b block) at(base reg.Register, i int) mem {
	return mem{Base: base, Index: b.col, Scale: 1, Disp: i * b.vectorBytes()}
}

// eachBlock covers the grid at the start of args with blocks of unroll
// vectors, then single ones, then a partial one. startRow may be nil. body
// leaves its results in the first registers.
func (g *generator) eachBlock(args reg.Register, unroll int, startRow func(row reg.Register), body func(block)) {
	partial := g.loadMask(field(args, "grid_mask"), 15)
	out, row := g.read(field(args, "grid_out")), g.counter()
	g.repeat(g.read(field(args, "grid_rows")), func() {
		if startRow != nil {
			startRow(row)
		}
		col := g.counter()
		emit := func(vectors int, m mask) {
			b := block{g, row, col, vectors, m}
			body(b)
			for i := range vectors {
				g.store(g.vec(i), m, b.at(out, i))
			}
		}
		for vectors := unroll; vectors > 0; vectors = min(vectors-1, 1) {
			top, done, next := g.newLabel("block"), g.newLabel("done"), g.GP64()
			g.Label(string(top))
			g.LEAQ(mem{Base: col, Disp: vectors * g.vectorBytes()}, next)
			g.CMPQ(next, field(args, "grid_whole"))
			g.JGT(done)
			emit(vectors, mask{})
			g.ADDQ(operand.U32(vectors*g.vectorBytes()), col)
			g.JMP(top)
			g.Label(string(done))
		}
		g.eachPartial(field(args, "grid_mask"), partial, func(m mask) { emit(1, m) })
		g.ADDQ(field(args, "grid_stride"), out)
		g.INCQ(row)
	})
}

// readOperand loads the block of an operand struct into the registers from first on.
func (b block) readOperand(at mem, first int) {
	data, stride, contiguous := at, at.Offset(8), at.Offset(16)
	address := b.rowAddress(data, b.row, stride)
	b.ifNonZero(contiguous, func() {
		for i := range b.vectors {
			b.load(b.at(address, i), b.mask, b.vec(first+i))
		}
	}, func() {
		for i := range b.vectors {
			b.VBROADCASTSD(mem{Base: address}, b.vec(first+i))
		}
	})
}

func (g *generator) combineKernel() {
	const unroll, left, right = 4, 4, 8
	name, args := g.beginWithArgs("Combine", "combineArgs")
	g.entry("combine: %s,", name)
	g.eachBlock(args, unroll, nil, func(b block) {
		for i := range b.vectors {
			g.zero(g.vec(i))
		}
		g.each(field(args, "combineArgs_terms"), "combineTerm", func(term reg.Register) {
			b.readOperand(field(term, "combineTerm_a"), left)
			g.ifNonZero(field(term, "combineTerm_b"), func() {
				b.readOperand(field(term, "combineTerm_b"), right)
				for i := range b.vectors {
					g.VMULPD(g.vec(right+i), g.vec(left+i), g.vec(left+i))
				}
			}, nil)
			b.readOperand(field(term, "combineTerm_c"), right)
			for i := range b.vectors {
				g.VFMADD231PD(g.vec(right+i), g.vec(left+i), g.vec(i))
			}
		})
	})
	g.end()
}

// mapKernels emits one kernel for each function, which maps register 0, and
// register 1 if it is binary, to register 0.
func (g *generator) mapKernels() {
	a, b, t := g.vec(0), g.vec(1), g.vec(2)
	indicator := func(predicate operand.U8) func() {
		return func() {
			g.zero(t)
			g.choose(a, predicate, a, b, g.constant(1), t)
		}
	}
	// VMAXPD and VMINPD return b if either is NaN.
	extreme := func(instruction func(...op)) func() {
		return func() {
			instruction(b, a, t)
			g.choose(a, unordered, a, a, a, t)
		}
	}
	functions := []struct {
		kind   string
		binary bool
		emit   func()
	}{
		{"Abs", false, func() { g.VANDPD(g.bits(^uint64(signBit)), a, a) }},
		{"Sqrt", false, func() { g.VSQRTPD(a, a) }},
		{"ReLU", false, func() { g.zero(t); g.VMAXPD(a, t, a) }},
		{"Exp", false, g.exp},
		{"Log", false, g.log},
		{"Tanh", false, g.tanh},
		{"Sigmoid", false, g.sigmoid},
		{"Div", true, func() { g.VDIVPD(b, a, a) }},
		{"Maximum", true, extreme(g.VMAXPD)},
		{"Minimum", true, extreme(g.VMINPD)},
		{"Less", true, indicator(less)},
		{"LessEq", true, indicator(lessEq)},
		{"Equal", true, indicator(equal)},
		{"Mask", true, func() { g.zero(t); g.choose(a, less, t, b, a, t) }},
		{"Select", true, func() { g.zero(t); g.choose(a, less, t, b, a, t) }},
		{"Discard", true, func() { // a − a is 0 only if a is finite
			g.zero(t)
			g.VSUBPD(a, a, g.vec(3))
			g.choose(g.vec(3), equal, g.vec(3), t, a, t)
			g.choose(a, equal, b, t, g.vec(3), a)
		}},
	}
	g.entry("maps: map[prim.Kind]func(*mapArgs){")
	for _, f := range functions {
		name, args := g.beginWithArgs(f.kind, "mapArgs")
		g.entry("prim.%s: %s,", f.kind, name)
		g.eachBlock(args, 1, nil, func(b block) {
			b.readOperand(field(args, "mapArgs_a"), 0)
			if f.binary {
				b.readOperand(field(args, "mapArgs_b"), 1)
			}
			f.emit()
		})
		g.end()
	}
	g.entry("},")
}

// The predicates of VCMPPD.
const (
	equal     operand.U8 = 0x00
	unordered operand.U8 = 0x03
	less      operand.U8 = 0x11
	lessEq    operand.U8 = 0x12
	notLess   operand.U8 = 0x15 // true for NaN
)

// choose sets out to yes where the predicate holds of (a, b), and to no
// elsewhere. b and yes may be in memory. AVX2 overwrites register 14.
func (g *generator) choose(out op, predicate operand.U8, a, b, yes, no op) {
	if g.wide() {
		g.VCMPPD(predicate, b, a, reg.K2)
		g.VBLENDMPD(yes, no, reg.K2, out)
		return
	}
	g.VCMPPD(predicate, b, a, ymm(14))
	g.VBLENDVPD(ymm(14), yes, no, out)
}
