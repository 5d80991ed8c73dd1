package datasets

import (
	"fmt"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gorgonia.org/tensor"

	"github.com/csbo/csbo/model"
)

// A text column is taken for dates or identifiers if it has more than
// maxCategories values, or more than fewCategories with under two rows each.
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
}

// Encoder turns the columns of a [Frame] into a matrix of features. A column of
// numbers gives one feature, and a column of text one for each category. Every
// feature has mean 0 and deviation 1 on the training rows; one that is constant
// on them is 0 on every row. A category that they lack matches no feature.
type Encoder struct {
	columns []encodedColumn
}

type encodedColumn struct {
	name string
	// categories is nil for a column of numbers.
	categories []string
	// features has one entry for each category, or one for the numbers.
	features []standardiser
}

type standardiser struct{ mean, deviation float64 }

func fitStandardiser(values []float64) standardiser {
	// Rounding can give a constant column a tiny deviation.
	if slices.Min(values) == slices.Max(values) {
		return standardiser{}
	}
	mean, deviation := stat.PopMeanStdDev(values, nil)
	return standardiser{mean, deviation}
}

func (s standardiser) apply(v float64) float64 {
	if s.deviation == 0 {
		return 0
	}
	return (v - s.mean) / s.deviation
}

// FitEncoder learns how to encode every column of frame. A column that mixes
// numbers and text, or that looks like dates or identifiers, is an error.
func FitEncoder(frame *Frame, options EncoderOptions) (*Encoder, error) {
	if len(frame.columns) == 0 {
		return nil, fmt.Errorf("%s: no columns are left to make features of: drop fewer", frame.path)
	}
	if options.Rows != nil && len(options.Rows) == 0 {
		return nil, fmt.Errorf("%s: there are no training rows: list at least one in Rows", frame.path)
	}
	for _, row := range options.Rows {
		if row < 0 || row >= frame.Len() {
			return nil, fmt.Errorf("%s: there is no row %d to train on: use rows 0 to %d", frame.path, row, frame.Len()-1)
		}
	}
	forced, err := frame.Select(options.Categorical...)
	if err != nil {
		return nil, err
	}
	encoder := &Encoder{}
	for _, c := range frame.columns {
		encoded, err := frame.fitColumn(c, options.Rows, slices.Contains(forced.columns, c))
		if err != nil {
			return nil, err
		}
		encoder.columns = append(encoder.columns, encoded)
	}
	return encoder, nil
}

func (f *Frame) fitColumn(c *textColumn, rows []int, categorical bool) (encodedColumn, error) {
	e := encodedColumn{name: c.name}
	if c.unnamed {
		return e, fmt.Errorf("%s: %q has no name in the header, so it may only number the rows: drop it, or name it", f.path, c.name)
	}
	if categorical || !mostlyNumbers(c.cells) {
		if err := f.checkPresent(c); err != nil {
			return e, err
		}
		if !categorical {
			if err := f.checkCategorical(c); err != nil {
				return e, err
			}
		}
		e.categories = distinct(pick(c.cells, rows))
	}
	e.features = make([]standardiser, max(len(e.categories), 1))
	err := e.eachFeature(f, func(i int, raw []float64) error {
		s := fitStandardiser(pick(raw, rows))
		if notFinite(s.mean) || notFinite(s.deviation) {
			return fmt.Errorf("%s: the numbers in column %q are too large to standardise: rescale them, or drop the column", f.path, c.name)
		}
		e.features[i] = s
		return nil
	})
	return e, err
}

// checkCategorical refuses text that one-hot features would misrepresent.
func (f *Frame) checkCategorical(c *textColumn) error {
	if row := slices.IndexFunc(c.cells, func(cell string) bool { return startsAsNumber(cell) && isText(cell) }); row >= 0 {
		return f.errNotNumber(c, row)
	}
	if row := slices.IndexFunc(c.cells, isNumber); row >= 0 {
		text := slices.IndexFunc(c.cells, isText)
		return f.errAt(c, row, "%q is a number, but %q on line %d is not: correct one, drop the column, or list it in EncoderOptions.Categorical",
			c.cells[row], c.cells[text], f.lines[text])
	}
	if n := len(distinct(c.cells)); n > maxCategories || n > fewCategories && 2*n > len(c.cells) {
		return fmt.Errorf("%s: column %q has %d different values in %d rows, such as %q, so it looks like dates or identifiers: drop it, or list it in EncoderOptions.Categorical",
			f.path, c.name, n, len(c.cells), c.cells[0])
	}
	return nil
}

func pick[T any](all []T, rows []int) []T {
	if rows == nil {
		return all
	}
	picked := make([]T, len(rows))
	for i, row := range rows {
		picked[i] = all[row]
	}
	return picked
}

// eachFeature visits the column's features before they are standardised.
func (e encodedColumn) eachFeature(f *Frame, visit func(i int, raw []float64) error) error {
	c, err := f.column(e.name)
	if err != nil {
		return err
	}
	if e.categories == nil {
		numbers, err := f.numbers(c)
		if err != nil {
			return err
		}
		return visit(0, numbers)
	}
	if err := f.checkPresent(c); err != nil {
		return err
	}
	codes, indicator := codesOf(c.cells, e.categories), make([]float64, f.Len())
	for i := range e.categories {
		clear(indicator)
		for row, code := range codes {
			if code == i {
				indicator[row] = 1
			}
		}
		if err := visit(i, indicator); err != nil {
			return err
		}
	}
	return nil
}

// Names returns the name of each feature, such as "wind" or "weekday=FRI".
func (e *Encoder) Names() []string {
	var names []string
	for _, c := range e.columns {
		if c.categories == nil {
			names = append(names, c.name)
		}
		for _, category := range c.categories {
			names = append(names, c.name+"="+category)
		}
	}
	return names
}

// Encode returns the features of every row of frame, as a tensor of shape
// (rows, features) with the given name. The frame may be another than the one
// that was fitted: columns are found by name, and the rest are ignored.
func (e *Encoder) Encode(frame *Frame, name string) (model.Tensor, error) {
	width := len(e.Names())
	data := make([]float64, frame.Len()*width)
	offset := 0
	for _, c := range e.columns {
		err := c.eachFeature(frame, func(i int, raw []float64) error {
			for row, v := range raw {
				data[row*width+offset+i] = c.features[i].apply(v)
			}
			return nil
		})
		if err != nil {
			return model.Tensor{}, err
		}
		offset += len(c.features)
	}
	return model.Tensor{Name: name, Shape: tensor.Shape{frame.Len(), width}, Data: data}, nil
}
