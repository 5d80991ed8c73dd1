package datasets

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	encoding "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"golang.org/x/text/unicode/norm"
)

// CSVOptions adjusts [LoadCSV].
type CSVOptions struct {
	// Separator stands between cells. Zero means whichever of comma, tab,
	// semicolon and | splits the header into the most cells.
	Separator rune
}

// LoadCSV reads a text table whose first row names its columns. The file is
// UTF-8, or UTF-16 with a byte-order mark. Spaces round cells and blank rows are
// ignored. Cells are checked only when their column is used, so a column that
// is dropped may hold anything.
func LoadCSV(path string, options CSVOptions) (*Frame, error) {
	raw, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return parseCSV(path, raw, options)
}

func parseCSV(path string, raw []byte, options CSVOptions) (*Frame, error) {
	text, err := decodeText(raw)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	frame := &Frame{path: path, separator: options.Separator}
	if frame.separator == 0 {
		frame.separator = guessSeparator(text)
	}
	if err := frame.readRows(newCSVReader(text, frame.separator)); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return frame, nil
}

// decodeText returns UTF-8 whose lines end in \n or \r\n.
func decodeText(raw []byte) ([]byte, error) {
	text, _, err := transform.Bytes(encoding.BOMOverride(transform.Nop), raw)
	if err != nil {
		return nil, err
	}
	for i, c := range text {
		if c == '\r' && (i+1 == len(text) || text[i+1] != '\n') {
			text[i] = '\n'
		}
	}
	number := 0
	for line := range bytes.Lines(text) {
		number++
		if !utf8.Valid(line) || bytes.IndexByte(line, 0) >= 0 {
			return nil, fmt.Errorf("line %d is not UTF-8 text: save the file as CSV in UTF-8, uncompressed", number)
		}
	}
	return text, nil
}

func newCSVReader(text []byte, separator rune) *csv.Reader {
	r := csv.NewReader(bytes.NewReader(text))
	r.Comma, r.FieldsPerRecord, r.ReuseRecord = separator, -1, true
	// Trimming would swallow the empty cell between two tabs.
	r.TrimLeadingSpace = !unicode.IsSpace(separator)
	return r
}

func guessSeparator(text []byte) rune {
	best, most := ',', 0
	for _, separator := range ",\t;|" {
		if cells, _, err := nextRow(newCSVReader(text, separator)); err == nil && len(cells) > most {
			best, most = separator, len(cells)
		}
	}
	return best
}

// nextRow returns the cells of the next row that is not blank, and its line.
func nextRow(r *csv.Reader) (cells []string, line int, err error) {
	for {
		cells, err := r.Read()
		if bad, ok := errors.AsType[*csv.ParseError](err); ok {
			return nil, 0, fmt.Errorf("line %d: %w: put quotes round the whole cell, and double those inside it", bad.StartLine, bad.Err)
		}
		if err != nil {
			return nil, 0, err
		}
		for i, cell := range cells {
			cells[i] = cleanCell(cell)
		}
		if slices.ContainsFunc(cells, notEmpty) {
			line, _ = r.FieldPos(0)
			return cells, line, nil
		}
	}
}

// cleanCell removes differences that cannot be seen.
func cleanCell(cell string) string {
	invisible := func(r rune) bool { return unicode.IsSpace(r) || r >= utf8.RuneSelf && unicode.Is(unicode.Cf, r) }
	return norm.NFC.String(strings.TrimFunc(cell, invisible))
}

func notEmpty(cell string) bool { return cell != "" }

func (f *Frame) readRows(r *csv.Reader) error {
	names, headerLine, err := nextRow(r)
	if errors.Is(err, io.EOF) {
		return errors.New("the file is empty: it needs a header and at least one row")
	}
	if err != nil {
		return err
	}
	if err := f.setHeader(names); err != nil {
		return fmt.Errorf("line %d: %w", headerLine, err)
	}
	for {
		cells, line, err := nextRow(r)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return err
		}
		if len(cells) != len(f.columns) {
			return fmt.Errorf("line %d has %d cells, but the header on line %d has %d: remove any title or notes, and quote cells that hold %q",
				line, len(cells), headerLine, len(f.columns), f.separator)
		}
		for i, cell := range cells {
			f.columns[i].cells = append(f.columns[i].cells, cell)
		}
		f.lines = append(f.lines, line)
	}
	if len(f.lines) == 0 {
		return errors.New("the file has a header but no rows: add at least one")
	}
	f.columns = slices.DeleteFunc(f.columns, func(c *textColumn) bool {
		return c.unnamed && !slices.ContainsFunc(c.cells, notEmpty)
	})
	return f.checkLayout(headerLine)
}

// checkLayout refuses a title or a row of totals that is as wide as the table.
func (f *Frame) checkLayout(headerLine int) error {
	unnamed := 0
	for _, c := range f.columns {
		if c.unnamed {
			unnamed++
		}
	}
	if 2*unnamed > len(f.columns) {
		return fmt.Errorf("line %d names only %d of %d columns: remove any title, so that the first row is the header", headerLine, len(f.columns)-unnamed, len(f.columns))
	}
	// The label may be in a column that is dropped, and so never checked.
	labels, last := f.columns[0].cells, f.Len()-1
	if saysTotal(labels[last]) && !slices.ContainsFunc(labels[:last], saysTotal) {
		return fmt.Errorf("line %d starts with %q, so it looks like a summary of the other rows: delete it", f.lines[last], labels[last])
	}
	return nil
}

func (f *Frame) setHeader(names []string) error {
	if !slices.ContainsFunc(names, func(name string) bool { return name != "" && !isNumber(name) }) {
		return errors.New("the first row holds numbers, not names: add a header that names the columns")
	}
	seen := map[string]bool{}
	for i, name := range names {
		c := &textColumn{name: name, unnamed: name == ""}
		if c.unnamed {
			c.name = fmt.Sprintf("column%d", i+1)
		}
		if seen[c.name] {
			return fmt.Errorf("two columns are named %q: the first row must be a header that gives each its own name", c.name)
		}
		seen[c.name] = true
		f.columns = append(f.columns, c)
	}
	return nil
}
