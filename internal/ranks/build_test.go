package ranks

import (
	"bytes"
	"runtime"
	"strings"
	"testing"
)

// otherBuild is rank 0 of two, whose peer says the same but for its level.
type otherBuild struct{ Transport }

func (otherBuild) Gather(message []byte) ([][]byte, error) {
	level := buildLevel()
	at := bytes.Index(message, []byte(level.Words))
	theirs := bytes.Replace(message[at:], []byte(level.Digest), []byte("v9"), 1)
	return [][]byte{message, append(message[:at:at], theirs...)}, nil
}

func TestRanksOfAnotherGOAMD64AreRefused(t *testing.T) {
	if runtime.GOARCH != "amd64" {
		t.Skip("the level has another name here")
	}
	if err := Agree(otherBuild{}, "the start", nil, nil); err == nil || !strings.Contains(err.Error(), "another GOAMD64") {
		t.Errorf("got %v", err)
	}
}
