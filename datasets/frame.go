package datasets

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Frame is a table of named columns read from a file. It never changes. A
// column is found by its exact name or, failing that, in another letter case.
type Frame struct {
	path      string
	separator rune
	columns   []*textColumn
	// lines holds the line of the file on which each row starts.
	lines []int
}

type textColumn struct {
	name    string
	unnamed bool
	cells   []string
}

// Len returns the number of rows.
func (f *Frame) Len() int { return len(f.lines) }

// Names returns the names of the columns, in order.
func (f *Frame) Names() []string {
	names := make([]string, len(f.columns))
	for i, c := range f.columns {
		names[i] = c.name
	}
	return names
}

// Select returns a frame of the named columns, in the order given.
func (f *Frame) Select(names ...string) (*Frame, error) {
	selected := *f
	selected.columns = nil
	for _, name := range names {
		c, err := f.column(name)
		if err != nil {
			return nil, err
		}
		if slices.Contains(selected.columns, c) {
			return nil, fmt.Errorf("%s: column %q is selected twice: name it once", f.path, name)
		}
		selected.columns = append(selected.columns, c)
	}
	return &selected, nil
}

// Drop returns a frame without the named columns.
func (f *Frame) Drop(names ...string) (*Frame, error) {
	kept := *f
	kept.columns = slices.Clone(f.columns)
	for _, name := range names {
		dropped, err := f.column(name)
		if err != nil {
			return nil, err
		}
		kept.columns = slices.DeleteFunc(kept.columns, func(c *textColumn) bool { return c == dropped })
	}
	return &kept, nil
}

func (f *Frame) column(name string) (*textColumn, error) {
	var similar []*textColumn
	name = cleanCell(name)
	for _, c := range f.columns {
		if c.name == name {
			return c, nil
		}
		if strings.EqualFold(c.name, name) {
			similar = append(similar, c)
		}
	}
	if len(similar) == 1 {
		return similar[0], nil
	}
	return nil, fmt.Errorf("%s has no column %q: it has %q", f.path, name, f.Names())
}

// Numbers returns a column of numbers. A cell that is missing, infinite or not
// a number is an error that gives its line.
func (f *Frame) Numbers(name string) ([]float64, error) {
	c, err := f.column(name)
	if err != nil {
		return nil, err
	}
	return f.numbers(c)
}

func (f *Frame) numbers(c *textColumn) ([]float64, error) {
	numbers := make([]float64, len(c.cells))
	for row, cell := range c.cells {
		var ok bool
		if numbers[row], ok = parseNumber(cell); !ok {
			return nil, f.errNotNumber(c, row)
		}
	}
	if row := firstAmbiguousPoint(c.cells, f.separator); row >= 0 {
		return nil, f.errAt(c, row, "the point in %q may mark decimals or thousands: save the file with commas between cells and no thousands separators", c.cells[row])
	}
	return numbers, nil
}

// Categories returns a column of tasks or labels as codes from 0: row i holds
// names[codes[i]]. The names are sorted, by value where they are numbers. Cells
// that spell one number, or differ only in letter case, spacing or a final full
// stop, are one category. A missing cell is an error, and so is a stray word
// among numbers.
func (f *Frame) Categories(name string) (codes []int, names []string, err error) {
	c, err := f.column(name)
	if err != nil {
		return nil, nil, err
	}
	if err := f.checkPresent(c); err != nil {
		return nil, nil, err
	}
	if row := slices.IndexFunc(c.cells, isText); row >= 0 && mostlyNumbers(c.cells) {
		return nil, nil, f.errNotNumber(c, row)
	}
	names = distinct(c.cells)
	return codesOf(c.cells, names), names, nil
}

// distinct returns the first spelling of each category, sorted.
func distinct(cells []string) []string {
	spellings := map[category]string{}
	for _, cell := range slices.Backward(cells) {
		spellings[categoryOf(cell)] = cell
	}
	var names []string
	for _, c := range slices.SortedFunc(maps.Keys(spellings), func(a, b category) int {
		return cmp.Or(cmp.Compare(a.number, b.number), cmp.Compare(a.text, b.text))
	}) {
		names = append(names, spellings[c])
	}
	return names
}

// codesOf returns the index in names of each cell, or -1.
func codesOf(cells, names []string) []int {
	positions := make(map[category]int, len(names))
	for i, name := range names {
		positions[categoryOf(name)] = i + 1
	}
	codes := make([]int, len(cells))
	for row, cell := range cells {
		codes[row] = positions[categoryOf(cell)] - 1
	}
	return codes
}

func (f *Frame) checkPresent(c *textColumn) error {
	if row := slices.IndexFunc(c.cells, isMissing); row >= 0 {
		return f.errMissing(c, row)
	}
	return nil
}

func (f *Frame) errMissing(c *textColumn, row int) error {
	return f.errAt(c, row, "the value is missing (%q): fill it in, delete the row or drop the column", c.cells[row])
}

func (f *Frame) errNotNumber(c *textColumn, row int) error {
	cell := c.cells[row]
	switch {
	case isMissing(cell):
		return f.errMissing(c, row)
	case startsAsNumber(cell):
		return f.errAt(c, row, "%q is not a plain number: drop the column if it holds dates or identifiers, or else write numbers like -1234.5, with a decimal point and no grouping or units", cell)
	}
	return f.errAt(c, row, "%q is not a finite number: correct it, delete the row or drop the column", cell)
}

func (f *Frame) errAt(c *textColumn, row int, format string, args ...any) error {
	return fmt.Errorf("%s: line %d, column %q: %s", f.path, f.lines[row], c.name, fmt.Sprintf(format, args...))
}
