package parallel

import "syscall"

// yieldCore lets another thread of this core run. On a busy machine, that may be the one that is waited for.
func yieldCore() { _, _, _ = syscall.RawSyscall(syscall.SYS_SCHED_YIELD, 0, 0, 0) }
