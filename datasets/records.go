package datasets

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/csbo/csbo/datasets/internal/cell"
	"github.com/csbo/csbo/datasets/internal/delimited"
	"github.com/csbo/csbo/datasets/internal/input"
)

// Records is a table that is already split into cells, as a workbook or a database gives it.
type Records struct {
	// Name stands for the table in errors.
	Name string
	// Header names the columns. If it is nil, the header is found among the rows, as in a CSV file.
	Header []string
	// Rows gives each row's cells as UTF-8 text, with a decimal point in a stored number and "" for no value.
	// A row may leave out its last empty cells, and its slice may be used again. Errors count rows from 1.
	Rows iter.Seq2[[]string, error]
	// IsText reports whether a cell such as 1.600 was stored as text, in which
	// a point may group thousands. Columns count from 0. Nil means that none was.
	IsText func(column int, cell string) bool
}

// ReadRecords makes a frame whose cells pass the same checks as a CSV file's. The options' Encoding and
// Separator must be unset, and Decimal applies only to columns in which no stored number has a decimal point.
func ReadRecords(records Records, options CSVOptions) (*Frame, error) {
	name := cmp.Or(records.Name, "the records")
	frame, err := options.readRecords(records)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	frame.path = name
	return frame, nil
}

func (o CSVOptions) readRecords(records Records) (*Frame, error) {
	file, err := input.Open(strings.NewReader(""), o.MaxBytes) // It only holds the limit.
	switch err = cmp.Or(err, o.check()); {
	case err != nil:
		return nil, err
	case records.Rows == nil:
		return nil, errors.New("there are no Rows: set them")
	case o.Encoding != "" || o.Separator != 0:
		return nil, errors.New("it is no text file: leave out CSVOptions.Encoding and CSVOptions.Separator")
	case records.Header != nil && (o.HeaderLine > 0 || o.NoHeader):
		return nil, errors.New("it names its own columns: do without CSVOptions.HeaderLine or NoHeader")
	}
	pull, stop := iter.Pull2(records.Rows)
	defer stop()
	lines := &recordLines{pull: pull, width: len(records.Header), keepBlank: len(records.Header) == 1}
	next, layout := lines.next, delimited.Layout{Line: 1, Width: len(records.Header), Named: true, Header: records.Header}
	if records.Header == nil {
		if next, layout, err = o.findHeader(lines); err != nil {
			return nil, err
		}
	}
	lines.width = layout.Width
	frame := &Frame{path: "it", unit: "row"}
	if err := frame.fill(next, layout, ",", o.Names, file); err != nil {
		return nil, err
	}
	frame.chooseStoredMarks(o.Decimal, records.IsText)
	return frame, o.finish(frame)
}

// findHeader gives the first rows one width, as they would have in a CSV file, and finds the table among them.
func (o CSVOptions) findHeader(lines *recordLines) (func() ([]byte, error), delimited.Layout, error) {
	const filledRows = 200
	for filled := 0; filled < filledRows; {
		row, err, ok := lines.pull()
		if err != nil {
			return nil, delimited.Layout{}, err
		}
		if !ok {
			break
		}
		lines.held, lines.width = append(lines.held, slices.Clone(row)), max(lines.width, len(row))
		if len(row) > 0 && len(lines.held) >= o.HeaderLine {
			filled++
		}
	}
	sample, err := delimited.NewSample(lines.next, o.HeaderLine)
	if err != nil {
		return nil, delimited.Layout{}, err
	}
	layout, err := o.layout(sample, ",")
	return sample.Next, layout, err
}

// recordLines writes each record as one line of CSV, whatever line ends its cells hold.
type recordLines struct {
	pull func() ([]string, error, bool)
	// held are the rows that have been pulled but not yet written.
	held  [][]string
	width int
	// keepBlank makes an empty row a missing value.
	keepBlank bool
	line      []byte
}

var escapeCell = strings.NewReplacer(`"`, `""`, "\x00", "").Replace

func (r *recordLines) next() ([]byte, error) {
	var row []string
	if len(r.held) > 0 {
		row, r.held = r.held[0], r.held[1:]
	} else if pulled, err, ok := r.pull(); err != nil || !ok {
		return nil, cmp.Or(err, io.EOF)
	} else {
		row = pulled
	}
	r.line = r.line[:0]
	for i, text := range row {
		if i > 0 {
			r.line = append(r.line, ',')
		}
		if text != "" || r.keepBlank {
			r.line = append(append(append(r.line, '"'), escapeCell(text)...), '"')
		}
	}
	for i := len(row); i > 0 && i < r.width; i++ {
		r.line = append(r.line, ',')
	}
	return r.line, nil
}

// chooseStoredMarks is chooseMarks where stored numbers have a point, so that only text can leave a doubt.
func (f *Frame) chooseStoredMarks(decimal rune, isText func(column int, cell string) bool) {
	for _, c := range f.columns {
		if c.cells.Count(cell.PointOnly) > 0 {
			continue
		}
		stored, typed := c.cells.Count(cell.UnclearPoint), 0
		for row := c.cells.First(cell.UnclearPoint); row < f.rows && isText != nil; row++ {
			if text := c.cells.Text(row); cell.IsUnclearPoint(text) && isText(c.position, text) {
				stored, typed = stored-1, typed+1
			}
		}
		switch {
		case stored > 0:
			c.unsure = typed > 0 && decimal != '.'
		case decimal == ',', decimal == 0 && c.cells.Count(cell.CommaOnly) > 0:
			c.mark = cell.Comma
		default:
			c.unsure = decimal == 0
		}
	}
}
