package datasets

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/csbo/csbo/datasets/internal/cell"
)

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
	if codes, names, err = f.categorise(c, c.words); err != nil {
		return nil, nil, err
	}
	if row := c.cells.First(cell.Text); row < f.rows && c.mostlyNumbers() {
		return nil, nil, fmt.Errorf("%w; if it is a category, list the column in CSVOptions.Text", f.errNotNumber(c, row))
	}
	return codes, names, nil
}

// Codes numbers a column by the names that [Frame.Categories] gave for another
// frame, so that a label keeps its code in new rows. Any other value is an error.
func (f *Frame) Codes(name string, names []string) ([]int, error) {
	c, err := f.column(name)
	if err != nil {
		return nil, err
	}
	codes, err := f.recode(c, names, c.words)
	if err != nil {
		return nil, err
	}
	if row := slices.Index(codes, -1); row >= 0 {
		return nil, f.errAt(c, row, "%.60q is none of %.20q: correct it or delete the row", c.cells.Text(row), names)
	}
	return codes, nil
}

// category is equal for cells that mean the same.
type category struct {
	number float64
	text   string
}

func categoryOf(name string, words bool) category {
	v, ok := cell.Number(name, cell.Point)
	switch {
	case !ok || words:
		return category{number: math.Inf(1), text: strings.TrimSuffix(foldText(name), ".")}
	case math.Abs(v) >= 1<<53: // Long identifiers can round to one float64.
		return category{number: v, text: name}
	}
	return category{number: v}
}

func (a category) compare(b category) int {
	return cmp.Or(cmp.Compare(a.number, b.number), cmp.Compare(a.text, b.text))
}

// categorise names each category by its first spelling.
func (f *Frame) categorise(c *frameColumn, words bool) (codes []int, names []string, err error) {
	if !words {
		if err := f.checkMark(c); err != nil {
			return nil, nil, err
		}
	}
	type found struct {
		category
		name string
		code int
	}
	var all []found
	byKey, byCategory := map[cell.Key]int{}, map[category]int{}
	codes = make([]int, f.rows)
	for row := range codes {
		code, seen := byKey[c.cells.Key(row)]
		if !seen {
			name, err := f.categoryName(c, row, words)
			if err != nil {
				return nil, nil, err
			}
			meaning := categoryOf(name, words)
			if code, seen = byCategory[meaning]; !seen {
				code = len(all)
				all, byCategory[meaning] = append(all, found{meaning, name, code}), code
			}
			byKey[c.cells.Key(row)] = code
		}
		codes[row] = code
	}
	slices.SortFunc(all, func(a, b found) int { return a.compare(b.category) })
	rank := make([]int, len(all))
	for i, each := range all {
		rank[each.code], names = i, append(names, each.name)
	}
	return renumber(codes, rank), names, nil
}

func (f *Frame) categoryName(c *frameColumn, row int, words bool) (string, error) {
	text := c.cells.Text(row)
	switch {
	case text == "" || !words && cell.IsMissing(text) && (c.mostlyNumbers() || f.jumps == nil):
		return "", f.errMissing(c, row)
	case words:
		return norm.NFC.String(text), nil
	case cell.IsMissing(text):
		return "", fmt.Errorf("%w; if it is a category, list the column in CSVOptions.Text", f.errMissing(c, row))
	}
	if _, ok := c.cells.Number(row, c.mark); !ok && cell.IsNumber(text) && c.mostlyNumbers() {
		return "", f.errNotNumber(c, row)
	}
	return norm.NFC.String(c.cells.Plain(row, c.mark)), nil
}

// recode returns the index in known of each cell, or -1.
func (f *Frame) recode(c *frameColumn, known []string, words bool) ([]int, error) {
	codes, names, err := f.categorise(c, words)
	if err != nil {
		return nil, err
	}
	return renumber(codes, indicesIn(known, names, words)), nil
}

func indicesIn(known, names []string, words bool) []int {
	positions := make(map[category]int, len(known))
	for i, name := range known {
		positions[categoryOf(name, words)] = i + 1
	}
	indices := make([]int, len(names))
	for i, name := range names {
		indices[i] = positions[categoryOf(name, words)] - 1
	}
	return indices
}

func renumber(codes, to []int) []int {
	for row, code := range codes {
		codes[row] = to[code]
	}
	return codes
}
