package datasets

import (
	"fmt"
	"math"
	"regexp"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/csbo/csbo/datasets/internal/cell"
)

// A text column is taken for dates or identifiers if it has more than
// maxCategories values as dense features, or more than fewCategories with under two rows each.
const (
	maxCategories = 64
	fewCategories = 12
)

// EncoderOptions adjusts [FitEncoder].
type EncoderOptions struct {
	// Rows lists the training rows, which alone give the categories, means and
	// deviations. Nil means all rows.
	Rows []int
	// Categorical names columns to one-hot encode whatever they hold, such as
	// numeric codes or text with very many values.
	Categorical []string
	// Target names a column of numbers that is no feature, but is standardised
	// apart, for [Encoder.EncodeTarget] and [Encoder.DecodeTarget].
	Target string
	// Sparse has Encode give a [Sparse] column, and allows text with any number of values that recur.
	// A category's feature is then 0 or 1, since centring would leave no zeros.
	Sparse bool
}

// FitEncoder learns how to encode every column of frame. A feature that mixes
// numbers and text, or that looks like dates or identifiers, is an error.
func FitEncoder(frame *Frame, options EncoderOptions) (*Encoder, error) {
	if frame == nil {
		return nil, errNoFrame
	}
	rows := options.Rows
	if rows == nil {
		rows = upTo(frame.rows)
	}
	if len(rows) == 0 {
		return nil, fmt.Errorf("%s: there are no training rows: list at least one in Rows", frame.path)
	}
	for _, row := range rows {
		if row < 0 || row >= frame.rows {
			return nil, fmt.Errorf("%s: there is no row %d to train on: use rows 0 to %d", frame.path, row, frame.rows-1)
		}
	}
	forced, err := frame.Select(options.Categorical...)
	if err != nil {
		return nil, err
	}
	fit := fitter{frame, rows, make([]float64, frame.rows), make([]float64, len(rows)), options.Sparse}
	encoder := &Encoder{positions: frame.positions, sparse: options.Sparse}
	if options.Target != "" {
		if encoder.target, err = fit.target(options.Target, forced); err != nil {
			return nil, fmt.Errorf("EncoderOptions.Target: %w", err)
		}
	}
	for _, c := range frame.columns {
		if encoder.target != nil && c.name == encoder.target.Name {
			continue
		}
		encoded := encodedColumn{Name: c.name, Words: c.words}
		switch categorical := slices.Contains(forced.columns, c); {
		case frame.undecoded(c.name):
			err = fmt.Errorf("%s: the name %.60q %s", frame.path, c.name, nameTheEncoding)
		case c.unnamed:
			err = fmt.Errorf("%s: %q has no name in the header, so it may only number the rows: drop it, or name it", frame.path, c.name)
		case !categorical && c.mostlyNumbers():
			err = fit.numbers(c, &encoded)
		default:
			err = fit.categories(c, &encoded, categorical)
		}
		if err != nil {
			return nil, err
		}
		encoder.columns = append(encoder.columns, encoded)
	}
	if len(encoder.columns) == 0 {
		return nil, fmt.Errorf("%s: no columns are left to make features of: drop fewer", frame.path)
	}
	return encoder, nil
}

type fitter struct {
	*Frame
	training []int
	// all and picked are room for one column's numbers.
	all, picked []float64
	sparse      bool
}

func (f fitter) numbers(c *frameColumn, e *encodedColumn) error {
	if err := f.readNumbers(c, f.all, false); err != nil {
		return err
	}
	for i, row := range f.training {
		f.picked[i] = f.all[row]
	}
	s := standardiser{Mean: f.picked[0]}
	// Rounding can give a constant column a tiny deviation.
	if slices.Min(f.picked) != slices.Max(f.picked) {
		s.Mean, s.Deviation = stat.PopMeanStdDev(f.picked, nil)
	}
	if notFinite(s.Mean) || notFinite(s.Deviation) {
		return fmt.Errorf("%s: the numbers in column %q are too large to standardise: rescale them, or drop the column", f.path, c.name)
	}
	e.Features = []standardiser{s}
	return nil
}

func (f fitter) categories(c *frameColumn, e *encodedColumn, forced bool) error {
	found, err := f.categorise(c)
	codes, names := found.codes, found.names
	e.Distinct, e.Checked = c.distinct, !c.merge
	if err == nil && !forced {
		err = f.checkCategorical(c, codes, names)
	}
	if err != nil {
		return err
	}
	counts := make([]float64, len(names))
	for _, row := range f.training {
		counts[codes[row]]++
	}
	for code, count := range counts {
		if share := count / float64(len(f.training)); share > 0 {
			e.Categories = append(e.Categories, names[code])
			scale := standardiser{share, math.Sqrt(share * (1 - share))}
			if f.sparse {
				scale = standardiser{0, 1}
			}
			e.Features = append(e.Features, scale)
		}
	}
	return nil
}

// saysDate matches a date that starts with a word, such as Jan 31, 2024.
var saysDate = regexp.MustCompile(`(?i)^((mon|tue|wed|thu|fri|sat|sun)\w*,? .*\d{4}|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)\w*\.? \d\d?\w*,? \d{4})\b`).MatchString

// checkCategorical refuses text that one-hot features would misrepresent.
func (f fitter) checkCategorical(c *frameColumn, codes []int, names []string) error {
	if !c.words {
		checked := make([]bool, len(names))
		for row, code := range codes {
			if checked[code] {
				continue
			}
			checked[code] = true
			if name := names[code]; saysDate(name) {
				return f.errAt(c, row, "%.60q looks like a date: drop the column, or list it in EncoderOptions.Categorical", name)
			} else if startsAsNumber(name) && !cell.IsNumber(name) {
				return f.errNotNumber(c, row)
			}
		}
		if row := c.cells.First(cell.Whole, cell.PointOnly, cell.CommaOnly, cell.UnclearPoint, cell.UnclearComma); row < f.rows {
			word := c.cells.First(cell.Text)
			return f.errAt(c, row, "%q is a number, but %.60q on %s is not: correct one, drop the column, or list it in EncoderOptions.Categorical",
				c.cells.Text(row), c.cells.Text(word), f.place(word))
		}
	}
	n := len(names)
	if identifies := n > fewCategories && 2*n > f.rows; identifies || n > maxCategories && !f.sparse {
		remedy := ", or set EncoderOptions.Sparse"
		if identifies {
			remedy = ""
		}
		return f.errAt(c, 0, "%.60q is one of %d different values in %d rows, so the column looks like dates or identifiers: drop it, or list it in EncoderOptions.Categorical%s",
			c.cells.Text(0), n, f.rows, remedy)
	}
	return nil
}
