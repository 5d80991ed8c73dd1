package atomicfile

import (
	"errors"
	"path/filepath"
	"sync"
)

// ErrClaimed says that another writer has claimed a file.
var ErrClaimed = errors.New("another writer holds the file")

// claimed holds the lock files of this process, for file systems that have no locks.
var claimed sync.Map

// Claim makes the caller the one writer of path, until it releases it or its
// process ends. Its only error is [ErrClaimed]. The lock is on a hidden file
// beside path, since [Write] replaces path itself. Where that cannot be made or
// locked, only the claims of this process see each other.
func Claim(path string) (release func(), err error) {
	folder, name := filepath.Split(followLinks(path))
	if resolved, err := filepath.EvalSymlinks(folder + "."); err == nil {
		folder = resolved
	}
	path = filepath.Join(folder, "."+name+".lock")
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if _, taken := claimed.LoadOrStore(path, true); taken {
		return nil, ErrClaimed
	}
	unlock, err := createLock(path)
	if err != nil {
		claimed.Delete(path)
		return nil, err
	}
	return func() {
		unlock()
		claimed.Delete(path)
	}, nil
}
