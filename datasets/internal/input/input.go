// Package input opens users' files: plain or gzipped, within a limit on their
// size, and as lines of text.
package input

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"math"
)

const (
	// DefaultLimit is what a MaxBytes of zero means.
	DefaultLimit = 4 << 30
	// leastSize leaves room for headers and directories under a very small limit.
	leastSize = 1 << 20
	gzipMagic = "\x1f\x8b"
)

// File is the content of a file, without any gzip round it.
type File struct {
	*bufio.Reader
	// Size is the length of the content, or -1 if that is not known in advance.
	Size int64
	// Limit is the most bytes that a reader may hold.
	Limit int64
	// whole is nil unless the content can be read in any order.
	whole *io.SectionReader
}

// Open prepares the rest of r for reading. A limit of zero means 4 GiB. Content
// that is longer is an error: from Open if it can tell, or else from Read.
func Open(r io.Reader, limit int64) (*File, error) {
	if limit < 0 {
		return nil, fmt.Errorf("MaxBytes is %d: use a positive limit, or 0 for 4 GiB", limit)
	}
	if r == nil {
		return nil, errors.New("the reader is nil: open the file first")
	}
	f := &File{Size: -1, Limit: min(cmp.Or(limit, DefaultLimit), math.MaxInt-leastSize), whole: sectionOf(r)}
	if f.whole != nil {
		r, f.Size = f.whole, f.whole.Size()
	}
	f.Reader = bufio.NewReader(f.limited(r))
	start, err := f.Peek(len(gzipMagic))
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if string(start) == gzipMagic {
		return f, f.unzip()
	}
	if f.Size > f.mostRead() {
		return nil, f.ErrLimit("it is")
	}
	return f, nil
}

// sectionOf returns the rest of r, or nil if r is a stream such as a pipe.
func sectionOf(r io.Reader) *io.SectionReader {
	file, ok := r.(interface {
		io.ReaderAt
		io.Seeker
	})
	if !ok {
		return nil
	}
	start, err := file.Seek(0, io.SeekCurrent)
	if err != nil {
		return nil
	}
	end, err := file.Seek(0, io.SeekEnd)
	if err != nil || end <= start {
		return nil
	}
	return io.NewSectionReader(file, start, end-start)
}

// unzip expands the content once without keeping it, since gzip states no size
// that can be trusted, and starts again only if it is sound and within the limit.
func (f *File) unzip() error {
	packed, err := f.Whole()
	if err != nil {
		return err
	}
	content, err := gzip.NewReader(io.NewSectionReader(packed, 0, packed.Size()))
	if err == nil {
		f.Size, err = io.Copy(io.Discard, io.LimitReader(content, f.mostRead()+1))
	}
	if err != nil {
		return fmt.Errorf("its gzip compression is damaged or cut short (%w): copy or save it again", err)
	}
	if f.Size > f.mostRead() {
		return f.ErrLimit("it expands")
	}
	f.Reader, f.whole = bufio.NewReader(content), nil
	return content.Reset(io.NewSectionReader(packed, 0, packed.Size()))
}

// Whole returns all of the content, none of which may have been read yet.
func (f *File) Whole() (*io.SectionReader, error) {
	if f.whole != nil {
		return f.whole, nil
	}
	content, err := io.ReadAll(f.Reader)
	return io.NewSectionReader(bytes.NewReader(content), 0, int64(len(content))), err
}

// ErrLimit returns the error for something, such as "it expands", past the limit.
func (f *File) ErrLimit(subject string) error {
	return fmt.Errorf("%s past the limit of %d bytes: raise MaxBytes in the options", subject, f.Limit)
}

func (f *File) mostRead() int64 { return f.Limit + leastSize - 1 }

func (f *File) limited(r io.Reader) io.Reader {
	return &limitedReader{r, f.mostRead(), f.ErrLimit("it is")}
}

type limitedReader struct {
	r    io.Reader
	left int64
	err  error
}

func (l *limitedReader) Read(p []byte) (int, error) {
	n, err := l.r.Read(p)
	if l.left -= int64(n); l.left < 0 {
		return 0, l.err
	}
	return n, err
}
