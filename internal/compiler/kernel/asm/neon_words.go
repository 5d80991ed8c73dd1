package main

import (
	"fmt"
	"strings"
)

// Go's assembler lacks most vector arithmetic, so all of it is written as
// words. Each comment is what LLVM's disassembler prints, which .ci/arm checks.

// neonWords has each instruction with register 0 for every operand, and its lanes.
var neonWords = map[string]struct {
	word  int
	lanes string
}{
	"fadd":  {0x4e60d400, "2d"},
	"faddp": {0x6e60d400, "2d"},
	"fsub":  {0x4ee0d400, "2d"},
	"fmul":  {0x6e60dc00, "2d"},
	"fdiv":  {0x6e60fc00, "2d"},
	"fsqrt": {0x6ee1f800, "2d"},
	"fmax":  {0x4e60f400, "2d"},
	"fmin":  {0x4ee0f400, "2d"},
	"fmla":  {0x4e60cc00, "2d"},
	"fmls":  {0x4ee0cc00, "2d"},
	"fcmeq": {0x4e60e400, "2d"},
	"fcmge": {0x6e60e400, "2d"},
	"fcmgt": {0x6ee0e400, "2d"},
	"add":   {0x4ee08400, "2d"},
	"zip1":  {0x4ec03800, "2d"},
	"zip2":  {0x4ec07800, "2d"},
	"and":   {0x4e201c00, "16b"},
	"bic":   {0x4e601c00, "16b"},
	"orr":   {0x4ea01c00, "16b"},
	"mov":   {0x4ea01c00, "16b"},
	"eor":   {0x6e201c00, "16b"},
	"mvn":   {0x6e205800, "16b"},
	"bsl":   {0x6e601c00, "16b"},
	"bit":   {0x6ea01c00, "16b"},
	"bif":   {0x6ee01c00, "16b"},
}

func (n *arm64) word(word int, format string, args ...any) {
	n.emit(fmt.Sprintf("WORD $0x%08x // %s", word, fmt.Sprintf(format, args...)))
}

// encode puts the result's register at bit 0, and those of the arguments at bits 5 and 16.
func (n *arm64) encode(mnemonic string, registers ...int) {
	instruction := neonWords[mnemonic]
	var names []string
	for i, register := range registers {
		instruction.word |= register << []int{0, 5, 16}[i]
		names = append(names, fmt.Sprintf("v%d.%s", register, instruction.lanes))
	}
	if mnemonic == "mov" { // it is orr of a register with itself
		instruction.word |= registers[1] << 16
	}
	n.word(instruction.word, "%s %s", mnemonic, strings.Join(names, ", "))
}

func (n *arm64) clear(out int) { n.word(0x6f00e400|out, "movi v%d.2d, #0000000000000000", out) }

// mulAddByLane adds a times the first lane of factor.
func (n *arm64) mulAddByLane(out, a, factor int) {
	n.word(0x4fc01000|out|a<<5|factor<<16, "fmla v%d.2d, v%d.2d, v%d.d[0]", out, a, factor)
}

func (n *arm64) shift(op opcode, out, a, by int) {
	if op == shiftLeft {
		n.word(0x4f005400|out|a<<5|(64+by)<<16, "shl v%d.2d, v%d.2d, #%d", out, a, by)
	} else {
		n.word(0x6f000400|out|a<<5|(128-by)<<16, "ushr v%d.2d, v%d.2d, #%d", out, a, by)
	}
}
