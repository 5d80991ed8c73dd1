package main

import "fmt"

// pair is the registers that hold the low and the high half of a vector.
type pair [2]int

func pairAt(i int) pair { return pair{2 * i, 2*i + 1} }

func float(register int) string { return fmt.Sprint("F", register) }

// halves finds a vector's registers. It loads a constant or memory into scratch.
func (n *arm64) halves(v value) pair {
	switch v := v.(type) {
	case vec:
		return pairAt(int(v))
	case quad:
		return pairAt(int(v))
	case bits:
		both := n.halves(scratch)[0]
		n.emit("FMOVQ", n.constant(v), float(both))
		return pair{both, both}
	}
	n.load(scratch, v.(mem), allLanes)
	return n.halves(scratch)
}

func (n *arm64) loadMask(laneMask mem, _ vec) { n.mask = n.hoist(laneMask).(gpr) }

func (n *arm64) load(to value, from mem, m mask) {
	if s, ok := to.(scalar); ok { // mulAdd takes it from one lane, so it needs no broadcast
		if from == (mem{base: from.base, index: from.index, scale: 1}) {
			n.emit("FMOVD", fmt.Sprintf("(%s)(%s)", n.op(from.base), n.op(from.index)), float(pairAt(int(s))[0]))
		} else {
			n.emit("FMOVD", n.address(from)(0), float(pairAt(int(s))[0]))
		}
		return
	}
	v, at := n.halves(to), n.address(from)
	if m == allLanes {
		n.emit("FLDPQ", at(0), fmt.Sprintf("(F%d, F%d)", v[0], v[1]))
		return
	}
	n.clear(v[1])
	n.movePartial(v, m, func(instruction string, bytes, register int) { n.emit(instruction, at(bytes), float(register)) })
}

func (n *arm64) store(to mem, from value, m mask) {
	v, at := n.halves(from), n.address(to)
	if m == allLanes {
		n.emit("FSTPQ", fmt.Sprintf("(F%d, F%d)", v[0], v[1]), at(0))
		return
	}
	n.movePartial(v, m, func(instruction string, bytes, register int) { n.emit(instruction, float(register), at(bytes)) })
}

// movePartial moves one, two or three lanes. NEON has no masks, so it branches on the mask's bits.
func (n *arm64) movePartial(v pair, m mask, move func(instruction string, bytes, register int)) {
	if m == twoLanes || m == threeLanes {
		if move("FMOVQ", 0, v[0]); m == threeLanes {
			move("FMOVD", 16, v[1])
		}
		return
	}
	move("FMOVD", 0, v[0])
	if m == loadedLanes {
		n.emit("TBZ", "$1", n.op(n.mask), "4(PC)")
		move("FMOVQ", 0, v[0])
		n.emit("TBZ", "$2", n.op(n.mask), "2(PC)")
		move("FMOVD", 16, v[1])
	}
}

func (n *arm64) loadHalves(to quad, low, high mem) {
	for half, from := range []mem{low, high} {
		n.emit("FMOVQ", n.address(from)(0), float(n.halves(to)[half]))
	}
}

func (n *arm64) storeTotals(to mem, first vec, count int) {
	for i := 0; i < count; i += 2 {
		totals := n.halves(vec(i))
		n.both("faddp", totals, n.halves(first+vec(i)), n.halves(first+vec(min(i+1, count-1))))
		n.encode("fadd", totals[0], totals[0], totals[1])
		n.store(to.offset(8*i), vec(i), mask(min(2, count-i)))
	}
}

func (n *arm64) prefetch(at mem, cacheLevel int) {
	n.emit("PRFM", n.address(at)(0), fmt.Sprintf("PLDL%dKEEP", cacheLevel))
}

// both applies an instruction to each half.
func (n *arm64) both(mnemonic string, operands ...pair) {
	for half := range 2 {
		var registers []int
		for _, v := range operands {
			registers = append(registers, v[half])
		}
		n.encode(mnemonic, registers...)
	}
}

var neonMnemonics = map[opcode]string{
	move: "mov", add: "fadd", sub: "fsub", mul: "fmul", div: "fdiv", sqrt: "fsqrt", minimum: "fmin", maximum: "fmax",
	mulAdd: "fmla", mulSub: "fmls", and: "and", andNot: "bic", or: "orr", xor: "eor", addBits: "add",
	evenLanes: "zip1", oddLanes: "zip2",
}

func (n *arm64) do(op opcode, out value, args ...value) {
	v := n.halves(out)
	if op == zero {
		n.clear(v[0])
		n.clear(v[1])
		return
	}
	factor, byScalar := args[0].(scalar)
	b, isConstant := args[0].(bits)
	at, inMemory := args[0].(mem)
	switch {
	case op == move && isConstant:
		n.emit("FMOVQ", n.constant(b), float(v[0]))
		n.emit("FMOVQ", n.constant(b), float(v[1]))
	case op == move && inMemory:
		n.load(out, at, allLanes)
	case op == broadcast:
		from := n.address(at)(0)
		if displacement(at) != "0" { // The load takes none.
			n.emit("MOVD", "$"+from, temporary)
			from = fmt.Sprintf("(%s)", temporary)
		}
		n.emit("VLD1R", from, fmt.Sprintf("[V%d.D2]", v[0]))
		n.encode("mov", v[1], v[0])
	case op == mulAdd && byScalar:
		for half, register := range n.halves(args[1]) {
			n.mulAddByLane(v[half], register, pairAt(int(factor))[0])
		}
	case op == scaleAdd || op == scaleSub: // NEON can only add to its result
		n.do(move, scratch, args[1])
		n.do(map[opcode]opcode{scaleAdd: mulAdd, scaleSub: mulSub}[op], scratch, out, args[0])
		n.do(move, out, scratch)
	case op == shiftLeft || op == shiftRight:
		for half, register := range n.halves(args[0]) {
			n.shift(op, v[half], register, int(args[1].(imm8)))
		}
	case op == swapMiddle:
		n.do(move, scratch, args[0])
		a := n.halves(scratch)
		n.encode("zip1", v[0], a[0], a[1])
		n.encode("zip2", v[1], a[0], a[1])
	default:
		operands := []pair{v}
		for _, arg := range args {
			operands = append(operands, n.halves(arg))
		}
		n.both(neonMnemonics[op], operands...)
	}
}

// test compares b with a. For the predicates that are true for NaN, NEON has only the opposite.
func (n *arm64) test(out, a value, p predicate, b value) (opposite bool) {
	mnemonic := map[predicate]string{equal: "fcmeq", unordered: "fcmeq", less: "fcmgt", notLess: "fcmgt", lessEq: "fcmge"}[p]
	n.both(mnemonic, n.halves(out), n.halves(b), n.halves(a))
	return p == unordered || p == notLess
}

func (n *arm64) compare(out, a quad, p predicate, b quad) {
	if opposite := n.test(out, a, p, b); opposite {
		n.both("mvn", n.halves(out), n.halves(out))
	}
}

func (n *arm64) blend(out, where, yes, no quad) {
	n.pick(n.halves(out), n.halves(where), n.halves(yes), n.halves(no))
}

func (n *arm64) choose(out, a vec, p predicate, b, yes value, no vec) {
	var otherwise value = no
	if opposite := n.test(chooseScratch, a, p, b); opposite {
		yes, otherwise = otherwise, yes
	}
	n.pick(n.halves(out), n.halves(chooseScratch), n.halves(yes), n.halves(otherwise))
}

// pick takes the instruction that overwrites the right one of its three operands.
func (n *arm64) pick(out, where, yes, no pair) {
	switch out {
	case no:
		n.both("bit", out, yes, where)
	case yes:
		n.both("bif", out, no, where)
	default:
		n.both("mov", out, where)
		n.both("bsl", out, yes, no)
	}
}
