package parallel

import (
	"cmp"
	"runtime"
	"sync/atomic"
	"time"
)

// Pipeline runs numbered steps on two goroutines. A helper calls produce and
// then lead for each, and the caller calls follow once produce has returned.
// produce(i) waits for follow(i − depth), so the two may share a ring of buffers.
type Pipeline struct {
	depth, steps          int
	produce, lead, follow func(step int) error

	team               *team
	job                func(worker int)
	errs               [2]error
	produced, followed counter
}

// counter tells the other goroutine how many steps are done.
type counter struct {
	_    [128]byte // keeps each on cache lines of its own
	done atomic.Int64
	_    [128]byte
}

// failed is a count that ends all waiting.
const failed = -1

// NewPipeline starts no goroutine until it runs.
func NewPipeline(depth int, produce, lead, follow func(step int) error) *Pipeline {
	p := &Pipeline{depth: depth, produce: produce, lead: lead, follow: follow, team: newTeam(2)}
	p.job = p.work
	return p
}

// Run does steps 0 to steps−1, and stops at an error.
func (p *Pipeline) Run(steps int) error {
	p.steps = steps
	p.produced.done.Store(0)
	p.followed.done.Store(0)
	p.team.run(p.job)
	return cmp.Or(p.errs[1], p.errs[0])
}

func (p *Pipeline) work(worker int) {
	own, other, ahead, first := &p.followed, &p.produced, 0, p.follow
	if worker == 1 {
		own, other, ahead, first = other, own, p.depth, p.produce
	}
	var err error
	for step, seen := 0, 0; step < p.steps && err == nil; step++ {
		if step >= seen+ahead {
			if seen = other.reach(step + 1 - ahead); seen == failed {
				break
			}
		}
		if err = first(step); err != nil {
			break
		}
		if own.done.Store(int64(step + 1)); worker == 1 {
			err = p.lead(step)
		}
	}
	if p.errs[worker] = err; err != nil {
		own.done.Store(failed)
	}
}

// reach waits for a count. After a while it sleeps, in case the other goroutine needs this core.
func (c *counter) reach(count int) int {
	for round := 0; ; round++ {
		for range spinsPerYield {
			if done := int(c.done.Load()); done >= count || done == failed {
				return done
			}
		}
		if round < 20 {
			runtime.Gosched()
		} else {
			time.Sleep(20 * time.Microsecond)
		}
	}
}
