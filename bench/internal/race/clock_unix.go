//go:build unix

package race

import "syscall"

// CPU is the seconds of processor time that the process has used.
func CPU() float64 {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // It fails only for wrong arguments.
	return float64(usage.Utime.Nano()+usage.Stime.Nano()) / 1e9
}
