package datasets

import (
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"

	"github.com/csbo/csbo/datasets/internal/cell"
	"github.com/csbo/csbo/datasets/internal/delimited"
	"github.com/csbo/csbo/datasets/internal/input"
)

// pandasIndex matches the name that pandas gives to a column that had none.
var pandasIndex = regexp.MustCompile(`^Unnamed: \d+$`).MatchString

// fill reads the table that the layout finds among the lines.
func (f *Frame) fill(next func() ([]byte, error), layout delimited.Layout, separator string, names []string, file *input.File) error {
	if err := f.nameColumns(layout, names); err != nil {
		return fmt.Errorf("%s %d: %w", f.unit, layout.Line, err)
	}
	rows := &delimited.Rows{Next: next, Separator: separator, MostBytes: file.MostLine(), OneColumn: layout.Width == 1}
	return f.readRows(rows, layout, file)
}

func (f *Frame) nameColumns(layout delimited.Layout, names []string) error {
	switch {
	case names == nil && layout.Header == nil:
		names, f.positions = make([]string, layout.Width), layout.Width
	case names == nil:
		names = layout.Header
	case len(names) != layout.Width:
		return fmt.Errorf("there are %d columns, but %d in CSVOptions.Names: name each", layout.Width, len(names))
	}
	for i, name := range names {
		c := &frameColumn{name: cleanName(name), position: i, unnamed: f.positions == 0 && (name == "" || pandasIndex(name))}
		if name == "" {
			c.name = fmt.Sprintf("column%d", i+1)
		}
		f.columns = append(f.columns, c)
	}
	if name, twice := repeated(f.Names()); twice {
		return fmt.Errorf("two columns are named %q: rename one, or set CSVOptions.Names, HeaderLine or NoHeader", name)
	}
	return nil
}

func (f *Frame) readRows(rows *delimited.Rows, layout delimited.Layout, file *input.File) error {
	held := int64(layout.Width) * columnBytes
	err := rows.SkipTo(layout.Line)
	if err == nil && layout.Header != nil && !layout.Named {
		_, err = rows.Read()
	}
	for err == nil {
		var cells [][]byte
		if cells, err = rows.Read(); err != nil {
			break
		}
		if err := f.checkWidth(cells, rows, layout); err != nil {
			return err
		}
		for i, c := range f.columns {
			held += int64(c.cells.Append(cells[i]))
		}
		held += int64(f.addRow(rows.Line))
		if err := file.Fit(float64(held)); err != nil {
			return fmt.Errorf("at %s %d the table is %w", f.unit, rows.Line, err)
		}
	}
	if !errors.Is(err, io.EOF) {
		return err
	}
	f.columns = slices.DeleteFunc(f.columns, func(c *frameColumn) bool {
		return (c.unnamed || f.positions > 0) && c.cells.Count(cell.Empty) == f.rows
	})
	if f.rows == 0 || len(f.columns) == 0 {
		return errors.New("the file has a header but no rows: add at least one")
	}
	return nil
}

func (f *Frame) checkWidth(cells [][]byte, rows *delimited.Rows, layout delimited.Layout) error {
	var remedy string
	switch {
	case len(cells) < layout.Width:
		remedy = "complete it, or delete it if it is a note"
	case slices.ContainsFunc(cells[layout.Width:], func(c []byte) bool { return len(c) > 0 }):
		remedy = fmt.Sprintf("name every column in the header, and quote cells that hold %q", rows.Separator)
	default:
		return nil
	}
	return fmt.Errorf("%s %d, column %d: the row has %d cells, but %s %d has %d: %s",
		f.unit, rows.Line, min(len(cells), layout.Width)+1, len(cells), f.unit, layout.Line, layout.Width, remedy)
}

var saysTotal = regexp.MustCompile(`(?i)^((grand )?totals?|sum|summe|gesamt|mean|average):?$`).MatchString

// checkTotals refuses a last row of totals, whose label may be in a column that
// is dropped, and so never checked.
func (f *Frame) checkTotals() error {
	last := f.rows - 1
	i := slices.IndexFunc(f.columns, func(c *frameColumn) bool { return c.cells.Text(last) != "" })
	if i < 0 || last == 0 {
		return nil
	}
	c := f.columns[i]
	label := c.cells.Text(last)
	if c.words || !saysTotal(label) {
		return nil
	}
	for row := range last {
		if saysTotal(c.cells.Text(row)) {
			return nil
		}
	}
	if !f.lastRowSummarises() {
		return nil
	}
	return fmt.Errorf("%s, column %q: the last row starts with %q, so it looks like a summary of the others: delete it or, if it is data, list the column in CSVOptions.Text", f.place(last), c.name, label)
}

// lastRowSummarises reports whether the last row has the only gap in a column, or
// holds sums or means: one to within 1%, or several, all rounded to whole numbers.
func (f *Frame) lastRowSummarises() bool {
	last, varying, rounded := f.rows-1, 0, 0
	for _, c := range f.columns {
		if c.cells.Text(last) == "" && c.cells.Count(cell.Empty) == 1 {
			return true
		}
		summary, ok := c.cells.Number(last, c.mark)
		if !ok {
			continue
		}
		sum, count, varies := 0.0, 0.0, false
		for row := range last {
			if v, ok := c.cells.Number(row, c.mark); ok {
				sum, count, varies = sum+v, count+1, varies || v != summary
			}
		}
		if !varies {
			continue
		}
		miss := min(math.Abs(summary-sum), math.Abs(summary-sum/count))
		if miss <= 0.01*math.Abs(summary) {
			return true
		}
		if varying++; miss <= 0.5 && summary == math.Round(summary) {
			rounded++
		}
	}
	return rounded > 1 && rounded == varying
}
