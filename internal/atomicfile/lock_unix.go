//go:build unix && !aix

package atomicfile

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// lock takes a file's lock without waiting. Its unlock is never nil.
func lock(path string) (unlock func(), err error) {
	// NFS locks only a file that is open for writing.
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return func() {}, err
	}
	if err = unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB); errors.Is(err, unix.EWOULDBLOCK) {
		err = errHeld
	}
	return func() { file.Close() }, err
}
