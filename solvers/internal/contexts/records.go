package contexts

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/csbo/csbo/internal/compiler/kernel"
	"github.com/csbo/csbo/internal/memory"
	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/internal/repeat"
	"github.com/csbo/csbo/solvers/internal/lower"
)

// mostRecords bounds the numbers kept for contexts between evaluations, in each of two copies: 32 MB.
const mostRecords = 1 << 22

// RecordSize is the length of the record that each of so many contexts may keep, or 0 if they are too many.
// They are then solved from y's start each time, which changes no answer.
func RecordSize(m *program.Model, contexts int) int {
	for _, dense := range []bool{true, false} {
		if size := lower.RecordSize(m, dense); contexts*size <= mostRecords || contexts == 1 && !dense {
			return size
		}
	}
	return 0
}

// Starts keeps the solutions of one score as the starts of the next. A nil one keeps nothing.
type Starts struct {
	mutex sync.Mutex
	size  int
	// from holds the records as they were when x was first scored, so that scoring it again repeats its bits.
	from, to, x []float64
}

// NewStarts returns nil unless g has one minimiser, and the solutions fit.
func NewStarts(m *program.Model, contexts int) *Starts {
	if size := RecordSize(m, contexts); size > 0 && m.StronglyConvex() {
		return &Starts{size: contexts * size}
	}
	return nil
}

// Lend gives a batch the starts for x, unless they may not be used or another score has them.
func (s *Starts) Lend(ctx context.Context, x []float64, b *Batch) (release func()) {
	if s == nil || repeat.Asked(ctx) || !s.mutex.TryLock() {
		return func() {}
	}
	if s.to == nil {
		s.from, s.to = make([]float64, s.size), make([]float64, s.size)
	}
	// What a failed solve left is no start.
	if !slices.Equal(x, s.x) && kernel.Best().FirstNonFinite(s.to) < 0 {
		copy(s.from, s.to)
	}
	s.x = append(s.x[:0], x...)
	b.From, b.To, b.Goal.Warm = s.from, s.to, true
	return s.mutex.Unlock
}

// CheckMinibatch refuses so many contexts that their solutions would not fit.
func (d *Data) CheckMinibatch(contexts int) error {
	return memory.Check(2*memory.Number*float64(contexts)*float64(lower.RecordSize(d.sample, false)), func() (string, string) {
		return fmt.Sprintf("the solutions of %d Contexts", contexts), "set fewer Contexts"
	})
}
