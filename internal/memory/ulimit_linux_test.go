package memory

import (
	"errors"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func TestTheLimitFollowsUlimit(t *testing.T) {
	const room = 200e6
	var old unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_AS, &old); err != nil {
		t.Fatal(err)
	}
	// What the process has reserved already is whatever a wide limit does not leave.
	set := func(bytes uint64) {
		if err := unix.Setrlimit(unix.RLIMIT_AS, &unix.Rlimit{Cur: bytes, Max: old.Max}); err != nil {
			t.Skip(err)
		}
	}
	defer set(old.Cur)
	wide := min(1<<50, old.Cur)
	set(wide)
	set(wide - uint64(addressSpace()-metric("/memory/classes/total:bytes")) + room)
	if err := Check(metric("/memory/classes/total:bytes")+room, cause); !errors.Is(err, ErrLimit) || !strings.Contains(err.Error(), "ulimit") {
		t.Errorf("got %v", err)
	}
	if err := Check(room/4, cause); err != nil {
		t.Error(err)
	}
}
