// Package atomicfile replaces a file all at once, or not at all.
package atomicfile

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// mostLinks bounds a chain of symbolic links, as systems do.
const mostLinks = 40

// Write puts at path what write produces. If anything fails, the file that was
// there stays as it was, and nothing else is left behind. The new file keeps the
// old one's permissions, and a symbolic link keeps pointing to it. A device or a
// pipe cannot be replaced, and so is written directly.
func Write(path string, write func(io.Writer) error) error {
	if err := replace(path, write); err != nil {
		return fmt.Errorf("cannot save %s: %w", path, err)
	}
	return nil
}

func replace(path string, write func(io.Writer) error) error {
	old, err := os.Stat(path)
	switch {
	case path == "":
		return errors.New("the path is empty: name a file")
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return withoutPath(err)
	case old.IsDir():
		return errors.New("it is a folder: name a file")
	default:
		// Renaming would replace even a file that its owner made read-only.
		file, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return withoutPath(err)
		}
		if !old.Mode().IsRegular() {
			return errors.Join(fill(file, write), file.Close())
		}
		file.Close()
	}
	target := followLinks(path)
	folder, _ := filepath.Split(target)
	temporary := folder + ".tmp-" + rand.Text()
	// This also runs if write panics. After the rename there is nothing to remove.
	defer os.Remove(temporary)
	if err := create(temporary, old, write); err != nil {
		return err
	}
	if err := os.Rename(temporary, target); err != nil {
		return err
	}
	syncFolder(folder)
	return nil
}

// followLinks differs from filepath.EvalSymlinks in that the last link may point
// to a file that does not exist yet. It cleans no path, since "link/.." is not ".".
func followLinks(path string) string {
	for range mostLinks {
		next, err := os.Readlink(path)
		if err != nil {
			break
		}
		if folder, _ := filepath.Split(path); !filepath.IsAbs(next) {
			next = folder + next
		}
		path = next
	}
	return path
}

// create writes a new file to disk, with the permissions of old unless that is nil.
func create(path string, old fs.FileInfo, write func(io.Writer) error) error {
	mode := fs.FileMode(0o666)
	if old != nil {
		mode = old.Mode().Perm()
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return fmt.Errorf("%w: its folder must exist and be writable", withoutPath(err))
	}
	defer file.Close()
	if old != nil {
		// This undoes the umask. Some file systems have no permissions to set.
		_ = file.Chmod(mode)
	}
	if err := fill(file, write); err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}

func fill(file *os.File, write func(io.Writer) error) error {
	buffered := bufio.NewWriterSize(file, 1<<16)
	if err := write(buffered); err != nil {
		return err
	}
	return buffered.Flush()
}

// syncFolder makes the rename survive a power cut, on the systems that can.
func syncFolder(folder string) {
	if f, err := os.Open(folder + "."); err == nil {
		_ = f.Sync()
		f.Close()
	}
}

func withoutPath(err error) error {
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return failed.Err
	}
	return err
}
