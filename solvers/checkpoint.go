package solvers

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"

	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/internal/engine"
	"github.com/csbo/csbo/model"
)

// Checkpoint keeps a run in one .npz file, from which the same call of
// [Minimize] goes on with the same bits as an unbroken run. Budgets include the
// work that the file holds.
//
// A file that is damaged, of a newer format, or of a run with another model,
// data or settings is refused and left untouched. A save that fails ends the
// run with an error, and leaves the previous file.
type Checkpoint struct {
	Path string
	// Every is the time between saves, 2 s by default. A save comes only between
	// iterations, and also when the run ends or is cancelled.
	Every time.Duration
	// History, if set, is saved and restored with the run. *report.History is one.
	History History
}

// History is a caller's own record of a run.
type History interface {
	Arrays() model.Values
	SetArrays(model.Values) error
}

const (
	formatVersion = 1
	versionName   = "csbo_checkpoint_version"
	// No limit of the reader's may lock a user out of a run that fitted in memory.
	anySize = 1 << 62
)

// saver knows when to save. Only one rank is active.
type saver struct {
	active, failed bool
	next           time.Time
}

func (s *saver) due() bool { return s.active && !time.Now().Before(s.next) }

func (r *run) save() error {
	c := r.settings.Checkpoint
	s := state{x: r.model.X}
	s.array(versionName, nil, []float64{formatVersion})
	if r.monitor.hasBest() {
		s.likeX("x", r.monitor.best)
	} else {
		s.likeX("x", r.descent.answer())
	}
	for _, t := range r.identity {
		s.array("identity/"+t.Key, []int{len(t.Digest)}, codes(t.Digest))
	}
	r.persist(&s)
	err := engine.Protect(func() error {
		if c.History != nil {
			for _, t := range c.History.Arrays() {
				s.array("history/"+t.Name, t.Shape, t.Data)
			}
		}
		return datasets.SaveNPZ(c.Path, s.arrays)
	})
	if r.saver.next, r.saver.failed = time.Now().Add(cmp.Or(c.Every, 2*time.Second)), err != nil; err != nil {
		return fmt.Errorf("saving the checkpoint after iteration %d: %w", r.progress.Iteration, err)
	}
	return nil
}

func codes(text string) []float64 {
	numbers := make([]float64, len(text))
	for i := range numbers {
		numbers[i] = float64(text[i])
	}
	return numbers
}

// resume loads the checkpoint, or else shows at once whether one can be saved.
func (r *run) resume() error {
	path := r.settings.Checkpoint.Path
	if path == "" {
		return nil
	}
	if r.saver.active = r.leads(); !r.saver.active {
		return r.shareState(nil)
	}
	arrays, err := loadCheckpoint(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = r.save()
	case err == nil:
		if err = r.adopt(arrays); err != nil {
			err = fmt.Errorf("the checkpoint %s is refused: %w", path, err)
		}
	}
	return r.shareState(err)
}

func loadCheckpoint(path string) (model.Values, error) {
	arrays, err := datasets.LoadNPZ(path, datasets.NPZOptions{MaxBytes: anySize})
	if err != nil {
		return nil, fmt.Errorf("cannot read the checkpoint: %w", err)
	}
	if version := arrays.Get(versionName); version != nil && !slices.Equal(version, []float64{formatVersion}) {
		return nil, fmt.Errorf("the checkpoint %s has format version %v, and this csbo reads version %d: use a newer csbo",
			path, strings.Trim(fmt.Sprint(version), "[]"), formatVersion)
	}
	return arrays, nil
}

func (r *run) adopt(arrays model.Values) error {
	if arrays.Get(versionName) == nil {
		return errors.New("it is an .npz file, but not a checkpoint: give another path")
	}
	for _, t := range r.identity {
		if !slices.Equal(arrays.Get("identity/"+t.Key), codes(t.Digest)) {
			return fmt.Errorf("it is of a run with %s: give another path, and to go on from its x, set Start to what solvers.LoadX returns", t.Words)
		}
	}
	if err := r.restore(arrays); err != nil {
		return fmt.Errorf("it is damaged: %w", err)
	}
	history := under("history/", arrays)
	if r.settings.Checkpoint.History == nil {
		// What this run does not read, it must not lose.
		r.settings.Checkpoint.History = &keptHistory{}
	}
	return engine.Protect(func() error { return r.settings.Checkpoint.History.SetArrays(history) })
}

type keptHistory struct{ arrays model.Values }

func (h *keptHistory) Arrays() model.Values { return h.arrays }

func (h *keptHistory) SetArrays(arrays model.Values) error {
	h.arrays = arrays
	return nil
}

// under returns the arrays whose names have the prefix, without it.
func under(prefix string, arrays model.Values) (found model.Values) {
	for _, t := range arrays {
		if name, ok := strings.CutPrefix(t.Name, prefix); ok {
			found = append(found, model.Tensor{Name: name, Shape: t.Shape, Data: t.Data})
		}
	}
	return found
}

// SaveX writes a trained x as an .npz file, with one array for each variable. If
// it fails, any file that was at path stays as it was.
func SaveX(path string, x model.Values) error { return datasets.SaveNPZ(path, x) }

// LoadX reads the x of a file that [SaveX] or a [Checkpoint] wrote.
func LoadX(path string) (model.Values, error) {
	arrays, err := loadCheckpoint(path)
	if err != nil || arrays.Get(versionName) == nil {
		return arrays, err
	}
	return under("x/", arrays), nil
}
