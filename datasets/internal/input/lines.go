package input

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

var notText = map[string]string{
	"PK\x03\x04":       "a zip archive, an .npz archive or an Excel workbook",
	"\xd0\xcf\x11\xe0": "an Excel workbook",
	"\x93NUMPY":        "a NumPy array",
	"PAR1\x15":         "a Parquet file",
	"BZh91AY":          "compressed with bzip2",
	"\xfd7zXZ":         "compressed with xz",
	"\x28\xb5\x2f\xfd": "compressed with zstd",
	gzipMagic:          "gzipped twice",
}

// MostLine is the most bytes in one line or row: 16 MiB under the default limit.
func (f *File) MostLine() int { return int(max(f.Limit/256, leastSize)) }

// Lines returns a function that gives each line as UTF-8 without NULs, with its
// LF, CRLF or CR, and then io.EOF. A line is valid until the next call.
func (f *File) Lines() (func() ([]byte, error), error) {
	start, err := f.Peek(512)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	for magic, kind := range notText {
		if bytes.HasPrefix(start, []byte(magic)) {
			return nil, fmt.Errorf("it is %s, not text: save the table as text, plain or gzipped", kind)
		}
	}
	var text io.Reader = f
	if wide := wideEncoding(start); wide != nil {
		text = wide.NewDecoder().Reader(f)
	} else if looksBinary(start) {
		return nil, errors.New("it is not text: save the table as text in UTF-8")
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
	marked := func(mark string) bool { return bytes.HasPrefix(start, []byte(mark)) }
	// Digits and separators have a zero in one half of each UTF-16 unit.
	mostlyZero := func(half int) bool { return 4*zeros[half] > len(start) && 8*zeros[1-half] < zeros[half] }
	switch {
	case marked("\xff\xfe\x00\x00"), marked("\x00\x00\xfe\xff"):
		return utf32.UTF32(utf32.LittleEndian, utf32.UseBOM)
	case marked("\xff\xfe"), marked("\xfe\xff"), mostlyZero(1):
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case mostlyZero(0):
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	}
	return nil
}

func looksBinary(start []byte) bool {
	controls := 0
	for _, c := range start {
		if c > 0 && c < '\t' || c > '\r' && c < '\x1a' {
			controls++
		}
	}
	return controls > 2 && 50*controls > len(start)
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
