package lower

import (
	"context"
	"reflect"
	"sync"

	"github.com/csbo/csbo/internal/compiler/kernel"
	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/internal/repeat"
	"github.com/csbo/csbo/model"
)

// Starts keeps the solutions of one score as the starts of the next. A nil one keeps nothing.
type Starts struct {
	mutex   sync.Mutex
	records []Record
	// begun holds the records as they were when the last x was first scored, so that scoring it again repeats its bits.
	begun []Record
	x     model.Values
	dense bool
}

// NewStarts returns nil unless g has one minimiser, and the solutions fit in 64 MB.
func NewStarts(m *program.Model, contexts int) *Starts {
	const most = 1 << 22
	if contexts*RecordSize(m, false) > most || !m.StronglyConvex() {
		return nil
	}
	return &Starts{records: make([]Record, contexts), begun: make([]Record, contexts), dense: contexts*RecordSize(m, true) <= most}
}

// Borrow returns the starts for a score of x, or nil if they may not be used or another score has them.
func (s *Starts) Borrow(ctx context.Context, x model.Values) (_ *Starts, release func()) {
	if s == nil || repeat.Asked(ctx) || !s.mutex.TryLock() {
		return nil, func() {}
	}
	if !reflect.DeepEqual(x, s.x) {
		s.x, s.begun, s.records = x.Clone(), s.records, s.begun
		clear(s.records)
	}
	return s, s.mutex.Unlock
}

// Start returns the record and the goal for a context.
func (s *Starts) Start(l *Lane, index int, goal Goal) (Record, Goal) {
	if s == nil {
		return l.NewRecord(), goal
	}
	s.records[index] = make(Record, RecordSize(l.Model, s.dense))
	// What a failed solve left is no start.
	if last := s.begun[index]; last != nil && kernel.Best().FirstNonFinite(last[headerSize:]) < 0 {
		goal.Warm = copy(s.records[index], last) > 0
	}
	return s.records[index], goal
}
