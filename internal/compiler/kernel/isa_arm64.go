package kernel

import "golang.org/x/sys/cpu"

// accelerated honours GODEBUG=cpu.asimd=off, through package cpu.
func accelerated() []*ISA {
	if !cpu.ARM64.HasASIMD {
		return nil
	}
	return []*ISA{neon()}
}
