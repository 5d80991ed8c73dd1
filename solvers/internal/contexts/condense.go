package contexts

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/csbo/csbo/internal/compiler/kernel"
	"github.com/csbo/csbo/internal/numeric"
	"github.com/csbo/csbo/internal/program"
)

// Where f and g are quadratic in a row, as least squares is, their means depend only on the rows' Gram matrix.
// Any number of rows of w numbers can then be condensed to w + 1, which have the same.

const (
	// widestCondensed bounds the width, since condensing costs about as many gradients as a row has numbers.
	widestCondensed = 256
	// leastCondensing is the factor by which the rows must become fewer.
	leastCondensing = 3
)

// condenser keeps the condensed rows of a table's contexts.
type condenser struct {
	// widths has that of each part that can be condensed, and else 0.
	widths [mostParts]int
	// kept maps a condensedKey to the part's columns.
	kept sync.Map
	// idle holds each part's *numeric.Moments that are not in use.
	idle [mostParts]sync.Pool
}

type condensedKey struct{ id, part, used int }

// planCondensing must follow the listing.
func (d *Data) planCondensing() {
	numbers := 0
	for p := range d.partCount {
		var tensors []int
		width := 0
		for t, part := range d.parts {
			if part == p {
				tensors, width = append(tensors, t), width+d.widths[t]
			}
		}
		numbers += len(d.Weights) * width * (width + 1)
		if width <= widestCondensed && d.Longest >= leastCondensing*(width+1) && numbers <= mostRecords && d.unit.QuadraticInData(tensors) {
			d.condenser.widths[p] = width
		}
	}
}

// condense puts the few rows in the place of a context's many.
func (d *Data) condense(c *view, halt *atomic.Bool) error {
	for p, width := range d.condenser.widths[:d.partCount] {
		if width == 0 || c.used[p] < leastCondensing*(width+1) {
			continue
		}
		key := condensedKey{c.id, p, c.used[p]}
		kept, found := d.condenser.kept.Load(key)
		if !found {
			columns, err := d.condensed(c, p, halt)
			if err != nil {
				return err
			}
			kept, _ = d.condenser.kept.LoadOrStore(key, columns)
		}
		if columns := kept.([][]float64); columns != nil {
			c.replace(p, columns, width+1)
		}
	}
	return nil
}

// condensed has a column for each tensor of the part. It is nil if the rows' squares overflow.
func (d *Data) condensed(c *view, p int, halt *atomic.Bool) ([][]float64, error) {
	width := d.condenser.widths[p]
	moments, ok := d.condenser.idle[p].Get().(*numeric.Moments)
	if !ok {
		moments = numeric.NewMoments(width)
	}
	defer d.condenser.idle[p].Put(moments)
	moments.Reset()
	row := make([]float64, 0, width)
	for j := range c.used[p] {
		if halt.Load() {
			return nil, program.ErrHalted
		}
		at := c.row(p, j)
		for t, size := range d.widths {
			if d.parts[t] == p {
				row = append(row, c.columns[t][at*size:][:size]...)
			}
		}
		moments.Add(row)
		row = row[:0]
	}
	rows, columns := moments.Rows(), make([][]float64, len(d.widths))
	if kernel.Best().FirstNonFinite(rows) >= 0 {
		return nil, nil
	}
	first := 0
	for t, size := range d.widths {
		if d.parts[t] != p {
			continue
		}
		columns[t] = make([]float64, 0, (width+1)*size)
		for row := range slices.Chunk(rows, width) {
			columns[t] = append(columns[t], row[first:][:size]...)
		}
		first += size
	}
	return columns, nil
}
