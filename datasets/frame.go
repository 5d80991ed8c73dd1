package datasets

import (
	"fmt"
	"slices"
	"sort"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/csbo/csbo/datasets/internal/cell"
)

// Frame is a table of named columns. It never changes, and is safe for
// concurrent use. A column is found by its exact name or, failing that, by one
// that differs only in letter case and in spaces for underscores.
type Frame struct {
	path    string
	rows    int
	columns []*frameColumn
	// positions is the number of columns in a file with no names, and otherwise 0.
	positions int
	// unit is the word for what jumps count: "line" or "row".
	unit string
	// jumps lists the rows that do not start on the line after the last one did.
	jumps []jump
	// decoded says that the text came through a decoder, which wrote U+FFFD for invalid bytes.
	decoded bool
}

type jump struct{ row, line int }

type frameColumn struct {
	// position counts the file's columns before it, empty ones too.
	position int
	name     string
	cells    cell.Column
	mark     cell.Mark
	// unsure says that nothing shows the mark.
	unnamed, unsure bool
	// These say that CSVOptions lists the column in Text, Distinct and Merge.
	words, distinct, merge bool
}

// Len returns the number of rows.
func (f *Frame) Len() int { return f.rows }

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
	selected, find := *f, f.finder()
	selected.columns = nil
	for _, name := range names {
		c, err := find(name)
		if err != nil {
			return nil, err
		}
		selected.columns = append(selected.columns, c)
	}
	if name, twice := repeated(selected.Names()); twice {
		return nil, fmt.Errorf("%s: column %q is selected twice: name it once", f.path, name)
	}
	return &selected, nil
}

// Drop returns a frame without the named columns.
func (f *Frame) Drop(names ...string) (*Frame, error) {
	kept, find, dropped := *f, f.finder(), map[*frameColumn]bool{}
	for _, name := range names {
		c, err := find(name)
		if err != nil {
			return nil, err
		}
		dropped[c] = true
	}
	kept.columns = slices.DeleteFunc(slices.Clone(f.columns), func(c *frameColumn) bool { return dropped[c] })
	return &kept, nil
}

// Text returns the cells of a column as the file spells them, without their
// quotes or the spaces round them.
func (f *Frame) Text(name string) ([]string, error) {
	c, err := f.column(name)
	if err != nil {
		return nil, err
	}
	cells := make([]string, f.rows)
	for row := range cells {
		if cells[row] = c.cells.Text(row); f.undecoded(cells[row]) {
			return nil, f.errAt(c, row, nameTheEncoding)
		}
	}
	return cells, nil
}

const nameTheEncoding = "has bytes that are not text in the encoding that was used: name the file's own in CSVOptions.Encoding, such as windows-1252 or shift_jis, or save it as UTF-8"

func (f *Frame) undecoded(text string) bool {
	return !utf8.ValidString(text) || f.decoded && strings.ContainsRune(text, utf8.RuneError)
}

// finder returns a quicker [Frame.column], for finding many.
func (f *Frame) finder() func(name string) (*frameColumn, error) {
	named := make(map[string]*frameColumn, len(f.columns))
	for _, c := range f.columns {
		named[c.name] = c
	}
	return func(name string) (*frameColumn, error) {
		if c, ok := named[name]; ok {
			return c, nil
		}
		return f.column(name)
	}
}

func (f *Frame) column(name string) (*frameColumn, error) {
	name = cleanName(name)
	if i := slices.IndexFunc(f.columns, func(c *frameColumn) bool { return c.name == name }); i >= 0 {
		return f.columns[i], nil
	}
	loose := func(name string) string { return foldText(strings.ReplaceAll(name, "_", " ")) }
	wanted := loose(name)
	similar := slices.DeleteFunc(slices.Clone(f.columns), func(c *frameColumn) bool { return loose(c.name) != wanted })
	if len(similar) == 1 {
		return similar[0], nil
	}
	names, hint := f.Names(), ""
	if len(names) > 50 {
		names = append(names[:49], "…", names[len(names)-1])
	}
	if slices.ContainsFunc(f.Names(), f.undecoded) {
		hint = ", and the header " + nameTheEncoding
	} else if f.positions > 0 {
		hint = fmt.Sprintf(", since %s was read as data: add a header, or set CSVOptions.HeaderLine or Names", f.place(0))
	}
	return nil, fmt.Errorf("%s has no column %q: it has %.60q%s", f.path, name, names, hint)
}

func cleanName(name string) string { return norm.NFC.String(string(cell.Trim([]byte(name)))) }

var caseFolder = cases.Fold()

// foldText removes differences of letter case, width, accents' encoding and spacing.
func foldText(text string) string {
	return strings.Join(strings.Fields(caseFolder.String(norm.NFKC.String(text))), " ")
}

// addRow counts a row that starts on the given line, and returns the bytes taken.
func (f *Frame) addRow(line int) int {
	row := f.rows
	f.rows++
	if n := len(f.jumps); n > 0 && f.jumps[n-1].line-f.jumps[n-1].row == line-row {
		return 0
	}
	f.jumps = append(f.jumps, jump{row, line})
	return 16
}

func (f *Frame) line(row int) int {
	j := f.jumps[sort.Search(len(f.jumps), func(i int) bool { return f.jumps[i].row > row })-1]
	return j.line + row - j.row
}

// place says where a row is: on a line of a file, or at an index of arrays.
func (f *Frame) place(row int) string {
	if f.jumps == nil {
		return fmt.Sprintf("row %d", row)
	}
	return fmt.Sprintf("%s %d", f.unit, f.line(row))
}

// errAt describes the fault in a cell. Invalid bytes come first, since they cause any other.
func (f *Frame) errAt(c *frameColumn, row int, format string, args ...any) error {
	if text := c.cells.Text(row); f.undecoded(text) {
		format, args = "%.60q "+nameTheEncoding, []any{text}
	}
	return fmt.Errorf("%s: %s, column %q: %s", f.path, f.place(row), c.name, fmt.Sprintf(format, args...))
}
