package numeric

import (
	"math"

	"github.com/csbo/csbo/internal/compiler/kernel"
)

// Moments keeps the mean and the Gram matrix of many rows A, as the triangle R of [1 A] = QR. Householder's
// reflections update it a block of rows at a time, which unlike AᵀA itself does not square A's condition.
type Moments struct {
	// triangle has a row and a column for the ones, and then for each of A's columns. block holds the rows to come, by columns.
	triangle, block, rows []float64
	size, waiting, count  int
}

// momentsBlock rows of a few dozen numbers fit in the first-level cache.
const momentsBlock = 128

// NewMoments takes rows of that width.
func NewMoments(width int) *Moments {
	size := width + 1
	return &Moments{triangle: make([]float64, size*size), block: make([]float64, size*momentsBlock), rows: make([]float64, size*width), size: size}
}

// Reset forgets the rows.
func (m *Moments) Reset() {
	clear(m.triangle)
	m.waiting, m.count = 0, 0
}

// Add takes one more row.
func (m *Moments) Add(row []float64) {
	m.block[m.waiting] = 1
	for j, v := range row {
		m.block[(j+1)*momentsBlock+m.waiting] = v
	}
	m.count++
	if m.waiting++; m.waiting == momentsBlock {
		m.reflect()
	}
}

// reflect folds the waiting rows into the triangle.
func (m *Moments) reflect() {
	const whole = 32 // The kernels leave the rest of a longer vector to a slow loop, so zeros fill it up.
	isa, filled := kernel.Best(), (m.waiting+whole-1)/whole*whole
	column := func(j int) []float64 { return m.block[j*momentsBlock:][:filled] }
	for j := range m.size {
		clear(column(j)[m.waiting:])
	}
	for k := range m.size {
		v, top := column(k), m.triangle[k*m.size:][:m.size]
		below := isa.SumSquares(v)
		if below < 1e-290 { // What is left of a column that depends on the others shrinks at each block, towards underflow.
			continue
		}
		length := math.Copysign(math.Sqrt(top[k]*top[k]+below), top[k])
		head := top[k] + length
		for j := k + 1; j < m.size; j++ {
			share := (head*top[j] + isa.Dot(v, column(j))) / (head * length)
			top[j] -= share * head
			isa.AddScaled(column(j), column(j), -share, v)
		}
		top[k] = -length
	}
	m.waiting = 0
}

// Rows returns width + 1 rows, end to end, with the mean and the covariance of those added: the corners of a simplex (Julier, 2003).
// They are R's rows under the reflection that makes its first column constant, and last until the next call.
func (m *Moments) Rows() []float64 {
	m.reflect()
	width, root := m.size-1, math.Sqrt(float64(m.size))
	rows, scale := m.rows, root/math.Sqrt(float64(m.count))
	for j := range width {
		mean, sum := m.triangle[j+1]/m.triangle[0], 0.0
		for i := 1; i < m.size; i++ {
			sum += m.triangle[i*m.size+j+1]
		}
		rows[j] = mean + scale*sum/root
		for i := 1; i < m.size; i++ {
			rows[i*width+j] = mean + scale*(m.triangle[i*m.size+j+1]-sum/(root*(root-1)))
		}
	}
	return rows
}
