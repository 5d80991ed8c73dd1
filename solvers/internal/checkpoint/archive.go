package checkpoint

import (
	"archive/zip"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/internal/atomicfile"
	"github.com/csbo/csbo/internal/memory"
	"github.com/csbo/csbo/internal/migrate"
	"github.com/csbo/csbo/internal/npy"
	"github.com/csbo/csbo/model"
)

const (
	formatVersion = 3
	versionName   = "csbo_checkpoint_version"
	// No limit of the reader's may lock a user out of a run that fitted in memory.
	anySize = 1 << 62
)

// archive is an open .npz file, under the names of today's format. It reads an
// array straight into the run's own memory, so that loading needs no second copy.
type archive struct {
	*zip.ReadCloser
	members map[string]*zip.File
	// version is 0 if the file is no checkpoint.
	version int
}

func open(path string) (*archive, error) {
	path = atomicfile.Newest(path)
	// Asked for no arrays, it checks the directory and explains what is wrong.
	_, err := datasets.LoadNPZ(path, datasets.NPZOptions{Arrays: []string{}, MaxBytes: anySize})
	a := &archive{members: map[string]*zip.File{}}
	if err == nil {
		a.ReadCloser, err = zip.OpenReader(path)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the checkpoint: %w", err)
	}
	for _, member := range a.File {
		a.members[strings.TrimSuffix(member.Name, ".npy")] = member
	}
	if a.members[versionName] == nil {
		return a, nil
	}
	version := []float64{0}
	switch err = a.read(versionName, version); {
	case err != nil:
		err = fmt.Errorf("the checkpoint %s is damaged: %w", path, err)
	case !slices.Contains([]float64{1, 2, formatVersion}, version[0]):
		err = fmt.Errorf("the checkpoint %s has format version %v, and this csbo reads up to version %d: use a newer csbo", path, version[0], formatVersion)
	}
	if err != nil {
		a.Close()
		return nil, err
	}
	if a.version = int(version[0]); a.version < formatVersion {
		a.members = migrate.Checkpoint(a.members)
	}
	return a, nil
}

// verify tests every checksum, so that a damaged file changes nothing in the run.
func (a *archive) verify() error {
	for _, name := range a.names("") {
		err := a.visit(name, func(_ npy.Header, data io.Reader) error {
			_, err := io.Copy(io.Discard, data)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (a *archive) visit(name string, use func(header npy.Header, data io.Reader) error) error {
	if err := npy.Open(a.members[name], use); err != nil {
		return fmt.Errorf("its array %q: %w", name, err)
	}
	return nil
}

// names lists the arrays that start with the prefix, in the file's order.
func (a *archive) names(prefix string) []string {
	names := slices.DeleteFunc(slices.Collect(maps.Keys(a.members)), func(name string) bool { return !strings.HasPrefix(name, prefix) })
	place := make(map[*zip.File]int, len(a.File))
	for i, member := range a.File {
		place[member] = i
	}
	slices.SortFunc(names, func(x, y string) int { return place[a.members[x]] - place[a.members[y]] })
	return names
}

func (a *archive) has(prefix string) bool { return len(a.names(prefix)) > 0 }

func (a *archive) read(name string, into []float64) error {
	if a.members[name] == nil {
		return fmt.Errorf("its array %q has 0 numbers instead of %d", name, len(into))
	}
	return a.visit(name, func(header npy.Header, data io.Reader) error {
		if header.Count != len(into) {
			return fmt.Errorf("it has %d numbers instead of %d", header.Count, len(into))
		}
		read, err := header.ReadInto(data, into[:0])
		copy(into, read)
		return err
	})
}

// under returns the arrays whose names have the prefix, without it.
func (a *archive) under(prefix string) (found model.Values, err error) {
	for _, name := range a.names(prefix) {
		err := a.visit(name, func(header npy.Header, data io.Reader) error {
			err := memory.Check(memory.Number*float64(header.Count), func() (string, string) { return "loading it", "free some memory" })
			if err != nil {
				return err
			}
			numbers, err := header.ReadData(data, true)
			found = append(found, model.Tensor{Name: name[len(prefix):], Shape: header.Shape, Data: numbers})
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return found, nil
}

// LoadX reads the x of a checkpoint, or all the arrays of any other .npz file.
func LoadX(path string) (model.Values, error) {
	a, err := open(path)
	if err == nil {
		defer a.Close()
	}
	if err == nil && a.version > 0 {
		x, err := a.under("x/")
		if err != nil {
			err = fmt.Errorf("cannot read the checkpoint %s: %w", path, err)
		}
		return x, err
	}
	// A gzipped .npz file is no archive, but can be read whole.
	x, failure := datasets.LoadNPZ(path, datasets.NPZOptions{MaxBytes: anySize})
	if err != nil && (failure != nil || x.Get(versionName) != nil) {
		return nil, err
	}
	return x, failure
}
