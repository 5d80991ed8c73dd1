package input

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

// notText matches the signatures of zip, xls, NumPy, Parquet, gzip, bzip2, xz and
// zstd files, and control characters that are close together.
var notText = regexp.MustCompile(`^(PK\x03\x04|..\x11|.NUMPY|PAR1\x15|\x1f.\x08|BZh.1AY|.7zXZ|\(\x{fffd}/\x{fffd})|([\x01-\x08\x0e-\x19].{0,20}){4}`)

// MostLine is the most bytes in one line or row: 16 MiB under the default limit.
func (f *File) MostLine() int { return int(max(f.Limit/256, leastSize)) }

// Lines returns a function that gives each line as UTF-8 without NULs, with its
// LF, CRLF or CR, and then io.EOF. A line is valid until the next call. With no
// encoding given, a line that is not Unicode is Windows-1252, and sets Guessed.
func (f *File) Lines(given encoding.Encoding) (func() ([]byte, error), error) {
	start, err := f.Peek(512)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if given == nil {
		given = wideEncoding(start)
	}
	var text io.Reader = f
	if given != nil {
		text = given.NewDecoder().Reader(f)
	} else if notText.Match(start) {
		return nil, errors.New("it is not text, but perhaps an archive, an array, an Excel workbook (see package datasets/excel) or a Parquet file (datasets/parquet): save the table as text, plain or gzipped")
	}
	scanner := bufio.NewScanner(text)
	scanner.Buffer(make([]byte, 1<<16), f.MostLine())
	scanner.Split(new(splitter).split)
	number, windows := 0, charmap.Windows1252.NewDecoder()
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
		if !utf8.Valid(line) {
			f.Guessed = true
			return windows.Bytes(line)
		}
		return line, nil
	}, nil
}

// wideEncoding recognises UTF-16 and UTF-32, and otherwise returns nil.
func wideEncoding(start []byte) encoding.Encoding {
	var zeros [2]int
	for i, c := range start {
		if c == 0 {
			zeros[i%2]++
		}
	}
	// Digits and separators have a zero in one half of each UTF-16 unit.
	switch mark := string(start[:min(len(start), 4)]); {
	case mark == "\xff\xfe\x00\x00", mark == "\x00\x00\xfe\xff":
		return utf32.UTF32(utf32.LittleEndian, utf32.UseBOM)
	case strings.HasPrefix(mark, "\xff\xfe"), 4*(zeros[1]-zeros[0]) > len(start):
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case strings.HasPrefix(mark, "\xfe\xff"), 4*(zeros[0]-zeros[1]) > len(start):
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	}
	return nil
}

// splitter remembers how far it has looked, so that a long line that arrives in
// small reads is searched once.
type splitter struct{ searched int }

func (s *splitter) split(data []byte, atEOF bool) (int, []byte, error) {
	end := s.searched
	for end < len(data) && data[end] != '\n' && data[end] != '\r' {
		end++
	}
	rest := data[end:]
	switch {
	case len(data) == 0, !atEOF && (len(rest) == 0 || string(rest) == "\r"):
		s.searched = end
		return 0, nil, nil
	case bytes.HasPrefix(rest, []byte("\r\n")):
		end += 2
	case len(rest) > 0:
		end++
	}
	s.searched = 0
	return end, data[:end], nil
}
