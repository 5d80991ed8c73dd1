package input

import (
	"cmp"
	"fmt"
	"math"

	"github.com/csbo/csbo/internal/memory"
)

// Budget keeps a reader within its MaxBytes, and within the process's memory.
type Budget struct {
	// Limit is the most bytes that the reader may hold.
	Limit int64
	// spare is allowed beyond the limit, and granted is the last amount for which the process had room.
	spare, granted float64
	// streamed says that the bytes only pass through, and take no memory.
	streamed bool
}

// NewBudget takes a MaxBytes of zero for 4 GiB.
func NewBudget(maxBytes int64) (Budget, error) {
	if maxBytes < 0 {
		return Budget{}, fmt.Errorf("MaxBytes is %d: use a positive limit, or 0 for 4 GiB", maxBytes)
	}
	return Budget{Limit: min(cmp.Or(maxBytes, 4<<30), math.MaxInt-leastSize)}, nil
}

// Fit returns an error, which starts with "past", unless that many bytes are within the limit and the
// process has room for them. A reader that grows gives all that it holds, and so keeps room for a copy.
func (b *Budget) Fit(bytes float64) error {
	const step = 1 + 1.0/32 // A look at the process's memory is too slow for every row.
	if bytes > float64(b.Limit)+b.spare {
		return b.errLimit()
	}
	if b.streamed || bytes <= step*b.granted {
		return nil
	}
	if err := memory.Check(bytes, func() (string, string) { return "reading it", "use a smaller file" }); err != nil {
		return fmt.Errorf("past the process's limit: %w", err)
	}
	b.granted = bytes
	return nil
}

func (b *Budget) errLimit() error {
	return fmt.Errorf("past the limit of %d bytes: raise MaxBytes in the options", b.Limit)
}
