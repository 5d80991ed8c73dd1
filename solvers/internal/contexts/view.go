package contexts

import (
	"math"

	"github.com/csbo/csbo/solvers/internal/lower"
)

// view is the data of a context that has been looked up or drawn.
type view struct {
	id int
	// Each tensor of η is a column of rows. rows lists those of each part, and is nil if they are 0, 1, ….
	xi, columns [][]float64
	rows        [][]int
	// Of each part's total rows from first on, only some may be used.
	total, used [mostParts]int
	first       int
	shape       shape
}

// load copies one block of a context into a lane: the parts that f reads, those that g reads, or both.
func (d *Data) load(s *lower.Solver, c *view, block int, forF, forG bool) {
	for i, xi := range c.xi {
		copy(s.Xi[i].Data, xi)
	}
	for p := range d.partCount {
		if read := forF && d.byF[p] || forG && d.byG[p]; !read {
			continue
		}
		first, end, room := block*c.used[p]/c.shape.blocks, (block+1)*c.used[p]/c.shape.blocks, max(c.shape.rows[p], 1)
		if c.shape.rows[p] > 0 {
			weights := s.Eta[len(d.parts)+p].Data
			for j := range weights[:end-first] {
				weights[j] = float64(c.shape.blocks) / float64(c.used[p])
			}
			clear(weights[end-first:])
		}
		adjacent := end > first && c.used[p] == c.total[p] && c.row(p, end-1)-c.row(p, first) == end-1-first
		for i, width := range d.widths {
			if d.parts[i] != p {
				continue
			}
			to, column, done := s.Eta[i].Data, c.columns[i], 0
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
}

// row is the j-th of a part's rows in use: one from each of as many equal stretches, so that a sorted table is covered evenly.
func (c *view) row(p, j int) int {
	if c.used[p] != c.total[p] {
		_, within := math.Modf(float64(j+c.id) * math.Phi)
		j = min(int((float64(j)+within)*float64(c.total[p])/float64(c.used[p])), c.total[p]-1)
	}
	if c.rows == nil {
		return c.first + j
	}
	return c.rows[p][j]
}
