package memory

import (
	"errors"
	"runtime"
	"runtime/debug"
	"strings"
	"testing"
)

func cause() (what, remedy string) { return "a thing", "shrink it" }

func TestWhatIsInUseCountsButGarbageDoesNot(t *testing.T) {
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(300e6))
	held := make([]byte, 200e6)
	err := Allocate(150e6, cause, func() { t.Error("allocated what was refused") })
	runtime.KeepAlive(held)
	for _, words := range []string{"for a thing", "needs 150 MB", "limit of 300 MB", "shrink it", "GOMEMLIMIT"} {
		if !errors.Is(err, ErrLimit) || !strings.Contains(err.Error(), words) {
			t.Errorf("got %v, want %q", err, words)
		}
	}
	if err := Check(150e6, cause); err != nil {
		t.Error(err)
	}
}

func TestThereIsALimitWithNoOptions(t *testing.T) {
	if err := Check(1e18, cause); !errors.Is(err, ErrLimit) {
		t.Errorf("got %v", err)
	}
}
