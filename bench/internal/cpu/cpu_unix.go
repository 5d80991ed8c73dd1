//go:build unix

// Package cpu is the clock of the benchmarks.
package cpu

import "syscall"

// Seconds is the CPU time that the process has used.
func Seconds() float64 {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It fails only for wrong arguments.
	return float64(usage.Utime.Nano()+usage.Stime.Nano()) / 1e9
}
