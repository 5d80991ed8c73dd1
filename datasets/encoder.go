package datasets

import (
	"errors"
	"fmt"

	"gorgonia.org/tensor"

	"github.com/csbo/csbo/internal/memory"
	"github.com/csbo/csbo/model"
)

// Encoder turns the columns of a [Frame] into a matrix of features. A column of
// numbers gives one feature, and a column of text one for each category. Every
// feature has mean 0 and deviation 1 on the training rows; one that is constant
// on them is 0 on every row. A category that they lack matches no feature.
// With [EncoderOptions].Sparse, the features of categories are plain 0 and 1.
//
// Make one with [FitEncoder] or [LoadEncoder], or decode it from JSON.
type Encoder struct {
	columns []encodedColumn
	// target is nil if there is none.
	target *encodedColumn
	// positions is that of the frame that was fitted.
	positions int
	sparse    bool
}

// encodedColumn is part of the saved format.
type encodedColumn struct {
	Name string `json:"name"`
	// Words says that the categories are never read as numbers.
	Words bool `json:"text,omitempty"`
	// Distinct says that only a category's exact spelling matches it.
	Distinct bool `json:"distinct,omitempty"`
	// Checked says that a like spelling must look like a slip. Without it every like spelling matches, as
	// some of the training rows' may have had to.
	Checked bool `json:"checked,omitempty"`
	// Categories is empty for a column of numbers.
	Categories []string `json:"categories,omitempty"`
	// Features has one entry for each category, or one for the numbers.
	Features []standardiser `json:"features"`
}

type standardiser struct {
	Mean      float64 `json:"mean"`
	Deviation float64 `json:"deviation"`
}

func (s standardiser) apply(v float64) float64 {
	if s.Deviation == 0 {
		return 0
	}
	return (v - s.Mean) / s.Deviation
}

var (
	errNoFrame   = errors.New("datasets: the frame is nil: make it with LoadCSV or NewFrame")
	errNoEncoder = errors.New("datasets: the encoder is empty: make it with FitEncoder or LoadEncoder")
)

// Names returns the name of each feature, such as "wind" or "weekday=FRI".
func (e *Encoder) Names() []string {
	var names []string
	for _, c := range e.columns {
		if len(c.Categories) == 0 {
			names = append(names, c.Name)
		}
		for _, category := range c.Categories {
			names = append(names, c.Name+"="+category)
		}
	}
	return names
}

// Encode returns the features of every row of frame, as a tensor of shape
// (rows, features) with the given name. The frame may be another than the one
// that was fitted: columns are found by name, and the rest are ignored.
//
// The file that was fitted can always be encoded, even without [CSVOptions.Merge]. New rows may spell a known word
// in another letter case throughout.
func (e *Encoder) Encode(frame *Frame, name string) (model.Tensor, error) {
	columns, err := e.find(frame)
	if err != nil {
		return model.Tensor{}, err
	}
	if e.sparse {
		return e.encodeSparse(frame, columns, name)
	}
	width := len(e.Names())
	err = memory.Check(memory.Number*float64(frame.rows)*float64(width), func() (string, string) {
		return fmt.Sprintf("Encode on %d rows of %d features", frame.rows, width), "set EncoderOptions.Sparse, or drop the columns with the most categories"
	})
	if err != nil {
		return model.Tensor{}, fmt.Errorf("%s: %w", frame.path, err)
	}
	data := make([]float64, frame.rows*width)
	numbers, offset := make([]float64, frame.rows), 0
	for i, c := range e.columns {
		if len(c.Categories) == 0 {
			err = c.encodeNumbers(frame, columns[i], numbers, data[offset:], width)
		} else {
			err = c.encodeCategories(frame, columns[i], data[offset:], width)
		}
		if err != nil {
			return model.Tensor{}, err
		}
		offset += len(c.Features)
	}
	return model.Tensor{Name: name, Shape: tensor.Shape{frame.rows, width}, Data: data}, nil
}

func (e encodedColumn) encodeNumbers(f *Frame, c *frameColumn, numbers, data []float64, width int) error {
	if err := f.readNumbers(c, numbers, false); err != nil {
		return err
	}
	for row, v := range numbers {
		if data[row*width] = e.Features[0].apply(v); notFinite(data[row*width]) {
			return f.errAt(c, row, "%v is too far from the training rows to standardise: correct it or delete the row", v)
		}
	}
	return nil
}

func (e encodedColumn) encodeCategories(f *Frame, c *frameColumn, data []float64, width int) error {
	found, err := e.recode(f, c)
	for row, code := range found.codes {
		for i, s := range e.Features {
			data[row*width+i] = s.apply(0)
		}
		if code >= 0 {
			data[row*width+code] = e.Features[code].apply(1)
		}
	}
	return err
}

func (e encodedColumn) recode(f *Frame, c *frameColumn) (categorised, error) {
	return f.recode(c, e.Categories, reading{e.Words, e.Distinct || c.distinct}, e.Checked)
}

// Unseen lists the categories of frame that the training rows lacked, such as
// "weekday=Fry". [Encoder.Encode] accepts them, so a program may want to warn.
func (e *Encoder) Unseen(frame *Frame) ([]string, error) {
	unseen, _, err := e.compare(frame)
	return unseen, err
}

// Merged lists the spellings in frame that [Encoder.Encode] reads as a category
// that is spelt otherwise, so that a program can show them.
func (e *Encoder) Merged(frame *Frame) ([]Merge, error) {
	_, merged, err := e.compare(frame)
	return merged, err
}

func (e *Encoder) compare(frame *Frame) (unseen []string, merged []Merge, err error) {
	columns, err := e.find(frame)
	if err != nil {
		return nil, nil, err
	}
	for i, c := range e.columns {
		if len(c.Categories) == 0 {
			continue
		}
		found, err := c.recode(frame, columns[i])
		if err != nil {
			return nil, nil, err
		}
		for _, name := range found.names {
			unseen = append(unseen, c.Name+"="+name)
		}
		merged = append(merged, found.merged...)
	}
	return unseen, merged, nil
}

// find returns the column of frame for each of the encoder's.
func (e *Encoder) find(frame *Frame) ([]*frameColumn, error) {
	switch {
	case e == nil || len(e.columns) == 0:
		return nil, errNoEncoder
	case frame == nil:
		return nil, errNoFrame
	case e.positions > 0 && frame.positions > 0 && e.positions != frame.positions:
		return nil, fmt.Errorf("%s has %d columns and no header, but the training file had %d: say which they are (column1, column2…) in a header or in CSVOptions.Names",
			frame.path, frame.positions, e.positions)
	}
	names := make([]string, len(e.columns))
	for i, c := range e.columns {
		names[i] = c.Name
	}
	selected, err := frame.Select(names...)
	if err != nil {
		return nil, err
	}
	return selected.columns, nil
}
