package delimited

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"slices"

	"github.com/csbo/csbo/datasets/internal/cell"
)

// A sample ends after sampleLines that are not blank, or after leastLines if it
// has sampleBytes by then.
const (
	sampleLines = 200
	leastLines  = 4
	sampleBytes = 1 << 17
)

// Sample is the start of a file, from which its layout is found.
type Sample struct {
	lines [][]byte
	next  func() ([]byte, error)
	// from is the first line that may belong to the table.
	from int
	// declared is the separator that a first line such as "sep=;" gives.
	declared string
}

var separators = []string{"\t", ";", ",", "|", " "}

var declaration = regexp.MustCompile(`^"?(?i:sep)=([^"\r\n])"?[,;\s]*$`)

// NewSample reads the first lines from next. The lines before from take no part.
func NewSample(next func() ([]byte, error), from int) (*Sample, error) {
	s := &Sample{next: next, from: from}
	for taken, size, blank := 0, 0, 0; taken < leastLines || taken < sampleLines && size < sampleBytes; {
		line, err := next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return nil, err
		}
		s.lines = append(s.lines, slices.Clone(line))
		if len(s.lines) < from {
			continue
		}
		// Blank lines count too once they are very many, so that memory stays bounded.
		if len(bytes.Trim(line, ",;| \t\r\n")) == 0 && blank < 8*sampleBytes {
			blank += len(line) + 1
		} else {
			taken, size = taken+1, size+len(line)
		}
	}
	if len(s.lines) > 0 {
		if found := declaration.FindSubmatch(s.lines[0]); found != nil {
			s.declared, s.from = string(found[1]), max(from, 2)
		}
	}
	return s, nil
}

// LongWidth bounds the cells in any line of over a megabyte, which would be slow to split in every way.
func (s *Sample) LongWidth() (width int) {
	for _, line := range s.lines {
		for _, separator := range separators {
			if len(line) > 1<<20 {
				width = max(width, 1+bytes.Count(line, []byte(separator)))
			}
		}
	}
	return width
}

// Next gives the lines of the whole file, starting with those of the sample.
func (s *Sample) Next() ([]byte, error) {
	if len(s.lines) == 0 {
		return s.next()
	}
	line := s.lines[0]
	s.lines = s.lines[1:]
	return line, nil
}

type row struct {
	line  int
	cells []string
}

// rows splits the sample. A row with a faulty quote is one cell, like a title.
func (s *Sample) rows(separator string) []row {
	replay := Sample{lines: s.lines, next: func() ([]byte, error) { return nil, io.EOF }}
	r := Rows{Next: replay.Next, Separator: separator, MostBytes: 1 << 30}
	var rows []row
	if r.SkipTo(s.from) != nil {
		return nil
	}
	for {
		cells, err := r.Read()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			cells = [][]byte{cell.Trim(s.lines[r.Line-1])}
		}
		next := row{r.Line, make([]string, 0, len(cells))}
		for _, text := range cells {
			next.cells = append(next.cells, string(text))
		}
		rows = append(rows, next)
	}
	if (separator == " " || separator == "\t") && s.hasRowNames(rows) {
		rows[0].cells = slices.Insert(rows[0].cells, 0, "")
	}
	return rows
}

// hasRowNames reports whether rows are as R's write.table leaves them: each
// starts with a quoted name, for which the header has no cell.
func (s *Sample) hasRowNames(rows []row) bool {
	return len(rows) > 1 && s.startsQuoted(rows[0]) && s.startsQuoted(rows[1]) && rows[1].width() == len(rows[0].cells)+1 &&
		tally(rows[1], rows[2:]).names == 0 // Or else these are a title and a header.
}

func (s *Sample) startsQuoted(r row) bool { return bytes.HasPrefix(s.lines[r.line-1], []byte{'"'}) }

var startsComment = regexp.MustCompile(`^#(\D|$)`).MatchString

// isComment leaves out cells of data, such as #12 and #N/A.
func (r row) isComment() bool { return startsComment(r.cells[0]) && !cell.IsMissing(r.cells[0]) }

// Separator returns whichever separator gives the most rows of one width. Among
// equals, as in 1,5;2,5, it is the one that gives the greater share of numbers.
func (s *Sample) Separator() string {
	if s.declared != "" {
		return s.declared
	}
	lines := s.rows(None)
	best, most, oneColumn := None, 0.0, len(lines) > 1 && shareOfNumbers(lines[1:]) == 1
	for _, separator := range separators {
		rows := s.rows(separator)
		if separator != " " && len(rows) > 1 && len(rows[0].cells) == 1 && !rows[0].isComment() && oneColumn {
			continue // One name above cells such as 1,5.
		}
		agree, numbers := agreement(rows, separator), shareOfNumbers(rows)
		if separator == " " && (best != None || numbers < 0.4 && (agree == 0 || !s.startsQuoted(rows[0]) || len(rows[0].cells) == 1) || oneColumn) {
			continue // Spaces are far more often inside cells, unless those are quoted.
		}
		if score := float64(agree) + numbers/2; agree > 0 && score > most {
			best, most = separator, score
		}
	}
	return best
}

// agreement counts the rows of the commonest width above 1. It is 0 if the
// separator is not in the first row, the last two or most, and so is merely text.
func agreement(rows []row, separator string) int {
	counts, most, divided := map[int]int{}, 0, 0
	for _, r := range rows {
		if width := len(r.cells); width > 1 {
			// A tab after each line, or a row of them, does not make tabs the separator.
			if separator == "\t" && r.filled() < 2 {
				continue
			}
			counts[width]++
			most, divided = max(most, counts[width]), divided+1
		}
	}
	whole := func(r row) bool { return len(r.cells) == 1 }
	if 2*divided <= len(rows) && divided > 0 && whole(rows[0]) && slices.ContainsFunc(rows[len(rows)-2:], whole) {
		return 0
	}
	return most
}

func shareOfNumbers(rows []row) float64 {
	numbers, filled := 0, 0
	// The last rows are the least likely to be titles, and a few are enough.
	for _, r := range rows[max(len(rows)-20, 0):] {
		for _, text := range r.cells[:min(len(r.cells), 100)] {
			if cell.IsNumber(text) {
				numbers++
			}
			if text != "" {
				filled++
			}
		}
	}
	return float64(numbers) / float64(max(filled, 1))
}

// filled counts the cells that are not empty.
func (r row) filled() int {
	n := 0
	for _, text := range r.cells {
		if text != "" {
			n++
		}
	}
	return n
}

// width leaves out the empty cells at the end.
func (r row) width() int {
	n := len(r.cells)
	for n > 0 && r.cells[n-1] == "" {
		n--
	}
	return n
}
