// Package input opens users' files: plain or gzipped, within a limit on their
// size, and as lines of text.
package input

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
)

const (
	// leastSize leaves room for headers and directories under a very small limit.
	leastSize = 1 << 20
	// readSize makes the cost of a system call small beside that of the bytes.
	readSize  = 32 << 10
	gzipMagic = "\x1f\x8b"
)

// File is the content of a file, without any gzip round it.
type File struct {
	*bufio.Reader
	Budget
	// Size is the length of the content, or -1 if that is not known in advance.
	Size int64
	// whole is nil unless the content can be read in any order.
	whole *io.SectionReader
}

// Open prepares the rest of r for reading. A limit of zero means 4 GiB. Content
// that is longer is an error: from Open if it can tell, or else from Read.
func Open(r io.Reader, limit int64) (*File, error) {
	budget, err := NewBudget(limit)
	if err != nil {
		return nil, err
	}
	if r == nil {
		return nil, errors.New("the reader is nil: open the file first")
	}
	f := &File{Budget: budget, Size: -1, whole: sectionOf(r)}
	if f.whole != nil {
		r, f.Size = f.whole, f.whole.Size()
	}
	f.Reader = bufio.NewReaderSize(&meter{r: r, subject: "it is", budget: Budget{Limit: f.Limit, spare: leastSize, streamed: true}}, readSize)
	start, err := f.Peek(len(gzipMagic))
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if string(start) == gzipMagic {
		return f, f.unzip()
	}
	if f.Size > f.Limit+leastSize {
		return nil, fmt.Errorf("it is %w", f.errLimit())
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
	expanded := &meter{r: content, subject: "it expands", budget: Budget{Limit: f.Limit, spare: leastSize}}
	if err == nil {
		f.Size, err = io.Copy(io.Discard, expanded)
	}
	if expanded.err != nil {
		return expanded.err
	}
	if err != nil {
		return fmt.Errorf("its gzip compression is damaged or cut short (%w): copy or save it again", err)
	}
	f.Reader, f.whole = bufio.NewReader(content), nil
	return content.Reset(io.NewSectionReader(packed, 0, packed.Size()))
}

// Whole returns all of the content, none of which may have been read yet.
func (f *File) Whole() (*io.SectionReader, error) {
	if f.whole != nil {
		return f.whole, nil
	}
	content, err := io.ReadAll(&meter{r: f.Reader, subject: "it is", budget: Budget{Limit: f.Limit, spare: leastSize}})
	return io.NewSectionReader(bytes.NewReader(content), 0, int64(len(content))), err
}

// meter fails once the bytes that have been read are past a budget.
type meter struct {
	r       io.Reader
	subject string
	budget  Budget
	size    float64
	err     error
}

func (m *meter) Read(p []byte) (int, error) {
	n, err := m.r.Read(p)
	m.size += float64(n)
	if refusal := m.budget.Fit(m.size); refusal != nil {
		m.err = fmt.Errorf("%s %w", m.subject, refusal)
		return 0, m.err
	}
	return n, err
}
