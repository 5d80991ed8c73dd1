package contexts

import (
	"math"

	"github.com/csbo/csbo/internal/compiler/kernel"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/solvers/internal/lower"
)

// view is the data of a context that has been looked up or drawn.
type view struct {
	id int
	// Each tensor of η is a column of rows. rows lists those of each part, or is nil for one whose rows are 0, 1, ….
	xi, columns [][]float64
	rows        [mostParts][]int
	// Of each part's total rows from first on, only some may be used.
	total, used [mostParts]int
	first       int
	shape       shape
}

// replace gives a part other rows: the first so many of the columns that are not nil.
func (c *view) replace(p int, columns [][]float64, rows int) {
	for t, column := range columns {
		if column != nil {
			c.columns[t] = column
		}
	}
	c.rows[p], c.total[p], c.used[p] = nil, rows, rows
}

// load copies a context's ξ into a lane, and its η if that is [lower.Whole].
func (d *Data) load(s *lower.Solver, c *view) {
	for i, xi := range c.xi {
		copy(s.Xi[i].Data, xi)
	}
	if c.shape.storage == lower.Whole {
		d.loadBlock(s.Eta, c, 0, true, true)
	}
}

// loadBlock copies one block of the parts that f reads, those that g reads, or both.
func (d *Data) loadBlock(eta model.Values, c *view, block int, forF, forG bool) {
	for p := range d.partCount {
		if forF && d.byF[p] || forG && d.byG[p] {
			d.loadWeights(eta, c, block, p)
			d.loadRows(eta, c, block, p)
		}
	}
}

// span is the rows of a part in a block.
func (c *view) span(block, p int) (first, end int) {
	return block * c.used[p] / c.shape.blocks, (block + 1) * c.used[p] / c.shape.blocks
}

// adjacent reports whether some of a part's rows in use follow each other in its columns.
func (c *view) adjacent(p, first, end int) bool {
	return end > first && c.used[p] == c.total[p] && c.row(p, end-1)-c.row(p, first) == end-1-first
}

func (d *Data) loadWeights(eta model.Values, c *view, block, p int) {
	if first, end := c.span(block, p); c.shape.rows[p] > 0 {
		weights, weight := eta[len(d.parts)+p].Data, float64(c.shape.blocks)/float64(c.used[p])
		for j := range weights[:end-first] {
			weights[j] = weight
		}
		clear(weights[end-first:])
	}
}

func (d *Data) loadRows(eta model.Values, c *view, block, p int) {
	first, end := c.span(block, p)
	room, adjacent := max(c.shape.rows[p], 1), c.adjacent(p, first, end)
	for i, width := range d.widths {
		if d.parts[i] != p {
			continue
		}
		to, column, done := eta[i].Data, c.columns[i], 0
		if adjacent {
			done = copy(to, column[c.row(p, first)*width:][:(end-first)*width]) / width
		}
		for j := done; j < room; j++ { // Padding repeats a real row, so that it is finite.
			if row := c.row(p, min(first+j, c.used[p]-1)); width == 1 {
				to[j] = column[row]
			} else {
				copy(to[j*width:], column[row*width:][:width])
			}
		}
	}
}

// inPlace reports whether held blocks can read a part in the table's own memory.
func (d *Data) inPlace(c *view, p int) bool { return d.ownTable && c.adjacent(p, 0, c.used[p]) }

// hold returns the blocks of a [lower.Held] context.
func (d *Data) hold(c *view) []model.Values {
	blocks := make([]model.Values, c.shape.blocks)
	for block := range blocks {
		eta := make(model.Values, len(d.parts)+d.partCount)
		for i, p := range d.parts {
			if first, _ := c.span(block, p); d.inPlace(c, p) { // Its padding is the next block's first row.
				eta[i].Data = c.columns[i][c.row(p, first)*d.widths[i]:][:c.shape.rows[p]*d.widths[i]]
			} else {
				eta[i].Data = kernel.Alloc(c.shape.rows[p] * d.widths[i])
			}
		}
		for p := range d.partCount {
			eta[len(d.parts)+p].Data = kernel.Alloc(c.shape.rows[p])
			if d.loadWeights(eta, c, block, p); !d.inPlace(c, p) {
				d.loadRows(eta, c, block, p)
			}
		}
		blocks[block] = eta
	}
	return blocks
}

// row is the j-th of a part's rows in use: one from each of as many equal stretches, so that a sorted table is covered evenly.
func (c *view) row(p, j int) int {
	if c.used[p] != c.total[p] {
		_, within := math.Modf(float64(j+c.id) * math.Phi)
		j = min(int((float64(j)+within)*float64(c.total[p])/float64(c.used[p])), c.total[p]-1)
	}
	if c.rows[p] == nil {
		return c.first + j
	}
	return c.rows[p][j]
}
