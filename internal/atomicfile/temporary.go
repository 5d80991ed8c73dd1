package atomicfile

import (
	"crypto/rand"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"os"
	"regexp"
	"strings"
	"time"
)

// A writer locks its temporary file, and a kill frees the lock. Other hosts may
// not see the lock, so they also wait until the file has been untouched this long.
const staleAfter = 24 * time.Hour

var (
	isTemporary = regexp.MustCompile(`^\.tmp-([0-9a-f]{8}-)?[A-Z2-7]{26}$`).MatchString
	ownPrefix   = hostPrefix()
)

func hostPrefix() string {
	host, _ := os.Hostname()
	return fmt.Sprintf(".tmp-%08x-", crc32.ChecksumIEEE([]byte(host)))
}

// createTemporary makes a locked file, with the permissions of old unless that is
// nil. Closing it frees the lock.
func createTemporary(folder string, old fs.FileInfo) (file *os.File, locked bool, err error) {
	mode := fs.FileMode(0o666)
	if old != nil {
		mode = old.Mode().Perm()
	}
	path := folder + ownPrefix + rand.Text()
	if file, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode); err != nil {
		return nil, false, fmt.Errorf("%w: its folder must exist and be writable", withoutPath(err))
	}
	if old != nil {
		// This undoes the umask. Some file systems have no permissions to set.
		_ = file.Chmod(mode)
	}
	// Where there are no locks, the file is written without one. On SMB a lock
	// bars every other descriptor, so it must be on the one that writes.
	locking := lockFile(file)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) || errors.Is(locking, ErrClaimed) {
		// Another writer took it for abandoned, in the moment before it was locked.
		discard(file)
		return createTemporary(folder, old)
	}
	return file, locking == nil, nil
}

// discard closes a temporary file, and removes it unless it was renamed.
func discard(file *os.File) {
	file.Close()
	os.Remove(file.Name())
}

// removeAbandoned only tidies, so it reports no errors.
func removeAbandoned(folder string) {
	directory, err := os.Open(folder + ".")
	if err != nil {
		return
	}
	defer directory.Close()
	names, _ := directory.Readdirnames(0)
	for _, name := range names {
		if !isTemporary(name) {
			continue
		}
		info, err := os.Lstat(folder + name)
		if err != nil || !info.Mode().IsRegular() {
			continue
		}
		stale := time.Since(info.ModTime()) > staleAfter
		if !stale && !strings.HasPrefix(name, ownPrefix) {
			continue
		}
		// NFS locks only a file that is open for writing.
		file, err := os.OpenFile(folder+name, os.O_WRONLY, 0)
		if err != nil {
			continue
		}
		err = lockFile(file)
		if err == nil {
			os.Remove(folder + name)
		} else if stale && errors.Is(err, errors.ErrUnsupported) {
			discard(file)
		}
		file.Close()
	}
}
