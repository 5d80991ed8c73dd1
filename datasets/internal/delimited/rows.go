// Package delimited splits lines of text into the rows of a table, and finds the
// table's separator and header.
package delimited

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/csbo/csbo/datasets/internal/cell"
)

// None is the separator of a table with one column. No line holds it.
const None = "\x00"

// Rows reads rows as RFC 4180 describes them. It stands in for encoding/csv,
// which turns CRLF in a quoted cell into LF, refuses a space after a closing
// quote, puts no limit on a row, and allocates for each.
type Rows struct {
	// Next gives each line with its end, and then io.EOF.
	Next func() ([]byte, error)
	// Separator stands between cells. A space means any run of spaces and tabs.
	Separator string
	// MostBytes limits a row that spans lines.
	MostBytes int
	// OneColumn says that a line of "" is a row with an empty cell, and not blank.
	OneColumn bool
	// Line is where the last row read starts, counted from 1.
	Line int

	linesRead int
	cells     [][]byte
	text      []byte
	ends      []int
}

// SkipTo discards the lines before the given one, whatever they hold.
func (r *Rows) SkipTo(line int) error {
	for ; r.linesRead+1 < line; r.linesRead++ {
		if _, err := r.Next(); err != nil {
			return err
		}
	}
	return nil
}

// Read returns the trimmed cells of the next row that is not blank, or io.EOF.
// They are valid until the next call.
func (r *Rows) Read() ([][]byte, error) {
	for {
		line, err := r.Next()
		if err != nil {
			return nil, err
		}
		r.linesRead++
		r.Line = r.linesRead
		// A table copied from Markdown has a fence above and below it.
		if bytes.HasPrefix(line, []byte("```")) && !bytes.Contains(line, []byte(r.Separator)) {
			continue
		}
		emptyCell := r.OneColumn && isEmptyCell(line)
		if len(r.Separator) == 1 && r.Separator != " " && bytes.IndexByte(line, '"') < 0 {
			r.splitInPlace(line)
		} else if err := r.split(line); err != nil {
			return nil, err
		}
		if emptyCell || slices.ContainsFunc(r.cells, func(text []byte) bool { return len(text) > 0 }) {
			return r.cells, nil
		}
	}
}

func isEmptyCell(line []byte) bool { return string(cell.Trim(line)) == `""` }

// splitInPlace takes a line with no quotes, and a separator of one byte.
func (r *Rows) splitInPlace(line []byte) {
	line = bytes.TrimRight(line, "\r\n")
	cells := r.cells[:0]
	for at := bytes.IndexByte(line, r.Separator[0]); at >= 0; at = bytes.IndexByte(line, r.Separator[0]) {
		cells, line = append(cells, cell.Trim(line[:at])), line[at+1:]
	}
	r.cells = append(cells, cell.Trim(line))
}

// split copies the row's cells to text, one after another, and notes their ends.
func (r *Rows) split(line []byte) (err error) {
	r.text, r.ends = r.text[:0], r.ends[:0]
	for more := true; more; {
		line = r.skipSpaces(line)
		quoted := len(line) > 0 && line[0] == '"'
		if quoted {
			if line, err = r.readQuoted(line[1:]); err != nil {
				return err
			}
		}
		var text []byte
		text, line, more = r.cut(line)
		if !quoted {
			r.text = append(r.text, text...)
		} else if text = cell.Trim(text); len(text) > 0 {
			return r.errQuote(fmt.Sprintf("%.20q follows its closing quote", text))
		}
		r.ends = append(r.ends, len(r.text))
	}
	r.cells = r.cells[:0]
	start := 0
	for _, end := range r.ends {
		r.cells, start = append(r.cells, cell.Trim(r.text[start:end])), end
	}
	return nil
}

func (r *Rows) skipSpaces(line []byte) []byte {
	for len(line) > 0 && (line[0] == ' ' || line[0] == '\t' && r.Separator != "\t") {
		line = line[1:]
	}
	return line
}

func (r *Rows) cut(line []byte) (text, rest []byte, found bool) {
	at := bytes.Index(line, []byte(r.Separator))
	if r.Separator == " " {
		at = bytes.IndexAny(line, " \t")
	}
	if at < 0 {
		return line, nil, false
	}
	return line[:at], line[at+len(r.Separator):], true
}

// readQuoted appends a cell up to its closing quote, and returns what follows that.
func (r *Rows) readQuoted(line []byte) ([]byte, error) {
	for {
		text, rest, found := bytes.Cut(line, []byte{'"'})
		r.text = append(r.text, text...)
		if found {
			if len(rest) == 0 || rest[0] != '"' {
				return rest, nil
			}
			r.text, line = append(r.text, '"'), rest[1:]
			continue
		}
		var err error
		if line, err = r.Next(); errors.Is(err, io.EOF) || len(r.text)+len(r.ends) > r.MostBytes {
			return nil, r.errQuote("its quote is not closed")
		} else if err != nil {
			return nil, err
		}
		r.linesRead++
	}
}

func (r *Rows) errQuote(fault string) error {
	return fmt.Errorf("line %d, column %d: %s: put quotes round the whole cell, and double those inside it", r.Line, len(r.ends)+1, fault)
}
