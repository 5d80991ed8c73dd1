package batch

import (
	"encoding/binary"
	"errors"
	"runtime"
	"slices"
	"sync/atomic"

	"github.com/csbo/csbo/internal/parallel"
	"github.com/csbo/csbo/internal/program"
)

// Team adds up a vector for each of a number of contexts, across workers and ranks.
type Team struct {
	// Workers is the number on this rank, whose contexts are First to End − 1.
	Workers, First, End int

	setup    *Setup
	contexts int
	sum      *parallel.Sum
	failure  atomic.Pointer[error]
}

// NewTeam prepares for vectors of the given size. From then on the ranks meet
// through it, so all must call it at the same point of a run.
func (s *Setup) NewTeam(contexts, size int) *Team {
	t := s.divide(contexts)
	t.allocate(contexts, size)
	return t
}

func (s *Setup) divide(contexts int) *Team {
	t := &Team{setup: s, contexts: contexts}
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

// SpareCores is how many each worker may use besides its own.
func (t *Team) SpareCores() int { return min(t.setup.Workers, runtime.GOMAXPROCS(0))/t.Workers - 1 }

func ceilDiv(a, b int) int { return (a + b - 1) / b }

// Sum returns the sum of iteration k's terms, which is valid until the next call.
// It then asks for this rank's work, and adds that of all ranks to the counts.
func (t *Team) Sum(k int, term parallel.Term, done func() program.Work, counts *program.Work) ([]float64, error) {
	t.setup.Ranks.begun.Store(int64(k))
	return t.join(t.sum.Compute(term), done, counts)
}

// SumSparse is [Team.Sum] of sparse terms.
func (t *Team) SumSparse(k int, term parallel.SparseTerm, done func() program.Work, counts *program.Work) ([]float64, error) {
	t.setup.Ranks.begun.Store(int64(k))
	return t.join(t.sum.ComputeSparse(term), done, counts)
}

func (t *Team) join(err error, done func() program.Work, counts *program.Work) ([]float64, error) {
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

// Gather gives every rank the whole of a vector with an equal part for each context, of which each rank
// has set its own. All must call it after the same sum.
func (t *Team) Gather(vector []float64) error {
	transport := t.setup.Ranks.transport
	if transport == nil {
		return nil
	}
	each := len(vector) / t.contexts
	own, _ := binary.Append(nil, binary.LittleEndian, vector[t.First*each:t.End*each]) // Floats always encode.
	all, err := transport.Gather(own)
	if err == nil {
		_, err = binary.Decode(slices.Concat(all...), binary.LittleEndian, vector)
	}
	return err
}

// Fail keeps a worker's first error, and halts the others, which may be deep in an inner loop.
func (t *Team) Fail(err error) {
	if !errors.Is(err, program.ErrHalted) {
		t.failure.CompareAndSwap(nil, &err)
		t.setup.Halt.Flag.Store(true)
	}
}
