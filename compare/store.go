package compare

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/csbo/csbo/internal/atomicfile"
)

// store is a folder with one file for each run. A nil store has and keeps nothing.
type store struct {
	folder   string
	warnings []string
}

// openStore finds out before any run whether runs can be kept.
func openStore(folder string) (*store, error) {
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
	return &store{folder: folder}, nil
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
	// A pattern finds a redone run even after its damaged file is deleted.
	names, _ := fs.Glob(os.DirFS(s.folder), key+"*.json")
	for _, name := range names {
		path := filepath.Join(s.folder, name)
		r, err := readRecord(path, key)
		if err == nil {
			return r, true
		}
		s.warnings = append(s.warnings, fmt.Sprintf("%s was left alone and not used, because %v", path, err))
	}
	return record{}, false
}

func readRecord(path, key string) (record, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return record{}, fmt.Errorf("it cannot be read: %w", err)
	}
	r, err := decode(data)
	if err == nil && r.Key != key {
		err = errors.New("it holds another run than its name says")
	}
	return r, err
}

func (s *store) save(r record) error {
	if s == nil {
		return nil
	}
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
