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

func newTeam(size int) *team { return &team{members: make([]member, size-1)} }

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
		t.members[i].spinWhile(busy)
	}
	t.done.Wait()
}

func (t *team) serve(i int) {
	m := &t.members[i]
	for {
		t.job(i + 1)
		m.state.Store(idle)
		t.done.Done()
		m.spinWhile(idle)
		if m.state.CompareAndSwap(idle, gone) {
			return
		}
	}
}

// spinWhile gives up after a few hundred microseconds. It yields now and then,
// in case there are more workers than processors.
func (m *member) spinWhile(state int32) {
	for range 50 {
		for range spinsPerYield {
			if m.state.Load() != state {
				return
			}
		}
		runtime.Gosched()
	}
}
