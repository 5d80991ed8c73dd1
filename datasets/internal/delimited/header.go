package delimited

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/csbo/csbo/datasets/internal/cell"
)

// ErrEmpty says that a file has no table.
var ErrEmpty = errors.New("the file is empty: it needs at least one row")

// Layout says where a table starts.
type Layout struct {
	// Line is that of the header or, if there is none, of the first row.
	Line int
	// Header is nil if there is none.
	Header []string
	// Named says that the header came apart from the lines, so that Line is the first row's.
	Named bool
	// Width is the number of columns, without empty ones at the end.
	Width int
}

// First returns the layout in which the sample's first row is the header, or is data.
func (s *Sample) First(separator string, isHeader bool) (Layout, error) {
	rows := s.rows(separator)
	if !isHeader {
		rows = withoutComments(rows)
	}
	if len(rows) == 0 {
		return Layout{}, ErrEmpty
	}
	return s.layoutOf(rows, isHeader, separator), nil
}

func (s *Sample) layoutOf(rows []row, isHeader bool, separator string) Layout {
	first := rows[0]
	if !isHeader {
		width := 0
		for _, r := range rows {
			if len(r.cells) == len(first.cells) {
				width = max(width, r.width())
			}
		}
		for width == 1 && first.line > 1 && isEmptyCell(s.lines[first.line-2]) {
			first.line--
		}
		return Layout{Line: first.line, Width: width}
	}
	names := slices.Clone(first.cells[:first.width()])
	// numpy.savetxt puts "# " before a header.
	if separator == " " && names[0] == "#" && len(names) > 1 {
		names = names[1:]
	} else if len(names[0]) > 2 && !strings.HasPrefix(names[0], "# of ") {
		names[0] = strings.TrimPrefix(names[0], "# ")
	}
	return Layout{Line: first.line, Header: names, Width: len(names)}
}

func withoutComments(rows []row) []row {
	if last := len(rows) - 1; last >= 0 && !rows[last].isComment() {
		return rows[slices.IndexFunc(rows, func(r row) bool { return !r.isComment() }):]
	}
	return rows
}

// Find skips comments and titles, and decides whether the next row is a header.
// It skips a title only above a header, so that no row of data is taken for one.
func (s *Sample) Find(separator string) (Layout, error) {
	all := s.rows(separator)
	if len(all) == 0 {
		return Layout{}, ErrEmpty
	}
	uncommented := withoutComments(all)
	rows := withoutTitles(uncommented)
	titled := len(rows) < len(uncommented)
	// A header may itself start with #, unless the row below is clearly the header.
	if comments := len(all) - len(uncommented); comments > 0 && !titled {
		commented, e := s.layoutOf(all[comments-1:], true, separator), tally(uncommented[0], uncommented[1:])
		if commented.Width > 1 && commented.Width == s.layoutOf(uncommented, false, separator).Width && e.names <= len(e.numbers) {
			return commented, nil
		}
	}
	isHeader, sure := judge(rows[0], rows[1:])
	if titled && (!isHeader || !sure) {
		// What seemed a title may be a short header, or a row with gaps.
		if rows = uncommented; rows[0].filled() == 1 && !cell.IsNumber(rows[0].cells[0]) {
			return Layout{}, errUnsure(rows[0])
		}
		isHeader, sure = judge(rows[0], rows[1:])
	}
	if !sure {
		return Layout{}, errUnsure(rows[0])
	}
	return s.layoutOf(rows, isHeader, separator), nil
}

func errUnsure(r row) error {
	return fmt.Errorf("line %d, which starts with %.40q, may be a title, the header or a row of data: leave one row of names above the data, or set CSVOptions.HeaderLine or NoHeader",
		r.line, r.cells[0])
}

// withoutTitles drops the first rows while they are much emptier than the table.
func withoutTitles(rows []row) []row {
	var filled, widths []int
	for _, r := range rows[len(rows)/2:] {
		filled, widths = append(filled, r.filled()), append(widths, r.width())
	}
	slices.Sort(filled)
	slices.Sort(widths)
	usualFilled, usualWidth := filled[len(filled)/2], widths[len(widths)/2]
	for i, r := range rows[:len(rows)-1] {
		// pandas leaves the first name out.
		indexed := r.cells[0] == "" && r.filled() >= usualFilled-1
		if len(r.cells) >= usualWidth && (2*r.filled() > usualFilled || indexed) && !isTitleOver(r, rows[i+1:]) {
			return rows[i:]
		}
	}
	return rows[len(rows)-1:]
}

// isTitleOver reports whether r has gaps, and the row below is a header that has fewer.
func isTitleOver(r row, below []row) bool {
	if len(below) < 2 || r.cells[0] == "" && r.filled()+1 == below[0].filled() || r.filled() >= below[0].filled() {
		return false
	}
	t := tally(below[0], below[1:])
	return t.names > 1 && len(t.numbers) == 0
}
