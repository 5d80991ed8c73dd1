package step

import (
	"fmt"

	"github.com/csbo/csbo/internal/layout"
	"github.com/csbo/csbo/internal/memory"
)

// These are the copies of x that a quasi-Newton run keeps besides its pairs, and those that a check adds.
const searchCopies, checkCopies = 24, 18

// CheckMemory refuses an x for which a [QuasiNewton] rule would find no room, at the latest in its check.
func CheckMemory(l layout.Layout) error {
	return roomFor(searchCopies+2*pairsFor(l.Size)+checkCopies, l)
}

func roomFor(copies int, l layout.Layout) error {
	return memory.Check(memory.Number*float64(copies)*float64(l.Size), func() (string, string) {
		what, remedy := l.Cause()
		return fmt.Sprintf("the quasi-Newton step's %d copies of %s", copies, what), "set an Optimiser for stochastic steps, " + remedy
	})
}
