package datasets

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/htmlindex"

	"github.com/csbo/csbo/datasets/internal/delimited"
	"github.com/csbo/csbo/datasets/internal/input"
)

// columnBytes is about what a column takes before its cells.
const columnBytes = 800

// CSVOptions settles what [LoadCSV] would otherwise find out from the file.
type CSVOptions struct {
	// Encoding names the file's encoding as on the web, such as "shift_jis", "gbk"
	// or "windows-1251". Empty means UTF-8. A byte-order mark overrides it.
	Encoding string
	// Separator stands between cells. A space means any run of spaces and tabs.
	// Zero means whichever of comma, tab, semicolon, | and space fits the rows.
	Separator rune
	// Decimal is '.' or ',', and the other may then group thousands. Zero means
	// the one that the file's numbers show.
	Decimal rune
	// HeaderLine is the line that names the columns, counted from 1. Those above
	// it are skipped. Zero means the first row below any title, unless it is data.
	HeaderLine int
	// NoHeader says that the first row is data.
	NoHeader bool
	// Names names every column, in place of the header. Columns with no name are
	// column1, column2… by their position.
	Names []string
	// Text lists columns whose cells are words whatever they look like: NA is not
	// missing, 007 is not 7, and 12 may stand beside A7.
	Text []string
	// Distinct lists columns in which like spellings, such as hid and hId or 1.1
	// and 1.10, are different categories, and Merge those in which they are one.
	// In other columns only a rare slip in a word is merged, and any doubt is an error.
	Distinct, Merge []string
	// MaxBytes limits the file's expanded size and the frame's memory. Zero means 4 GiB.
	MaxBytes int64
}

// LoadCSV reads a text table, such as a CSV or TSV file, plain or gzipped. Cells
// are checked only when their column is used, so a column that is dropped may
// hold anything.
//
// Lines may end in LF, CRLF or CR, and a "sep=" line may give the separator. Runs of spaces are found as a
// separator only between numbers or quoted cells. Spaces round cells, blank rows and empty columns with no name are
// ignored. The row names of R's write.table are column1. In a file of one column, "" is a missing value.
//
// A frame takes 10 bytes a cell. It is slower and larger for random identifiers, and for numbers of more than about
// 20 digits.
func LoadCSV(path string, options CSVOptions) (*Frame, error) {
	return input.Load(path, options, ReadCSV)
}

// ReadCSV is [LoadCSV] for a reader.
func ReadCSV(r io.Reader, options CSVOptions) (*Frame, error) {
	if err := options.check(); err != nil {
		return nil, fmt.Errorf("datasets: %w", err)
	}
	frame, err := input.Parse(r, options.MaxBytes, options.read)
	if err != nil {
		return nil, err
	}
	frame.path = input.NameOf(r)
	return frame, nil
}

func (o CSVOptions) check() error {
	switch {
	case !utf8.ValidRune(o.Separator) || strings.ContainsRune("\"\r\n", o.Separator):
		return fmt.Errorf("CSVOptions.Separator is %q: use a character other than a quote or a line end", o.Separator)
	case o.Decimal != 0 && o.Decimal != '.' && o.Decimal != ',':
		return fmt.Errorf("CSVOptions.Decimal is %q: use '.' or ','", o.Decimal)
	case o.HeaderLine < 0:
		return fmt.Errorf("CSVOptions.HeaderLine is %d: count lines from 1", o.HeaderLine)
	case o.HeaderLine > 0 && o.NoHeader:
		return errors.New("CSVOptions has both HeaderLine and NoHeader: set one")
	}
	return nil
}

func (o CSVOptions) read(file *input.File) (*Frame, error) {
	given := encoding.Nop // It keeps invalid bytes, which only a cell that is used must not have.
	if o.Encoding != "" {
		var err error
		if given, err = htmlindex.Get(o.Encoding); err != nil {
			return nil, fmt.Errorf("CSVOptions.Encoding is %q: use a name such as utf-8, utf-16le, windows-1252, shift_jis, gbk or euc-kr", o.Encoding)
		}
	}
	first, _ := file.Peek(1) // From 0xfe on, it starts the mark of UTF-16.
	decoded := o.Encoding != "" || string(first) >= "\xfe"
	next, err := file.Lines(given)
	if err != nil {
		return nil, err
	}
	sample, err := delimited.NewSample(next, o.HeaderLine)
	if err != nil {
		return nil, err
	}
	if err := file.Fit(float64(sample.LongWidth()) * columnBytes); err != nil {
		return nil, fmt.Errorf("its %d columns are %w", sample.LongWidth(), err)
	}
	separator := string(o.Separator)
	if o.Separator == 0 {
		separator = sample.Separator()
	}
	layout, err := o.layout(sample, separator)
	if err != nil {
		return nil, err
	}
	frame := &Frame{path: "it", unit: "line", decoded: decoded} // Errors from here are given the path later.
	if err := frame.fill(sample.Next, layout, separator, o.Names, file); err != nil {
		return nil, err
	}
	frame.chooseMarks(o.Decimal, separator)
	return frame, o.finish(frame)
}

// finish tells the columns which of the options list them, and then checks the last row.
func (o CSVOptions) finish(frame *Frame) error {
	for _, list := range []struct {
		option string
		names  []string
		mark   func(*frameColumn)
	}{
		{"Text", o.Text, func(c *frameColumn) { c.words = true }},
		{"Distinct", o.Distinct, func(c *frameColumn) { c.distinct = true }},
		{"Merge", o.Merge, func(c *frameColumn) { c.merge = true }},
	} {
		for _, name := range list.names {
			c, err := frame.column(name)
			if err != nil {
				return fmt.Errorf("CSVOptions.%s: %w", list.option, err)
			}
			if list.mark(c); c.distinct && c.merge {
				return fmt.Errorf("column %q is in both CSVOptions.Distinct and CSVOptions.Merge: list it in one", name)
			}
		}
	}
	return frame.checkTotals()
}

func (o CSVOptions) layout(sample *delimited.Sample, separator string) (delimited.Layout, error) {
	if o.HeaderLine == 0 && !o.NoHeader {
		return sample.Find(separator)
	}
	layout, err := sample.First(separator, !o.NoHeader)
	if o.HeaderLine > 0 && (err != nil || layout.Line != o.HeaderLine) {
		return layout, fmt.Errorf("CSVOptions.HeaderLine is %d, but that line has no names: count lines from 1", o.HeaderLine)
	}
	return layout, err
}
