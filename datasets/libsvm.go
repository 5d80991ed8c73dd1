package datasets

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"strconv"

	"gorgonia.org/tensor"

	"github.com/csbo/csbo/datasets/internal/cell"
	"github.com/csbo/csbo/datasets/internal/input"
	"github.com/csbo/csbo/internal/memory"
	"github.com/csbo/csbo/model"
)

// LIBSVMOptions adjusts [LoadLIBSVM].
type LIBSVMOptions struct {
	// Features is the number of features. Zero means as many as the file uses;
	// set it for a test file, which may not use the last ones.
	Features int
	// ZeroBased says that indices start at 0, as scikit-learn writes them, and not at 1.
	ZeroBased bool
	// MaxBytes limits the file's expanded size and the memory of the dense
	// arrays, at 8 bytes a number. Zero means 4 GiB.
	MaxBytes int64
}

// LoadLIBSVM reads lines of the form "label index:value index:value…", plain or
// gzipped. It returns "features" of shape (n, d), with 0 where a line has no
// entry, "labels" as written, and "qid" if the lines have one.
func LoadLIBSVM(path string, options LIBSVMOptions) (model.Values, error) {
	return input.Load(path, options, ReadLIBSVM)
}

// ReadLIBSVM is [LoadLIBSVM] for a reader.
func ReadLIBSVM(r io.Reader, options LIBSVMOptions) (model.Values, error) {
	if options.Features < 0 {
		return nil, fmt.Errorf("datasets: LIBSVMOptions.Features is %d: use a positive number, or 0 to count them", options.Features)
	}
	return input.Parse(r, options.MaxBytes, options.read)
}

// sparseRows holds a file until its width is known.
type sparseRows struct {
	LIBSVMOptions
	width                   int
	labels, queries         []float64
	rows                    [][]entry
	longLabels, longQueries longIdentifiers
	// row and used are room for one line.
	row  []entry
	used map[int]bool
}

type entry struct {
	index int
	value float64
}

func (o LIBSVMOptions) read(file *input.File) (model.Values, error) {
	next, err := file.Lines(nil)
	if err != nil {
		return nil, err
	}
	s := &sparseRows{LIBSVMOptions: o, width: o.Features, used: map[int]bool{}}
	for number := 1; ; number++ {
		line, err := next()
		if errors.Is(err, io.EOF) {
			return s.dense()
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
		if int64(s.width) >= file.Limit/8/int64(len(s.rows)) {
			return nil, file.ErrLimit(fmt.Sprintf("line %d: %d rows of %d features are", number, len(s.rows), s.width))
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
	clear(s.used)
	for i, field := range fields[1:] {
		if err := s.addPair(field, i == 0); err != nil {
			return fmt.Errorf("column %d: %w", i+2, err)
		}
	}
	if len(s.queries) > 0 && len(s.queries) != len(s.labels) {
		return errors.New("column 2: some lines have a qid and some do not: give one on all of them, or none")
	}
	s.rows = append(s.rows, append([]entry(nil), s.row...))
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
	case index == 0 && !s.ZeroBased:
		return fmt.Errorf("%.40q has index 0: number features from 1, or set LIBSVMOptions.ZeroBased", field)
	case s.used[index]:
		return fmt.Errorf("index %d comes twice: keep one", index)
	}
	if s.used[index] = true; !s.ZeroBased {
		index--
	}
	if s.Features > 0 && index >= s.Features {
		return fmt.Errorf("%.40q is past the %d features of LIBSVMOptions.Features: raise it, or delete the entry", field, s.Features)
	}
	s.width, s.row = max(s.width, index+1), append(s.row, entry{index, value})
	return nil
}

func finiteNumber(text []byte) (float64, bool) {
	v, err := strconv.ParseFloat(string(text), 64)
	// ParseFloat also reads Go's hexadecimal and 1_000.
	return v, err == nil && !notFinite(v) && !bytes.ContainsAny(text, "xX_")
}

func (s *sparseRows) dense() (model.Values, error) {
	n := len(s.rows)
	if n == 0 || s.width == 0 {
		return nil, errors.New(`the file has no features: it needs lines like "+1 1:0.5 3:-2"`)
	}
	err := memory.Check(memory.Number*float64(n)*float64(s.width), func() (string, string) {
		return fmt.Sprintf("%d dense rows of %d features", n, s.width), "keep fewer rows or features"
	})
	if err != nil {
		return nil, err
	}
	features := model.Tensor{Name: "features", Shape: tensor.Shape{n, s.width}, Data: make([]float64, n*s.width)}
	for i, row := range s.rows {
		for _, e := range row {
			features.Data[i*s.width+e.index] = e.value
		}
	}
	values := model.Values{features, Vector("labels", s.labels)}
	if s.queries != nil {
		values = append(values, Vector("qid", s.queries))
	}
	return values, nil
}

// maxFeatureCells keeps the size of the dense matrix within any int.
const maxFeatureCells = 1<<31 - 1
