package checkpoint

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/internal/layout"
	"github.com/csbo/csbo/internal/protect"
	"github.com/csbo/csbo/model"
)

const (
	// NewestVersion changed the state of one method, and nothing else.
	NewestVersion = 2
	versionName   = "csbo_checkpoint_version"
	// No limit of the reader's may lock a user out of a run that fitted in memory.
	anySize = 1 << 62
)

// File is where a run is kept.
type File struct {
	Path     string
	X        layout.Layout
	Identity []Trait
	// Version is the oldest that has the run's state, so that older releases can go on where they are able to.
	Version int
	// History may be nil.
	History History

	release func()
}

// Trait is one thing that two runs must share to be the same run.
type Trait struct {
	// Key names it in a checkpoint, and Words in an error.
	Key, Words, Digest string
	// Released, if set, is another digest that a file of format 1 may have.
	Released string
}

// History is a caller's own record of a run.
type History interface {
	Arrays() model.Values
	SetArrays(model.Values) error
}

// Save writes a run and the x that it would return. If it fails, the last file stays.
func (f *File) Save(run Persister, answer []float64) error {
	s := State{x: f.X}
	s.Array(versionName, nil, []float64{float64(f.Version)})
	s.LikeX("x", answer)
	for _, t := range f.Identity {
		s.Array("identity/"+t.Key, []int{len(t.Digest)}, codes(t.Digest))
	}
	run.Persist(&s)
	return protect.Call(func() error {
		if f.History != nil {
			for _, t := range f.History.Arrays() {
				s.Array("history/"+t.Name, t.Shape, t.Data)
			}
		}
		return datasets.SaveNPZ(f.Path, s.arrays)
	})
}

func codes(text string) []float64 {
	numbers := make([]float64, len(text))
	for i := range numbers {
		numbers[i] = float64(text[i])
	}
	return numbers
}

// Load restores a run. If there is no file, its error is [io/fs.ErrNotExist].
func (f *File) Load(run Persister) error {
	arrays, err := read(f.Path)
	if err != nil {
		return err
	}
	if err := f.adopt(run, arrays); err != nil {
		return fmt.Errorf("the checkpoint %s is refused: %w", f.Path, err)
	}
	return nil
}

func read(path string) (model.Values, error) {
	arrays, err := datasets.LoadNPZ(path, datasets.NPZOptions{MaxBytes: anySize})
	if err != nil {
		return nil, fmt.Errorf("cannot read the checkpoint: %w", err)
	}
	if version := arrays.Get(versionName); version != nil && !slices.Equal(version, []float64{1}) && !slices.Equal(version, []float64{NewestVersion}) {
		return nil, fmt.Errorf("the checkpoint %s has format version %v, and this csbo reads up to version %d: use a newer csbo",
			path, strings.Trim(fmt.Sprint(version), "[]"), NewestVersion)
	}
	return arrays, nil
}

func (f *File) adopt(run Persister, arrays model.Values) error {
	if arrays.Get(versionName) == nil {
		return errors.New("it is an .npz file, but not a checkpoint: give another path")
	}
	s := State{x: f.X, arrays: arrays, loading: true, version: int(arrays.Get(versionName)[0])}
	for _, t := range f.Identity {
		stored := arrays.Get("identity/" + t.Key)
		if !slices.Equal(stored, codes(t.Digest)) && (!s.Released() || t.Released == "" || !slices.Equal(stored, codes(t.Released))) {
			return fmt.Errorf("it is of a run with %s: give another path, and to go on from its x, set Start to what solvers.LoadX returns", t.Words)
		}
	}
	if run.Persist(&s); s.err != nil {
		return fmt.Errorf("it is damaged: %w", s.err)
	}
	if f.History == nil {
		f.History = &keptHistory{} // What this run does not read, it must not lose.
	}
	return protect.Call(func() error { return f.History.SetArrays(under("history/", arrays)) })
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

// LoadX reads the x of a checkpoint, or all the arrays of any other .npz file.
func LoadX(path string) (model.Values, error) {
	arrays, err := read(path)
	if err != nil || arrays.Get(versionName) == nil {
		return arrays, err
	}
	return under("x/", arrays), nil
}
