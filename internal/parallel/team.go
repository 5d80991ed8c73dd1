// Package parallel shares contexts among workers, and sums their results in an
// order that does not depend on how many workers there are.
package parallel

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// team runs a job on several goroutines at once. An iteration may take less
// time than waking a thread does, so members spin for a while between jobs.
// A member that stays idle exits, and is started again when needed; a team
// therefore needs no closing.
type team struct {
	members []member
	job     func(worker int)
	done    sync.WaitGroup
	// spins is false if there are more members than cores, when a spin would keep another from its work.
	spins bool
}

type member struct {
	state atomic.Int32
	_     [124]byte // keeps each on cache lines of its own
}

const (
	gone int32 = iota
	idle
	busy
)

func newTeam(size int) *team {
	return &team{members: make([]member, size-1), spins: size <= min(runtime.GOMAXPROCS(0), runtime.NumCPU())}
}

// run calls job(0) on this goroutine, and job(1), job(2), … on the members'.
func (t *team) run(job func(worker int)) {
	t.job = job
	t.done.Add(len(t.members))
	for i := range t.members {
		if t.members[i].state.Swap(busy) == gone {
			go t.serve(i)
		}
	}
	job(0)
	for i := range t.members {
		t.spinWhile(&t.members[i], busy)
	}
	t.done.Wait()
}

func (t *team) serve(i int) {
	m := &t.members[i]
	for {
		t.job(i + 1)
		m.state.Store(idle)
		t.done.Done()
		t.spinWhile(m, idle)
		if m.state.CompareAndSwap(idle, gone) {
			return
		}
	}
}

// spinWhile gives up after a few hundred microseconds. It yields now and then,
// in case other goroutines need the core.
func (t *team) spinWhile(m *member, state int32) {
	for round := 0; t.spins && round < 50; round++ {
		for range spinsPerYield {
			if m.state.Load() != state {
				return
			}
		}
		runtime.Gosched()
	}
}
