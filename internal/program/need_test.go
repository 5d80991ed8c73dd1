package program

import (
	"errors"
	"runtime/debug"
	"testing"

	"github.com/csbo/csbo/internal/memory"
	"github.com/csbo/csbo/internal/testcases"
)

func TestAFixedSampleIsAddedUp(t *testing.T) {
	defer debug.SetMemoryLimit(debug.SetMemoryLimit(4e9))
	m := must(NewModel(testcases.Shrinkage(), testcases.PlainShrinkage.Source().Schema(), Options{}))
	for counts, refused := range map[[3]int]bool{{1e6, 1e5, 2}: false, {1e9, 1, 1}: true, {1, 1e8, 1}: true, {1e6, 1e5, 100}: true, {2, 1, 1e9}: false} {
		if err := m.CheckSamples(counts[0], counts[1], counts[2]); errors.Is(err, memory.ErrLimit) != refused {
			t.Errorf("contexts, samples and workers %v: got %v", counts, err)
		}
	}
}
