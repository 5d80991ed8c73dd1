package cli

import (
	"errors"

	"github.com/csbo/csbo/internal/ranks"
)

// agree returns an error on every rank if any has one, so that none is left
// waiting and rank 0 can tell of it. Solvers and comparisons do the same for theirs.
func (c *call) agree(err error) error {
	type word struct {
		WrongCall bool
		// Mode decides which meetings follow.
		Mode [3]bool
	}
	own := word{errors.As(err, new(wrongCall)), [3]bool{c.compare, c.search, c.load != ""}}
	all, err := ranks.Meet(ranks.Of(c.cluster), "a step of "+c.Name, own, err)
	for rank, w := range all {
		switch {
		case w.WrongCall:
			return wrongCall{err}
		case err == nil && w.Mode != all[0].Mode:
			return WrongCall("rank %d has other flags than rank 0: give all ranks the same", rank)
		}
	}
	return err
}
