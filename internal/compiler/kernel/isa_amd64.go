package kernel

import "golang.org/x/sys/cpu"

// accelerated honours GODEBUG=cpu.avx512f=off and cpu.avx2=off, through package cpu.
func accelerated() []*ISA {
	x86 := &cpu.X86
	switch {
	case !x86.HasAVX2 || !x86.HasFMA:
		return nil
	case x86.HasAVX512F && x86.HasAVX512DQ && x86.HasAVX512VL:
		return []*ISA{avx512(), avx2()}
	}
	return []*ISA{avx2()}
}
