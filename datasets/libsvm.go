package datasets

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"

	"golang.org/x/text/encoding"
	"gorgonia.org/tensor"

	"github.com/csbo/csbo/datasets/internal/cell"
	"github.com/csbo/csbo/datasets/internal/input"
	"github.com/csbo/csbo/internal/memory"
	"github.com/csbo/csbo/internal/sparse"
	"github.com/csbo/csbo/model"
)

// LIBSVMOptions adjusts [LoadLIBSVM].
type LIBSVMOptions struct {
	// Features is the number of features. Zero means as many as the file uses;
	// set it for a test file, which may not use the last ones.
	Features int
	// ZeroBased says that indices start at 0, as scikit-learn writes them, and not at 1.
	ZeroBased bool
	// Sparse keeps "features" compressed, as [Sparse] makes it.
	Sparse bool
	// MaxBytes limits the file's expanded size and the memory of the arrays, at 8
	// bytes a dense number or 12 a sparse entry. Zero means 4 GiB.
	MaxBytes int64
}

// LoadLIBSVM reads lines of the form "label index:value index:value…", plain or
// gzipped. It returns "features" of shape (n, d), with 0 where a line has no
// entry, "labels" as written, and "qid" if the lines have one.
//
// The file is UTF-8, or UTF-16 with a byte-order mark, and may have # comments. Several labels on a line, an index
// given twice, and two labels or qids that float64 cannot tell apart are errors. So is index 0 without ZeroBased,
// since a guess could shift a test file against its training file.
func LoadLIBSVM(path string, options LIBSVMOptions) (model.Values, error) {
	return input.Load(path, options, ReadLIBSVM)
}

// ReadLIBSVM is [LoadLIBSVM] for a reader.
func ReadLIBSVM(r io.Reader, options LIBSVMOptions) (model.Values, error) {
	if options.Features < 0 || options.Features > maxFeatureCells {
		return nil, fmt.Errorf("datasets: LIBSVMOptions.Features is %d: use a positive number up to %d, or 0 to count them", options.Features, maxFeatureCells)
	}
	return input.Parse(r, options.MaxBytes, options.read)
}

// sparseRows holds a file until its width is known.
type sparseRows struct {
	LIBSVMOptions
	labels, queries         []float64
	rows                    sparse.Matrix
	longLabels, longQueries longIdentifiers
	// row is room for one line.
	row []entry
}

type entry struct {
	index int
	value float64
}

func (o LIBSVMOptions) read(file *input.File) (model.Values, error) {
	next, err := file.Lines(encoding.Nop)
	if err != nil {
		return nil, err
	}
	s := &sparseRows{LIBSVMOptions: o}
	s.rows.Reset(o.Features)
	for number := 1; ; number++ {
		line, err := next()
		if errors.Is(err, io.EOF) {
			return s.columns()
		}
		if err != nil {
			return nil, err
		}
		line, _, _ = bytes.Cut(line, []byte{'#'})
		if line = cell.Trim(line); len(line) == 0 || bytes.HasPrefix(line, []byte("```")) {
			continue
		}
		if err := s.add(bytes.Fields(line)); err != nil {
			return nil, fmt.Errorf("line %d, %w", number, err)
		}
		if err := s.checkLimit(file, number); err != nil {
			return nil, err
		}
	}
}

func (s *sparseRows) add(fields [][]byte) error {
	label, ok := finiteNumber(fields[0])
	if !ok {
		return fmt.Errorf("column 1: the label %.40q is not one finite number: start each line with a label such as -1 or 2.5", fields[0])
	}
	if err := s.longLabels.add(label, fields[0]); err != nil {
		return fmt.Errorf("column 1: %w: number the labels from 0", err)
	}
	s.labels, s.row = append(s.labels, label), s.row[:0]
	for i, field := range fields[1:] {
		if err := s.addPair(field, i == 0); err != nil {
			return fmt.Errorf("column %d: %w", i+2, err)
		}
	}
	if len(s.queries) > 0 && len(s.queries) != len(s.labels) {
		return errors.New("column 2: some lines have a qid and some do not: give one on all of them, or none")
	}
	slices.SortFunc(s.row, func(a, b entry) int { return a.index - b.index })
	if entries := len(s.rows.Index); entries+len(s.row) > cap(s.rows.Index) {
		if err := reserveSparse(0, 2*entries); err != nil {
			return err
		}
		s.rows.Grow(entries + len(s.row))
	}
	for i, e := range s.row {
		if i > 0 && e.index == s.row[i-1].index {
			return fmt.Errorf("index %d comes twice: keep one", e.index+s.firstIndex())
		}
		s.rows.Append(e.index, e.value)
	}
	s.rows.EndRow()
	return nil
}

func (s *sparseRows) addPair(field []byte, first bool) error {
	key, text, _ := bytes.Cut(field, []byte{':'})
	value, ok := finiteNumber(text)
	if ok && first && string(key) == "qid" {
		if err := s.longQueries.add(value, text); err != nil {
			return fmt.Errorf("%w: number the queries from 1", err)
		}
		s.queries = append(s.queries, value)
		return nil
	}
	index, err := strconv.Atoi(string(key))
	switch {
	case !ok || err != nil || index < 0 || index > maxFeatureCells-1:
		return fmt.Errorf("%.40q is not an index and a finite number: write it like 3:-0.5", field)
	case index < s.firstIndex():
		return fmt.Errorf("%.40q has index 0: number features from 1, or set LIBSVMOptions.ZeroBased", field)
	}
	if index -= s.firstIndex(); s.Features > 0 && index >= s.Features {
		return fmt.Errorf("%.40q is past the %d features of LIBSVMOptions.Features: raise it, or delete the entry", field, s.Features)
	}
	s.rows.Columns, s.row = max(s.rows.Columns, index+1), append(s.row, entry{index, value})
	return nil
}

func (o LIBSVMOptions) firstIndex() int {
	if o.ZeroBased {
		return 0
	}
	return 1
}

func finiteNumber(text []byte) (float64, bool) {
	v, err := strconv.ParseFloat(string(text), 64)
	// ParseFloat also reads Go's hexadecimal and 1_000.
	return v, err == nil && !notFinite(v) && !bytes.ContainsAny(text, "xX_")
}

// checkLimit refuses the rows so far if their final form would pass the file's limit.
func (s *sparseRows) checkLimit(file *input.File, line int) error {
	n, entries := s.rows.Rows(), len(s.rows.Index)
	if s.Sparse {
		if err := file.Fit(sparseBytes(n, entries)); err != nil {
			return fmt.Errorf("line %d: %d entries are %w", line, entries, err)
		}
	} else if err := file.Fit(sparseBytes(n, 0) + memory.Number*float64(n)*float64(s.rows.Columns)); err != nil {
		return fmt.Errorf("line %d: %d rows of %d features are %w, or set LIBSVMOptions.Sparse", line, n, s.rows.Columns, err)
	}
	return nil
}

func (s *sparseRows) columns() (model.Values, error) {
	n, width := s.rows.Rows(), s.rows.Columns
	if n == 0 || width == 0 {
		return nil, errors.New(`the file has no features: it needs lines like "+1 1:0.5 3:-2"`)
	}
	values := model.Values{{}, Vector("labels", s.labels)}
	if s.queries != nil {
		values = append(values, Vector("qid", s.queries))
	}
	if s.Sparse {
		values[0] = sparseColumn("features", &s.rows)
		return values, nil
	}
	err := memory.Check(memory.Number*float64(n)*float64(width), func() (string, string) {
		return fmt.Sprintf("%d dense rows of %d features", n, width), "set LIBSVMOptions.Sparse"
	})
	if err != nil {
		return nil, err
	}
	values[0] = model.Tensor{Name: "features", Shape: tensor.Shape{n, width}, Data: s.rows.Dense()}
	return values, nil
}

// maxFeatureCells is the widest that a matrix can be.
const maxFeatureCells = 1<<31 - 1
