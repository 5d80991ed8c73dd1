package input

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/csbo/csbo/internal/memory"
)

// notText matches the signatures of zip, xls, NumPy, Parquet, gzip, bzip2, xz and
// zstd files, a NUL in the first line, and control characters that are close together.
var notText = regexp.MustCompile(`^(PK\x03\x04|..\x11|.NUMPY|PAR1\x15|\x1f.\x08|BZh.1AY|.7zXZ|\(\x{fffd}/\x{fffd}|[^\r\n]*\x00)|([\x01-\x08\x0e-\x19].{0,20}){4}`)

// splitBytes bounds the memory, for each of its bytes, of a line that is split into cells.
const splitBytes = 256

// MostLine is the most bytes in one line or row: 16 MiB under the default limit.
func (f *File) MostLine() int { return int(max(f.Limit/splitBytes, leastSize)) }

// Lines returns a function that gives each line without NULs, with its LF, CRLF or CR, and
// then io.EOF. A line is valid until the next call. A byte-order mark overrides the encoding.
func (f *File) Lines(given encoding.Encoding) (func() ([]byte, error), error) {
	text := bufio.NewReader(transform.NewReader(f, unicode.BOMOverride(given.NewDecoder())))
	start, err := text.Peek(512)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if notText.Match(start) {
		return nil, errors.New("it is not text, but perhaps an archive, an array, an Excel workbook (see package datasets/excel) or a Parquet file (datasets/parquet): save the table as UTF-8 text, or name UTF-16 that has no byte-order mark in CSVOptions.Encoding")
	}
	scanner := bufio.NewScanner(text)
	scanner.Buffer(make([]byte, 1<<16), f.MostLine())
	scanner.Split(splitLines())
	number := 0
	return func() ([]byte, error) {
		number++
		// After a failed read the scanner would still give the part of a line that it has.
		switch more, err := scanner.Scan(), scanner.Err(); {
		case errors.Is(err, bufio.ErrTooLong):
			return nil, fmt.Errorf("line %d is longer than %d bytes: raise MaxBytes in the options", number, f.MostLine())
		case err != nil:
			return nil, err
		case !more:
			return nil, io.EOF
		}
		// Files that were joined have a byte-order mark on a later line too.
		line := bytes.TrimPrefix(scanner.Bytes(), []byte("\uFEFF"))
		if bytes.IndexByte(line, 0) >= 0 {
			line = bytes.ReplaceAll(line, []byte{0}, nil)
		}
		return line, memory.Check(splitBytes*float64(len(line)), func() (string, string) {
			return fmt.Sprintf("line %d", number), "use shorter lines"
		})
	}, nil
}

// lineLength counts the bytes before an LF or a CR. It searches in parts, since a file may have only one of the two.
func lineLength(data []byte) (length int) {
	for part := range slices.Chunk(data, 256) {
		line, _, _ := bytes.Cut(part, []byte{'\n'})
		line, _, _ = bytes.Cut(line, []byte{'\r'})
		if length += len(line); len(line) < len(part) {
			break
		}
	}
	return length
}

// splitLines remembers how far it has looked, so that a long line that arrives in small reads is searched once.
func splitLines() bufio.SplitFunc {
	end := 0
	return func(data []byte, atEOF bool) (length int, line []byte, _ error) {
		end += lineLength(data[end:])
		rest := data[end:]
		if len(data) == 0 || !atEOF && (len(rest) == 0 || string(rest) == "\r") {
			return 0, nil, nil
		}
		if length, end = min(end+1, len(data)), 0; bytes.HasPrefix(rest, []byte("\r\n")) {
			length++
		}
		return length, data[:length], nil
	}
}
