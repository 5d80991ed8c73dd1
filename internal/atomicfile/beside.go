package atomicfile

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"strconv"
)

// busy is the error of a file that cannot be replaced just now, as on Windows while a program reads it.
type busy struct{ error }

func (b busy) Unwrap() error { return b.error }

const pendingSuffix = ".pending"

// Keep is for a file that is saved again and again, by a save that calls [Write]. While
// path is busy, the new content waits in a file beside it, whose name Keep returns.
func Keep(path string, save func(path string) error) (pending string, err error) {
	target := followLinks(path)
	if pending = target + pendingSuffix; Newest(path) != pending {
		if err = save(path); err == nil {
			os.Remove(pending)
		}
		if _, missing := os.Stat(path); missing != nil || !errors.As(err, new(busy)) {
			return "", err
		}
	}
	if err := save(pending); err != nil {
		return "", err
	}
	if copyMode(target, pending); rename(pending, target) == nil {
		return "", nil
	}
	return pending, nil
}

// Newest is the file that holds what [Keep] last saved for path.
func Newest(path string) string {
	pending := followLinks(path) + pendingSuffix
	old, errOld := os.Stat(path)
	if waiting, err := os.Stat(pending); err == nil && errOld == nil && !waiting.ModTime().Before(old.ModTime()) {
		return pending
	}
	return path
}

// Copy copies a file to its name with a suffix, and then a number if that is taken, and returns the name.
func Copy(path, suffix string) (string, error) {
	name := path + suffix
	for n := 2; exists(name); n++ {
		name = path + suffix + "." + strconv.Itoa(n)
	}
	original, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer original.Close()
	defer copyMode(path, name)
	return name, Write(name, func(w io.Writer) error {
		_, err := io.Copy(w, original)
		return err
	})
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// copyMode keeps a private file's content private. Some file systems have no permissions to set.
func copyMode(from, to string) {
	if info, err := os.Stat(from); err == nil {
		_ = os.Chmod(to, info.Mode()&fs.ModePerm)
	}
}
