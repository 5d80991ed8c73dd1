package batch

import (
	"errors"
	"runtime"
	"sync/atomic"

	"github.com/csbo/csbo/internal/parallel"
	"github.com/csbo/csbo/internal/program"
)

// Team adds up a vector for each of a number of contexts, across workers and ranks.
type Team struct {
	// Workers is the number on this rank, whose contexts are First to End − 1.
	Workers, First, End int

	setup   *Setup
	sum     *parallel.Sum
	failure atomic.Pointer[error]
}

// NewTeam prepares for vectors of the given size. From then on the ranks meet
// through it, so all must call it at the same point of a run.
func (s *Setup) NewTeam(contexts, size int) *Team {
	t := s.divide(contexts)
	t.allocate(contexts, size)
	return t
}

func (s *Setup) divide(contexts int) *Team {
	t := &Team{setup: s}
	t.First, t.End = parallel.Share(s.Ranks.transport, contexts)
	// More workers than can run at once would only leave each with fewer lanes.
	t.Workers = min(s.Workers, runtime.GOMAXPROCS(0), max(t.End-t.First, 1)) // A rank with no context still runs the trial.
	return t
}

func (t *Team) allocate(contexts, size int) {
	t.sum = parallel.NewSumAcross(t.setup.Ranks.transport, contexts, size, t.Workers)
	t.setup.Ranks.sum = t.sum
}

// Lanes is the number, up to most, that a worker's contexts fill evenly.
func (t *Team) Lanes(most int) int {
	share := ceilDiv(max(t.End-t.First, 1), t.Workers)
	return ceilDiv(share, ceilDiv(share, most))
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

// Sum returns the sum of iteration k's terms, which is valid until the next call.
// It then asks for this rank's work, and adds that of all ranks to the counts.
func (t *Team) Sum(k int, term parallel.Term, done func() program.Work, counts *program.Work) ([]float64, error) {
	t.setup.Ranks.begun.Store(int64(k))
	err := t.sum.Compute(term)
	if failure := t.failure.Swap(nil); failure != nil {
		err = *failure
		t.setup.Halt.GoOn()
	}
	work := done()
	sum, err := t.setup.Ranks.join(&work, err)
	if err == nil {
		counts.Add(work)
	}
	return sum, err
}

// Fail keeps a worker's first error, and halts the others, which may be deep in an inner loop.
func (t *Team) Fail(err error) {
	if !errors.Is(err, program.ErrHalted) {
		t.failure.CompareAndSwap(nil, &err)
		t.setup.Halt.Flag.Store(true)
	}
}
