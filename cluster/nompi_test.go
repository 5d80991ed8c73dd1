//go:build !mpi

package cluster

import (
	"strings"
	"testing"
)

func TestSeveralCopiesOfAPlainBuildAreRefused(t *testing.T) {
	t.Setenv("OMPI_COMM_WORLD_SIZE", "4")
	if _, err := Join(); err == nil || !strings.Contains(err.Error(), "4 copies") || !strings.Contains(err.Error(), "-tags mpi") {
		t.Errorf("got %v", err)
	}
	t.Setenv("OMPI_COMM_WORLD_SIZE", "1")
	if w, err := Join(); err != nil || w.Size() != 1 {
		t.Errorf("one copy gives %v", err)
	}
}
