package main

import (
	"bytes"
	"fmt"
	"regexp"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/pass"
	"github.com/mmcloughlin/avo/printer"
	"github.com/mmcloughlin/avo/reg"
)

func avx2() instructionSet {
	return instructionSet{target: newX86(4), name: "avx2", arch: "amd64", width: 4, registers: 16, maxScale: 8, prefetches: true}
}

func avx512() instructionSet {
	return instructionSet{target: newX86(8), name: "avx512", arch: "amd64", width: 8, registers: 32, maxScale: 8, freeMasks: true}
}

// x86 renders AVX2 or AVX-512 with avo, which allots the general-purpose registers.
type x86 struct {
	*build.Context
	width     int
	gprs      map[gpr]reg.Register
	constants map[bits]bool
	mask      operand.Op
}

func newX86(width int) *x86 {
	return &x86{Context: build.NewContext(), width: width, gprs: map[gpr]reg.Register{frame: reg.FramePointer}, constants: map[bits]bool{}}
}

func (x *x86) wide() bool { return x.width == 8 }

// op names physical vector registers: avo would give AVX2 code the upper sixteen.
func (x *x86) op(v value) operand.Op {
	switch v := v.(type) {
	case gpr:
		return x.gprs[v]
	case vec:
		if x.wide() {
			return reg.Vector.Lookup(reg.Index(v), reg.S512)
		}
		return ymm(int(v))
	case quad:
		return ymm(int(v))
	case scalar:
		return x.op(vec(v))
	case mem:
		return operand.Mem{Symbol: operand.Symbol{Name: v.symbol}, Disp: v.disp, Base: x.gprs[v.base], Index: x.gprs[v.index], Scale: uint8(v.scale)}
	case bits:
		return x.constant(v)
	case imm8:
		return operand.U8(v)
	}
	return operand.U32(v.(imm32))
}

func ymm(i int) operand.Op { return reg.Vector.Lookup(reg.Index(i), reg.S256) }
func xmm(i int) operand.Op { return reg.Vector.Lookup(reg.Index(i), reg.S128) }

// low is the first two lanes of a vector register.
func (x *x86) low(v value) operand.Op { return x.op(v).(reg.Vec).AsX() }

func (x *x86) constant(b bits) operand.Mem {
	name := fmt.Sprintf("bits%016x", b)
	if !x.constants[b] {
		x.constants[b] = true
		x.StaticGlobal(name)
		x.DataAttributes(attr.RODATA | attr.NOPTR)
		for range x.width {
			x.AppendDatum(operand.U64(b))
		}
	}
	return operand.NewDataAddr(operand.NewStaticSymbol(name), 0)
}

// structPointer matches the types in a signature that avo, which knows only the built-in ones, cannot read.
var structPointer = regexp.MustCompile(`\*\w+Args`)

func (x *x86) function(name, signature string, _ int) {
	x.Function(name)
	x.Attributes(attr.NOSPLIT)
	x.SignatureExpr("func" + structPointer.ReplaceAllString(signature, "*byte"))
}

func (x *x86) end() {
	x.VZEROUPPER()
	x.RET()
}

func (x *x86) assembly() ([]byte, error) {
	file, err := x.Result()
	if err != nil {
		return nil, err
	}
	if err := pass.Compile.Execute(file); err != nil {
		return nil, err
	}
	file.Includes = append(file.Includes, "go_asm.h")
	assembly, err := printer.NewGoAsm(printer.Config{}).Print(file)
	_, assembly, _ = bytes.Cut(assembly, []byte("\n")) // avo's own header
	return assembly, err
}

func (x *x86) newRegister() gpr {
	r := gpr(len(x.gprs))
	x.gprs[r] = x.GP64()
	return r
}

func (x *x86) scope(body func())        { body() }
func (x *x86) hoist(word mem) value     { return word }
func (x *x86) setAddress(r gpr, of mem) { x.LEAQ(x.op(of), x.op(r)) }

func (x *x86) set(r gpr, to value) {
	if to == imm8(0) {
		x.XORQ(x.op(r), x.op(r))
	} else {
		x.MOVQ(x.op(to), x.op(r))
	}
}

func (x *x86) update(op opcode, r gpr, by value) {
	switch {
	case op == add && by == imm8(1):
		x.INCQ(x.op(r))
	case op == add:
		x.ADDQ(x.op(by), x.op(r))
	case op == sub:
		x.SUBQ(x.op(by), x.op(r))
	case op == minimum:
		x.CMPQ(x.op(r), x.op(by))
		x.CMOVQGT(x.op(by), x.op(r))
	default:
		map[opcode]func(...operand.Op){mul: x.IMULQ, shiftRight: x.SHRQ}[op](x.op(by), x.op(r))
	}
}

func (x *x86) label(name string) { x.Label(name) }
func (x *x86) jump(label string) { x.JMP(operand.LabelRef(label)) }

func (x *x86) jumpIf(a value, p predicate, b value, label string) {
	x.CMPQ(x.op(a), x.op(b))
	map[predicate]func(operand.Op){equal: x.JEQ, notEqual: x.JNE, less: x.JLT, greater: x.JGT}[p](operand.LabelRef(label))
}

func (x *x86) countDown(r gpr, label string) {
	x.DECQ(x.op(r))
	x.JNZ(operand.LabelRef(label))
}
