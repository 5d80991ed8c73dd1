package datasets

import (
	"fmt"

	"github.com/csbo/csbo/internal/sparse"
	"github.com/csbo/csbo/model"
)

// encodeSparse gives a row at most one entry for each column of the frame.
func (e *Encoder) encodeSparse(frame *Frame, columns []*frameColumn, name string) (model.Tensor, error) {
	const copies = 2 // by the frame's columns, and then by rows
	if err := reserveSparse(frame.rows, copies*frame.rows*len(columns)); err != nil {
		return model.Tensor{}, fmt.Errorf("%s: %w", frame.path, err)
	}
	// Element row·len(columns) + i is for column i, and has the value 0 if there is no entry.
	features, values := make([]int32, frame.rows*len(columns)), make([]float64, frame.rows*len(columns))
	numbers, width := make([]float64, frame.rows), 0
	for i, c := range e.columns {
		var found categorised
		var err error
		if len(c.Categories) == 0 {
			err = c.encodeNumbers(frame, columns[i], numbers, values[i:], len(columns))
		} else {
			found, err = c.recode(frame, columns[i])
		}
		if err != nil {
			return model.Tensor{}, err
		}
		for row := range frame.rows {
			features[row*len(columns)+i] = int32(width)
		}
		for row, code := range found.codes {
			if at := row*len(columns) + i; code >= 0 {
				features[at], values[at] = int32(width+code), c.Features[code].apply(1)
			}
		}
		width += len(c.Features)
	}
	var m sparse.Matrix
	m.Reset(width)
	m.Grow(len(values))
	for at, v := range values {
		if v != 0 {
			m.Append(int(features[at]), v)
		}
		if (at+1)%len(columns) == 0 {
			m.EndRow()
		}
	}
	return sparseColumn(name, &m), nil
}
