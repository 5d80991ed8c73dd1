package datasets

import (
	"cmp"
	"fmt"
	"slices"

	"golang.org/x/text/unicode/norm"

	"github.com/csbo/csbo/datasets/internal/cell"
)

// Categories returns a column of tasks or labels as codes from 0: row i holds
// names[codes[i]]. The names are sorted, by value where they are numbers. A
// rare spelling of a word that differs from a common one only in letter case or a
// final full stop joins its category; [Frame.Merged] lists these. Other like
// spellings, such as m and M or 1.1 and 1.10, are an error that [CSVOptions] Distinct
// or Merge settles. A missing cell and a stray word among numbers are errors too.
func (f *Frame) Categories(name string) (codes []int, names []string, err error) {
	c, err := f.column(name)
	if err != nil {
		return nil, nil, err
	}
	found, err := f.categorise(c)
	if err != nil {
		return nil, nil, err
	}
	if row := c.cells.First(cell.Text); row < f.rows && c.mostlyNumbers() {
		return nil, nil, fmt.Errorf("%w; if it is a category, list the column in CSVOptions.Text", f.errNotNumber(c, row))
	}
	return found.codes, found.names, nil
}

// Codes numbers a column by the names that [Frame.Categories] gave for another
// frame, so that a label keeps its code in new rows. Any other value is an error.
func (f *Frame) Codes(name string, names []string) ([]int, error) {
	c, err := f.column(name)
	if err != nil {
		return nil, err
	}
	found, err := f.recode(c, append([]string{}, names...), c.reading(), true) // With nil, any label would get a code.
	if err != nil {
		return nil, err
	}
	if row := slices.Index(found.codes, -1); row >= 0 {
		return nil, f.errAt(c, row, "%.60q is none of %.20q: correct it or delete the row", c.cells.Text(row), names)
	}
	return found.codes, nil
}

// Merge says that some cells were counted in a category that is spelt otherwise.
type Merge struct {
	Column, Spelling, Category string
	Cells                      int
}

// String gives a merge as: weekday: "Fri" is read as "FRI" in 2 of its cells.
func (m Merge) String() string {
	return fmt.Sprintf("%s: %q is read as %q in %d of its cells", m.Column, m.Spelling, m.Category, m.Cells)
}

// Merged lists the spellings that [Frame.Categories] and [Frame.GroupBy] merge
// in a column, so that a program can show them.
func (f *Frame) Merged(name string) ([]Merge, error) {
	c, err := f.column(name)
	if err != nil {
		return nil, err
	}
	found, err := f.categorise(c)
	return found.merged, err
}

// reading says how a column's cells are compared: as words even if they look like
// numbers, and with like spellings kept distinct.
type reading struct{ words, distinct bool }

func (c *frameColumn) reading() reading { return reading{c.words, c.distinct} }

// categorised is a column as codes: row i holds names[codes[i]].
type categorised struct {
	codes  []int
	names  []string
	merged []Merge
}

// categorise names each category by its commonest spelling.
func (f *Frame) categorise(c *frameColumn) (categorised, error) {
	return f.recode(c, nil, c.reading(), true)
}

// recode gives each cell its index in known, or -1, and returns the names that are not known. If known is nil,
// it numbers the cells by those. If checked, it refuses a like spelling that may be another category.
func (f *Frame) recode(c *frameColumn, known []string, how reading, checked bool) (found categorised, err error) {
	usual := make(map[meaning]spelling, len(known))
	for i, name := range known {
		usual[meaningOf(name, how)] = spelling{name: name, code: i}
	}
	if len(usual) < len(known) && !how.distinct {
		// Like spellings are both known, so the column that gave them was Distinct.
		return f.recode(c, known, reading{how.words, true}, checked)
	}
	codes, all, err := f.spellings(c, how)
	if err != nil {
		return found, err
	}
	slices.SortStableFunc(all, func(a, b spelling) int { return cmp.Or(a.meaning.compare(b.meaning), b.cells-a.cells) })
	category := make([]int, len(all))
	for _, s := range all {
		u, seen := usual[s.meaning]
		if !seen {
			if u = (spelling{name: s.name, code: -1}); known == nil {
				u.code = len(found.names)
			}
			found.names = append(found.names, s.name)
		}
		if category[s.code] = u.code; s.name == u.name {
			u.cells = s.cells
			usual[s.meaning] = u
		}
	}
	if found.merged, err = f.merges(c, all, usual, checked); err != nil {
		return categorised{}, err
	}
	for row, code := range codes {
		codes[row] = category[code]
	}
	found.codes = codes
	return found, nil
}

// spellings numbers the different spellings of a column as they come.
func (f *Frame) spellings(c *frameColumn, how reading) (codes []int, all []spelling, err error) {
	if !how.words {
		if err := f.checkMark(c); err != nil {
			return nil, nil, err
		}
	}
	byKey, byName := map[cell.Key]int{}, map[string]int{}
	codes = make([]int, f.rows)
	for row := range codes {
		code, seen := byKey[c.cells.Key(row)]
		if !seen {
			name, err := f.categoryName(c, row, how.words)
			if err != nil {
				return nil, nil, err
			}
			if code, seen = byName[name]; !seen {
				code = len(all)
				all, byName[name] = append(all, spelling{name: name, meaning: meaningOf(name, how), code: code, row: row}), code
			}
			byKey[c.cells.Key(row)] = code
		}
		codes[row] = code
		all[code].cells++
	}
	return codes, all, nil
}

func (f *Frame) categoryName(c *frameColumn, row int, words bool) (string, error) {
	text := c.cells.Text(row)
	switch {
	case text == "" || !words && cell.IsMissing(text) && (c.mostlyNumbers() || f.jumps == nil):
		return "", f.errNotNumber(c, row)
	case f.undecoded(text):
		return "", f.errAt(c, row, nameTheEncoding)
	case words:
		return norm.NFC.String(text), nil
	case cell.IsMissing(text):
		return "", fmt.Errorf("%w; if it is a category, list the column in CSVOptions.Text", f.errNotNumber(c, row))
	}
	if _, ok := c.cells.Number(row, c.mark); !ok && cell.IsNumber(text) && c.mostlyNumbers() {
		return "", f.errNotNumber(c, row)
	}
	return norm.NFC.String(c.cells.Plain(row, c.mark)), nil
}
