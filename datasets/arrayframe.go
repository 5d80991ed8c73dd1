package datasets

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"

	"github.com/csbo/csbo/datasets/internal/cell"
	"github.com/csbo/csbo/model"
)

// NewFrame makes a frame of arrays whose axis 0 counts rows, so that they can be
// standardised and grouped like a file's columns. An array "a" of shape (n) is
// the column a, and one of shape (n, d) gives the columns a1 to ad.
func NewFrame(arrays ...model.Tensor) (*Frame, error) {
	if len(arrays) == 0 {
		return nil, errors.New("datasets: the frame has no arrays: give at least one")
	}
	if err := cmp.Or(refuseSparse("NewFrame", arrays...), checkRows(arrays)); err != nil {
		return nil, fmt.Errorf("datasets: %w", err)
	}
	f := &Frame{path: "the frame", rows: arrays[0].Shape[0]}
	var text []byte
	for _, array := range arrays {
		width := columnOf(array).Width
		for i := range width {
			c := &frameColumn{name: cleanName(array.Name)}
			if len(array.Shape) > 1 {
				c.name += strconv.Itoa(i + 1)
			}
			for row := range f.rows {
				text = append(text[:0], cell.OfNumber(array.Data[row*width+i])...)
				c.cells.Append(text)
			}
			f.columns = append(f.columns, c)
		}
	}
	if name, twice := repeated(f.Names()); twice {
		return nil, fmt.Errorf("datasets: two columns of the frame are named %q: rename an array", name)
	}
	return f, nil
}
