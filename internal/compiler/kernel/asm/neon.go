package main

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strings"
)

// neon takes two of its 32 registers of two lanes as one vector. That gives it
// the shapes and the sums of AVX2, and two chains of work where it would have one.
func neon() instructionSet {
	return instructionSet{target: &arm64{}, name: "neon", arch: "arm64", width: 4, registers: 16, maxScale: 1, prefetches: true}
}

// arm64 renders NEON as text for Go's assembler.
type arm64 struct {
	text      bytes.Buffer
	taken     gpr // the last register in use
	mask      gpr
	constants []bits

	// body is the function so far.
	body          bytes.Buffer
	usesConstants bool
}

// The descriptions get R0 to R17 and R19 to R24. R18 belongs to the system,
// R27 to the assembler, R28 to the goroutine, and R29 and R30 to the call.
const (
	lastRegister  gpr = 24
	temporary         = "R25"
	constantTable     = "R26"
)

func armRegister(r gpr) string {
	switch {
	case r == frame:
		return "FP"
	case r <= 18:
		r--
	}
	return fmt.Sprint("R", r)
}

func (n *arm64) emit(instruction string, operands ...string) {
	fmt.Fprintln(&n.body, "\t"+strings.TrimSpace(instruction+" "+strings.Join(operands, ", ")))
}

// op gives an integer as a register or an immediate. It loads one that is in memory.
func (n *arm64) op(v value) string {
	switch v := v.(type) {
	case gpr:
		return armRegister(v)
	case mem:
		n.emit("MOVD", n.address(v)(0), temporary)
		return temporary
	}
	return fmt.Sprint("$", v)
}

// address gives the operands for memory at some bytes past m. It adds the index
// first, since no instruction takes both an index and a displacement.
func (n *arm64) address(m mem) func(bytes int) string {
	base := armRegister(m.base)
	if m.index != 0 {
		n.emit("ADD", scaledIndex(m), base, temporary)
		base = temporary
	}
	return func(bytes int) string { return fmt.Sprintf("%s(%s)", displacement(m.offset(bytes)), base) }
}

func displacement(m mem) string {
	return strings.TrimPrefix(fmt.Sprint(m.symbol, "+", m.disp), "+")
}

func scaledIndex(m mem) string {
	if m.scale == 1 {
		return armRegister(m.index)
	}
	return fmt.Sprint(armRegister(m.index), "<<", math.Ilogb(float64(m.scale)))
}

// constant addresses two lanes of b.
func (n *arm64) constant(b bits) string {
	if !slices.Contains(n.constants, b) {
		n.constants = append(n.constants, b)
	}
	n.usesConstants = true
	return fmt.Sprintf("%d(%s)", 16*slices.Index(n.constants, b), constantTable)
}

func (n *arm64) function(name, signature string, argumentBytes int) {
	fmt.Fprintf(&n.text, "\n// func %s%s\nTEXT ·%[1]s(SB), NOSPLIT, $0-%[3]d\n", name, signature, argumentBytes)
	n.body.Reset()
	n.taken, n.usesConstants = 0, false
}

func (n *arm64) end() {
	if n.usesConstants {
		fmt.Fprintf(&n.text, "\tMOVD $constants<>(SB), %s\n", constantTable)
	}
	n.emit("RET")
	n.text.Write(n.body.Bytes())
}

func (n *arm64) assembly() ([]byte, error) {
	file := fmt.Appendf(nil, "\n#include \"textflag.h\"\n#include \"go_asm.h\"\n%s\n", &n.text)
	for lane := range 2 * len(n.constants) {
		file = fmt.Appendf(file, "DATA constants<>+%d(SB)/8, $0x%016x\n", 8*lane, n.constants[lane/2])
	}
	return fmt.Appendf(file, "GLOBL constants<>(SB), RODATA|NOPTR, $%d\n", 16*len(n.constants)), nil
}

func (n *arm64) newRegister() gpr {
	if n.taken == lastRegister {
		panic("a kernel needs more general-purpose registers than arm64 has: free some with scope")
	}
	n.taken++
	return n.taken
}

func (n *arm64) scope(body func()) {
	taken := n.taken
	body()
	n.taken = taken
}

func (n *arm64) hoist(word mem) value {
	r := n.newRegister()
	n.set(r, word)
	return r
}

func (n *arm64) set(r gpr, to value) {
	if word, ok := to.(mem); ok {
		n.emit("MOVD", n.address(word)(0), n.op(r))
	} else {
		n.emit("MOVD", n.op(to), n.op(r))
	}
}

func (n *arm64) setAddress(r gpr, of mem) {
	if of.index != 0 {
		n.emit("ADD", scaledIndex(of), n.op(of.base), n.op(r))
		of.base = r
	}
	if of.index == 0 || displacement(of) != "0" {
		n.emit("ADD", "$("+displacement(of)+")", n.op(of.base), n.op(r))
	}
}

func (n *arm64) update(op opcode, r gpr, by value) {
	from := n.op(by)
	if op == minimum {
		n.emit("CMP", from, n.op(r))
		n.emit("CSEL", "GT", from, n.op(r), n.op(r))
	} else {
		n.emit(map[opcode]string{add: "ADD", sub: "SUB", mul: "MUL", shiftRight: "LSR"}[op], from, n.op(r))
	}
}

func (n *arm64) label(name string) { fmt.Fprintf(&n.body, "\n%s:\n", name) }
func (n *arm64) jump(label string) { n.emit("B", label) }

func (n *arm64) jumpIf(a value, p predicate, b value, label string) {
	if p == equal && b == imm8(0) {
		n.emit("CBZ", n.op(a), label)
		return
	}
	n.emit("CMP", n.op(b), n.op(a))
	n.emit(map[predicate]string{equal: "BEQ", notEqual: "BNE", less: "BLT", greater: "BGT"}[p], label)
}

func (n *arm64) countDown(r gpr, label string) {
	n.emit("SUBS", "$1", n.op(r))
	n.emit("BNE", label)
}
