//go:build unix

package solvers_test

import (
	"fmt"
	"syscall"
	"testing"
	"time"

	"github.com/csbo/csbo/internal/testcases"
	"github.com/csbo/csbo/solvers"
)

func cpuTime() time.Duration {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		panic(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkWorkers reports the CPU time of a run of short iterations, over that with one worker. Run it with -cpu 2.
func BenchmarkWorkers(b *testing.B) {
	for _, workers := range []int{2, 16, 64} {
		b.Run(fmt.Sprint(workers), func(b *testing.B) {
			contexts := max(16, workers)
			run := func(workers int) time.Duration {
				began := cpuTime()
				must(solvers.Minimize(b.Context(), testcases.Shrinkage(), testcases.PlainShrinkage.Source(), solvers.Settings{
					Method: solvers.RTMLMC{}, InnerStep: solvers.Harmonic(0.1, 10), Iterations: 1000, Contexts: contexts, Workers: workers}))
				return cpuTime() - began
			}
			var one, many time.Duration
			for b.Loop() {
				one, many = one+run(1), many+run(workers)
			}
			b.ReportMetric(float64(many)/float64(one), "cpu/one-worker")
		})
	}
}
