// Package atomicfile replaces a file all at once, or not at all.
package atomicfile

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

// mostLinks bounds a chain of symbolic links, as systems do.
const mostLinks = 40

// A passing fault is retried after pauses that double, for about 2 s in all.
const firstPause, lastPause = time.Millisecond, 1024 * time.Millisecond

// These are variables so that tests can make renaming fail, without the wait.
var rename, sleep = os.Rename, time.Sleep

// Write puts at path what write produces. If anything fails, the file that was
// there stays as it was, and nothing else is left behind. The new file keeps the
// old one's permissions, and a symbolic link keeps pointing to it. A device or a
// pipe cannot be replaced, and so is written directly. Temporary files that
// killed writers left in the folder are removed.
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
		var file *os.File
		err := retry(fs.ErrPermission, func() (err error) {
			file, err = os.OpenFile(path, os.O_WRONLY, 0)
			return err
		})
		if errors.Is(err, fs.ErrPermission) {
			return withoutPath(err)
		} else if err != nil {
			return busy{withoutPath(err)}
		}
		if !old.Mode().IsRegular() {
			return errors.Join(fill(file, write), file.Close())
		}
		file.Close()
	}
	target := followLinks(path)
	folder, _ := filepath.Split(target)
	removeAbandoned(folder)
	file, locked, err := createTemporary(folder, old)
	if err != nil {
		return err
	}
	// This also runs if write panics.
	defer discard(file)
	if err := fill(file, write); err != nil {
		return err
	}
	// A locked file stays open until it has its name. Windows has no such lock, and renames only a closed file.
	if err = file.Sync(); err == nil && !locked {
		err = file.Close()
	}
	if err != nil {
		return err
	}
	if err := retry(fs.ErrNotExist, func() error { return rename(file.Name(), target) }); err != nil {
		return busy{err}
	}
	syncFolder(folder)
	return nil
}

// retry outlasts a program that holds a file for a moment, as Windows' virus
// scanner does. It gives up at once on the error that is final.
func retry(final error, do func() error) error {
	err := do()
	for pause := firstPause; err != nil && !errors.Is(err, final) && pause <= lastPause; pause *= 2 {
		sleep(pause)
		err = do()
	}
	return err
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
