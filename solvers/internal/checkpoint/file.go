package checkpoint

import (
	"archive/zip"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/internal/atomicfile"
	"github.com/csbo/csbo/internal/fingerprint"
	"github.com/csbo/csbo/internal/layout"
	"github.com/csbo/csbo/internal/migrate"
	"github.com/csbo/csbo/internal/protect"
	"github.com/csbo/csbo/model"
)

// File is where a run is kept.
type File struct {
	Path string
	X    layout.Layout
	Identity
	// History may be nil.
	History History

	release func()
	// loaded and saved are what the user should know of the last load and save.
	loaded, saved string
}

// Identity is what two runs must share to be the same run.
type Identity struct {
	Seed uint64
	// Settings are those that the user chose, and Defaults the others.
	Settings, Defaults model.Values
	Problem            *fingerprint.Problem
}

// History is a caller's own record of a run.
type History interface {
	Arrays() model.Values
	SetArrays(model.Values) error
}

// Notices returns what the user should know about the file.
func (f *File) Notices() []string {
	return slices.DeleteFunc([]string{f.loaded, f.saved}, func(notice string) bool { return notice == "" })
}

// Save writes a run and the x that it would return. If it fails, the last file stays.
func (f *File) Save(run Persister, answer []float64) error {
	s := State{x: f.X}
	s.Array(versionName, nil, []float64{formatVersion})
	s.add("settings/", f.Settings)
	s.add("defaults/", f.Defaults)
	x := f.X.View(answer)
	y := f.Problem.Respond(x)
	s.Array("response", []int{len(y)}, y)
	s.add("fingerprint/", f.Problem.At(x, y))
	run.Persist(&s)
	return protect.Call(func() error {
		if f.History != nil {
			s.add("history/", f.History.Arrays())
		}
		pending, err := atomicfile.Keep(f.Path, func(path string) error { return datasets.SaveNPZ(path, s.arrays) })
		if f.saved = ""; pending != "" {
			f.saved = fmt.Sprintf("another program has %s open, so the last save is %s, from which a run goes on", f.Path, pending)
		}
		return err
	})
}

// Defaults returns those that a checkpoint was made with, or nil. [File.Load] explains any fault.
func Defaults(path string) model.Values {
	a, err := open(path)
	if err != nil {
		return nil
	}
	defer a.Close()
	defaults, _ := a.under("defaults/")
	return defaults
}

// Load restores a run, and reports whether the file is of an older format, which it has then copied.
// If there is no file, its error is [io/fs.ErrNotExist].
func (f *File) Load(run Persister) (migrated bool, err error) {
	a, err := open(f.Path)
	if err != nil {
		return false, err
	}
	defer a.Close()
	if err := f.adopt(run, a); err != nil {
		return false, fmt.Errorf("the checkpoint %s is refused: %w", f.Path, err)
	}
	if a.version == formatVersion {
		return false, nil
	}
	original, err := atomicfile.Copy(f.Path, fmt.Sprint(".v", a.version))
	f.loaded = fmt.Sprintf("%s was migrated from format %d, and the original is %s. It goes on under this call's model, data and settings, "+
		"which could not be compared with those that made it", f.Path, a.version, original)
	return true, err
}

func (f *File) adopt(run Persister, a *archive) error {
	if a.version == 0 {
		return errors.New("it is an .npz file, but not a checkpoint: give another path")
	}
	var other string
	err := a.verify()
	if err == nil {
		other, err = f.compare(a)
	}
	if other != "" && err == nil {
		return fmt.Errorf("it is of a run with %s: give another path, and to go on from its x, set Start to what solvers.LoadX returns", other)
	}
	s := State{x: f.X, from: a, migrated: a.version < formatVersion}
	if err == nil {
		run.Persist(&s)
	}
	history, errHistory := a.under("history/")
	if err := cmp.Or(err, s.err, errHistory); err != nil {
		return fmt.Errorf("it is damaged: %w", err)
	}
	if f.History == nil {
		f.History = &keptHistory{} // What this run does not read, it must not lose.
	}
	return protect.Call(func() error { return f.History.SetArrays(history) })
}

// compare says in words how the file's run differs from this one, if it does.
func (f *File) compare(a *archive) (other string, _ error) {
	var err error
	under := func(prefix string) model.Values {
		arrays, failure := a.under(prefix)
		err = cmp.Or(err, failure)
		return arrays
	}
	x := under("x/")
	if f.X.Check(x) != nil {
		return "other variables", err
	}
	if a.version < formatVersion {
		if !migrate.HasSeed(under("identity/").Get("seed"), f.Seed) {
			other = "another Seed"
		}
		return other, err
	}
	if other = fingerprint.Differs(under("fingerprint/"), f.Problem.At(x, under("response").Get(""))); other != "" {
		return other, err
	}
	chosen, defaults, now := under("settings/"), under("defaults/"), slices.Concat(f.Settings, f.Defaults)
	// A value that one run chose may be the other's default.
	if name := cmp.Or(fingerprint.Missing(chosen, now), fingerprint.Missing(f.Settings, slices.Concat(chosen, defaults))); name != "" {
		return Another(name), err
	}
	if name := fingerprint.Missing(defaults, now); name != "" {
		maps.DeleteFunc(a.members, func(name string, _ *zip.File) bool { return strings.HasPrefix(name, private) })
		f.loaded = fmt.Sprintf("%s was made with another default %s, which it cannot supply: it goes on from its answer under today's", f.Path, name)
	}
	return "", err
}

// Another says in words that a setting differs.
func Another(setting string) string {
	if setting == "Contexts" {
		return "another number of Contexts"
	}
	return "another " + setting
}

type keptHistory struct{ arrays model.Values }

func (h *keptHistory) Arrays() model.Values { return h.arrays }

func (h *keptHistory) SetArrays(arrays model.Values) error {
	h.arrays = arrays
	return nil
}
