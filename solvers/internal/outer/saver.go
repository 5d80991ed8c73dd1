package outer

import (
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/solvers/internal/checkpoint"
)

// Saver keeps a run in a file. Only the leading process writes.
type Saver struct {
	checkpoint.File
	Every time.Duration

	leads, failed bool
	next          time.Time
}

func (s *Saver) active() bool { return s != nil && s.leads }
func (s *Saver) due() bool    { return s.active() && !time.Now().Before(s.next) }

func (r *Run) save() error {
	s, answer := r.Saver, r.StepRule.Answer()
	if r.Monitor.hasBest() {
		answer = r.Monitor.best.X
	}
	err := s.Save(r, answer)
	if s.next, s.failed = time.Now().Add(s.Every), err != nil; err != nil {
		return fmt.Errorf("saving the checkpoint after iteration %d: %w", r.progress.Iteration, err)
	}
	return nil
}

// resume claims and loads the checkpoint, or else shows at once whether one can be saved.
func (r *Run) resume() (err error) {
	s := r.Saver
	if s == nil {
		return nil
	}
	if s.leads = r.Peers.Leads(); s.leads {
		migrated := false
		if err = s.Claim(); err == nil {
			migrated, err = s.Load(r)
		}
		if migrated && err == nil || !migrated && errors.Is(err, fs.ErrNotExist) {
			err = r.save()
		}
	}
	return r.Peers.ShareState(func() model.Values { return checkpoint.Collect(s.X, r) },
		func(arrays model.Values) error { return checkpoint.Restore(s.X, r, arrays) }, err)
}
