package datasets

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
)

// check returns the number of contexts.
func (s TableSpec) check() (int, error) {
	if len(s.Parts) == 0 && len(s.Xi) == 0 {
		return 0, errors.New("the table has no data: set Parts or Xi")
	}
	if err := checkColumns(s.Xi); err != nil {
		return 0, fmt.Errorf("in Xi: %w", err)
	}
	last := 0
	for i, p := range s.Parts {
		if err := p.check(); err != nil {
			return 0, fmt.Errorf("part %d: %w", i, err)
		}
		if p.Contexts != nil {
			last = max(last, slices.Max(p.Contexts))
		}
		last = max(last, len(p.Groups)-1)
	}
	if len(s.Xi) > 0 {
		described := s.Xi[0].Shape[0]
		if last >= described {
			return 0, fmt.Errorf("a row is in context %d, but %q in Xi has %d contexts on axis 0: number them from 0", last, s.Xi[0].Name, described)
		}
		last = described - 1
	}
	for i, p := range s.Parts {
		if p.Groups != nil {
			if len(p.Groups) != last+1 {
				return 0, fmt.Errorf("part %d has %d Groups, but the table has %d contexts: give one group for each", i, len(p.Groups), last+1)
			}
			continue
		}
		if p.Contexts == nil && last > 0 {
			return 0, fmt.Errorf("part %d has no Contexts, but the table has contexts 0 to %d: give the context of each row", i, last)
		}
		if empty := p.firstEmptyContext(); empty <= last {
			return 0, fmt.Errorf("part %d has no rows in context %d: each of contexts 0 to %d needs a row in every part", i, empty, last)
		}
	}
	return last + 1, nil
}

// maxSample bounds the numbers in one tensor of a sample, so that a wild batch
// size is an error and not an overflow.
const maxSample = math.MaxInt32

// checkSample refuses a sample whose tensors, of the given sizes, pass the limit together.
func checkSample(sizes []int, limit int64, cause string) error {
	if limit < 0 {
		return fmt.Errorf("MaxSampleBytes is %d: use a positive limit, or 0 for 1 GiB", limit)
	}
	bytes := 0.0
	for _, size := range sizes {
		bytes += 8 * float64(size)
	}
	if limit = cmp.Or(limit, 1<<30); bytes > float64(limit) {
		return fmt.Errorf("with %s, one sample takes %.0f bytes, past the limit of %d: ask for fewer rows, or raise MaxSampleBytes", cause, bytes, limit)
	}
	return nil
}

func (p Part) check() error {
	if len(p.Columns) == 0 {
		return errors.New("it has no columns: set Columns")
	}
	if err := checkColumns(p.Columns); err != nil {
		return err
	}
	for _, c := range p.Columns {
		if most := maxSample / columnOf(c).Width; p.Batch < 0 || p.Batch > most {
			return fmt.Errorf("its Batch is %d: use 1 to %d rows, or 0 for 1", p.Batch, most)
		}
	}
	if p.Contexts != nil && p.Groups != nil {
		return errors.New("it has both Contexts and Groups: set one")
	}
	if p.Contexts != nil && len(p.Contexts) != p.rows() {
		return fmt.Errorf("it has %d rows but %d Contexts: give one context for each row", p.rows(), len(p.Contexts))
	}
	for row, context := range p.Contexts {
		if context < 0 {
			return fmt.Errorf("row %d is in context %d: number contexts from 0", row, context)
		}
	}
	return nil
}

// firstEmptyContext is at most the number of rows, so a wild id costs no memory.
func (p Part) firstEmptyContext() int {
	used := make([]bool, p.rows()+1)
	for row := range p.rows() {
		if context := p.contextOf(row); context < len(used) {
			used[context] = true
		}
	}
	return slices.Index(used, false)
}
