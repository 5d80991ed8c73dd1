//go:build !windows

package atomicfile

import (
	"errors"
	"io/fs"
	"os"
)

// createLock makes and locks a file, which unlock removes. One that a kill left is no longer locked, and is used again.
func createLock(path string) (unlock func(), _ error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o666)
	if err != nil {
		return func() {}, nil //nolint:nilerr // A save will say what is wrong with the folder.
	}
	if err := lockFile(file); errors.Is(err, ErrClaimed) {
		file.Close()
		return nil, err
	}
	locked, errLocked := file.Stat()
	named, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) || err == nil && errLocked == nil && !os.SameFile(locked, named) {
		// The last holder removed it, in the moment before it was locked.
		file.Close()
		return createLock(path)
	}
	return func() {
		os.Remove(path)
		file.Close()
	}, nil
}
