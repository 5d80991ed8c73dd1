package main

import (
	"slices"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func (x *x86) loadMask(laneMask mem, spare vec) {
	if x.wide() {
		x.mask = reg.K1
		x.KMOVB(x.op(laneMask), x.mask)
	} else {
		x.mask = x.op(spare)
		x.VMOVUPD(x.op(laneMask.offset(8)), x.mask)
	}
}

func (x *x86) load(to value, from mem, m mask) {
	_, isScalar := to.(scalar)
	switch at := x.op(from); {
	case isScalar:
		x.VBROADCASTSD(at, x.op(to))
	case m == allLanes:
		x.VMOVUPD(at, x.op(to))
	case m == oneLane:
		x.VMOVSD(at, x.low(to))
	case m == twoLanes:
		x.VMOVUPD(at, x.low(to))
	case x.wide():
		x.VMOVUPD_Z(at, x.mask, x.op(to))
	default:
		x.VMASKMOVPD(at, x.mask, x.op(to))
	}
}

func (x *x86) store(to mem, from value, m mask) {
	switch at := x.op(to); {
	case m == allLanes:
		x.VMOVUPD(x.op(from), at)
	case m == oneLane:
		x.VMOVSD(x.low(from), at)
	case m == twoLanes:
		x.VMOVUPD(x.low(from), at)
	case m == threeLanes: // No register is free, so the halves are swapped and swapped back.
		x.store(to, from, twoLanes)
		x.VPERM2F128(operand.U8(1), x.op(from), x.op(from), x.op(from))
		x.store(to.offset(16), from, oneLane)
		x.VPERM2F128(operand.U8(1), x.op(from), x.op(from), x.op(from))
	case x.wide():
		x.VMOVUPD(x.op(from), x.mask, at)
	default:
		x.VMASKMOVPD(x.op(from), x.mask, at)
	}
}

func (x *x86) loadHalves(to quad, low, high mem) {
	x.load(to, low, twoLanes)
	x.VINSERTF128(operand.U8(1), x.op(high), x.op(to), x.op(to))
}

func (x *x86) storeTotals(to mem, first vec, count int) {
	halves := make([]operand.Op, count)
	for i := range halves {
		halves[i] = ymm(int(first) + i)
		if x.wide() {
			x.VEXTRACTF64X4(operand.U8(1), x.op(first+vec(i)), ymm(i))
			x.VADDPD(halves[i], ymm(i), ymm(i))
			halves[i] = ymm(i)
		}
	}
	for i := 0; i < count; i += 2 {
		x.VHADDPD(halves[min(i+1, count-1)], halves[i], ymm(i))
		x.VEXTRACTF128(operand.U8(1), ymm(i), xmm(i+1))
		x.VADDPD(xmm(i+1), xmm(i), xmm(i))
		x.store(to.offset(8*i), vec(i), mask(min(2, count-i)))
	}
}

func (x *x86) prefetch(at mem, cacheLevel int) {
	map[int]func(operand.Op){1: x.PREFETCHT0, 2: x.PREFETCHT1}[cacheLevel](x.op(at))
}

func (x *x86) do(op opcode, out value, args ...value) {
	var operands []operand.Op // Go's assembler reads from right to left
	for _, arg := range slices.Backward(args) {
		operands = append(operands, x.op(arg))
	}
	map[opcode]func(...operand.Op){
		move: x.VMOVUPD, broadcast: x.VBROADCASTSD,
		add: x.VADDPD, sub: x.VSUBPD, mul: x.VMULPD, div: x.VDIVPD, sqrt: x.VSQRTPD, minimum: x.VMINPD, maximum: x.VMAXPD,
		mulAdd: x.VFMADD231PD, mulSub: x.VFNMADD231PD, scaleAdd: x.VFMADD213PD, scaleSub: x.VFNMADD213PD,
		and: x.VANDPD, or: x.VORPD, xor: x.VXORPD, addBits: x.VPADDQ, shiftLeft: x.VPSLLQ, shiftRight: x.VPSRLQ,
		evenLanes: x.VUNPCKLPD, oddLanes: x.VUNPCKHPD,
		zero:       func(o ...operand.Op) { x.VXORPD(o[0], o[0], o[0]) },
		andNot:     func(o ...operand.Op) { x.VANDNPD(o[1], o[0], o[2]) },
		swapMiddle: func(o ...operand.Op) { x.VPERMPD(operand.U8(0b11_01_10_00), o[0], o[1]) },
	}[op](append(operands, x.op(out))...)
}

// x86Predicates are those of VCMPPD.
var x86Predicates = map[predicate]operand.U8{equal: 0x00, unordered: 0x03, less: 0x11, lessEq: 0x12, notLess: 0x15}

func (x *x86) compare(out, a quad, p predicate, b quad) {
	x.VCMPPD(x86Predicates[p], x.op(b), x.op(a), x.op(out))
}

func (x *x86) blend(out, where, yes, no quad) {
	x.VBLENDVPD(x.op(where), x.op(yes), x.op(no), x.op(out))
}

func (x *x86) choose(out, a vec, p predicate, b, yes value, no vec) {
	if x.wide() {
		x.VCMPPD(x86Predicates[p], x.op(b), x.op(a), reg.K2)
		x.VBLENDMPD(x.op(yes), x.op(no), reg.K2, x.op(out))
		return
	}
	x.VCMPPD(x86Predicates[p], x.op(b), x.op(a), x.op(chooseScratch))
	x.VBLENDVPD(x.op(chooseScratch), x.op(yes), x.op(no), x.op(out))
}
