package compare

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/csbo/csbo/internal/atomicfile"
	"github.com/csbo/csbo/internal/fingerprint"
	"github.com/csbo/csbo/model"
)

// store is a folder with one file for each run. A nil store has and keeps nothing.
type store struct {
	folder string
	// fingerprint is that of today's problem.
	fingerprint model.Values
	// runs are those that the folder held at first, and faults say what is wrong with its other files.
	runs     []record
	faults   map[string]error
	warnings []string
}

// openStore finds out before any run whether runs can be kept.
func openStore(folder string, fingerprint model.Values) (*store, error) {
	err := os.MkdirAll(folder, 0o777)
	if err == nil {
		var probe *os.File
		if probe, err = os.CreateTemp(folder, ".probe"); err == nil {
			err = errors.Join(probe.Close(), os.Remove(probe.Name()))
		}
	}
	if err != nil {
		return nil, fmt.Errorf("cannot write to the Folder %q: %w; choose another", folder, err)
	}
	s := &store{folder: folder, fingerprint: fingerprint, faults: map[string]error{}}
	names, _ := fs.Glob(os.DirFS(folder), "*.json")
	for _, name := range names {
		if r, err := readRecord(folder, name); err == nil {
			s.runs = append(s.runs, r)
		} else {
			s.faults[name] = err
		}
	}
	return s, nil
}

// freePath names a new file, so that a run is redone beside one that could not be used.
func (s *store) freePath(key string) string {
	path := filepath.Join(s.folder, key+".json")
	for n := 2; ; n++ {
		if _, err := os.Lstat(path); err != nil {
			return path
		}
		path = filepath.Join(s.folder, fmt.Sprintf("%s.%d.json", key, n))
	}
}

func (s *store) load(key string) (record, bool) {
	if s == nil {
		return record{}, false
	}
	for _, r := range s.runs {
		if r.Key == key && r.format == formatVersion && fingerprint.Differs(r.fingerprint(), s.fingerprint) == "" {
			return r, true
		}
	}
	for _, name := range slices.Sorted(maps.Keys(s.faults)) {
		if strings.HasPrefix(name, key) {
			s.warnings = append(s.warnings, fmt.Sprintf("%s was left alone and not used, because %v", filepath.Join(s.folder, name), s.faults[name]))
		}
	}
	return record{}, false
}

func readRecord(folder, name string) (record, error) {
	data, err := os.ReadFile(filepath.Join(folder, name))
	if err != nil {
		return record{}, fmt.Errorf("it cannot be read: %w", err)
	}
	r, err := decode(data)
	if r.file = name; err == nil && !strings.HasPrefix(name, r.Key+".") {
		err = errors.New("it holds another run than its name says")
	}
	return r, err
}

func (s *store) save(r record) error {
	if s == nil {
		return nil
	}
	r.Fingerprint = storedFingerprint(s.fingerprint)
	data, err := r.encode()
	if err == nil {
		err = atomicfile.Write(s.freePath(r.Key), func(w io.Writer) error {
			_, err := w.Write(data)
			return err
		})
	}
	if err != nil {
		return fmt.Errorf("the run of %q on seed %d is in the result, but could not be stored: %w", r.Entry, r.Seed, err)
	}
	return nil
}
