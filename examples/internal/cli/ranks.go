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

// agreeOnFormat tells every rank whether rank 0, which alone has the files, found the first release's.
func (c *call) agreeOnFormat(err error) error {
	file := ""
	if err == nil && c.leads {
		file = c.format1File()
	}
	files, failure := ranks.Meet(ranks.Of(c.cluster), "the files of "+c.Name, file, nil)
	if err != nil || failure != nil {
		return errors.Join(err, failure)
	}
	if c.input.Format1 = files[0] != ""; c.input.Format1 {
		WriteNotes(c.stderr, []string{files[0] + " is of the first release, so it goes on under that release's defaults"})
	}
	return nil
}
