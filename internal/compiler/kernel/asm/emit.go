package main

import (
	"fmt"
	"math"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

type (
	op  = operand.Op
	mem = operand.Mem
)

func (g *generator) wide() bool { return g.width == 8 }

func (g *generator) vectorBytes() int { return 8 * g.width }

// vec, ymm and xmm name physical registers: avo would give AVX2 code the upper sixteen.
func (g *generator) vec(i int) op {
	if g.wide() {
		return reg.Vector.Lookup(reg.Index(i), reg.S512)
	}
	return ymm(i)
}

func ymm(i int) op { return reg.Vector.Lookup(reg.Index(i), reg.S256) }
func xmm(i int) op { return reg.Vector.Lookup(reg.Index(i), reg.S128) }

// low is the first two lanes of a vector register.
func low(vector op) op { return vector.(reg.Vec).AsX() }

// field addresses a Go struct's field by its name in go_asm.h, such as gemmArgs_out.
func field(base reg.Register, name string) mem {
	return mem{Base: base, Symbol: operand.Symbol{Name: name}}
}

// sizeOf is a Go struct's size, as an address that far past base.
func sizeOf(base reg.Register, name string) mem { return field(base, name+"__size") }

// lengthOf addresses the length in a slice header.
func lengthOf(slice mem) mem { return slice.Offset(8) }

// beginWithArgs starts a function of one pointer to a Go struct, and loads it.
func (g *generator) beginWithArgs(name, structName string) (string, reg.Register) {
	name = g.begin(name, "(args *"+structName+")", "(args *byte)")
	return name, g.param("args")
}

func (g *generator) param(name string) reg.Register { return g.Load(g.Param(name), g.GP64()) }

// read copies a word into a new register.
func (g *generator) read(from op) reg.Register {
	r := g.GP64()
	g.MOVQ(from, r)
	return r
}

func (g *generator) counter() reg.Register {
	r := g.GP64()
	g.XORQ(r, r)
	return r
}

// rowAddress returns base + row·stride.
func (g *generator) rowAddress(base, row, stride op) reg.Register {
	address := g.read(stride)
	g.IMULQ(row, address)
	g.ADDQ(base, address)
	return address
}

// rowsOf returns the addresses of up to six rows, which all follow base.
func (g *generator) rowsOf(base reg.Register, stride op, count int) []mem {
	rows := []mem{{Base: base}}
	if count == 1 {
		return rows
	}
	step := g.read(stride)
	for i := 1; i < count; i++ {
		row := mem{Base: base, Index: step, Scale: uint8(i)}
		if i == 3 || i == 5 { // not a scale that an address can have
			row.Index, row.Scale = g.GP64(), 1
			g.LEAQ(mem{Base: step, Index: step, Scale: uint8(i - 1)}, row.Index)
		}
		rows = append(rows, row)
	}
	return rows
}

func (g *generator) newLabel(stem string) operand.LabelRef {
	g.labels++
	return operand.LabelRef(fmt.Sprintf("%s%d", stem, g.labels))
}

// repeat emits a loop that counts a positive register down to 0.
func (g *generator) repeat(count reg.Register, body func()) {
	top := g.newLabel("loop")
	g.Label(string(top))
	body()
	g.DECQ(count)
	g.JNZ(top)
}

// ifNonZero runs body if a word in memory is not 0, and else otherwise, which may be nil.
func (g *generator) ifNonZero(word mem, body, otherwise func()) {
	skip := g.newLabel("skip")
	g.CMPQ(word, operand.U8(0))
	g.JEQ(skip)
	body()
	if otherwise != nil {
		done := g.newLabel("done")
		g.JMP(done)
		g.Label(string(skip))
		otherwise()
		skip = done
	}
	g.Label(string(skip))
}

// mask selects the lanes of a partial vector. The zero value selects all.
type mask struct {
	register op
	// lanes, if 1 or 2, is their known number. Plain narrow moves then serve, which
	// unlike masked ones pass a stored number straight to the next load.
	lanes int
}

// loadMask reads a laneMask. AVX2 keeps it in the given vector register.
func (g *generator) loadMask(laneMask mem, spare int) mask {
	if g.wide() {
		g.KMOVB(laneMask, reg.K1)
		return mask{register: reg.K1}
	}
	g.VMOVUPD(laneMask.Offset(8), ymm(spare))
	return mask{register: ymm(spare)}
}

// eachPartial emits body for the lanes that a laneMask enables, if any: once
// for one lane, once for two, and once under the mask.
func (g *generator) eachPartial(laneMask mem, m mask, body func(mask)) {
	g.ifNonZero(laneMask, func() {
		done := g.newLabel("done")
		for lanes := 1; lanes <= 2; lanes++ {
			other := g.newLabel("other")
			g.CMPQ(laneMask, operand.U8(1<<lanes-1))
			g.JNE(other)
			body(mask{m.register, lanes})
			g.JMP(done)
			g.Label(string(other))
		}
		body(m)
		g.Label(string(done))
	}, nil)
}

// load reads a vector, with zeros in the lanes that m leaves out.
func (g *generator) load(from mem, m mask, to op) {
	switch {
	case m.register == nil:
		g.VMOVUPD(from, to)
	case m.lanes == 1:
		g.VMOVSD(from, low(to))
	case m.lanes == 2:
		g.VMOVUPD(from, low(to))
	case g.wide():
		g.VMOVUPD_Z(from, m.register, to)
	default:
		g.VMASKMOVPD(from, m.register, to)
	}
}

func (g *generator) store(from op, m mask, to mem) {
	switch {
	case m.register == nil:
		g.VMOVUPD(from, to)
	case m.lanes == 1:
		g.VMOVSD(low(from), to)
	case m.lanes == 2:
		g.VMOVUPD(low(from), to)
	case g.wide():
		g.VMOVUPD(from, m.register, to)
	default:
		g.VMASKMOVPD(from, m.register, to)
	}
}

func (g *generator) zero(v op) { g.VXORPD(v, v, v) }

// constant addresses a whole vector of one number.
func (g *generator) constant(value float64) mem { return g.bits(math.Float64bits(value)) }

func (g *generator) bits(bits uint64) mem {
	name := fmt.Sprintf("bits%016x", bits)
	if !g.constants[bits] {
		g.constants[bits] = true
		g.StaticGlobal(name)
		g.DataAttributes(attr.RODATA | attr.NOPTR)
		for range g.width {
			g.AppendDatum(operand.U64(bits))
		}
	}
	return operand.NewDataAddr(operand.NewStaticSymbol(name), 0)
}
