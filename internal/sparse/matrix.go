// Package sparse has compressed matrices, their products, and the LDLᵀ
// factorisation of a symmetric one under a minimum-degree ordering.
package sparse

import (
	"math"
	"slices"
)

// EntryBytes is the memory of one entry of a [Matrix].
const EntryBytes = 12

// Matrix is stored by rows: those of row i are the entries from Start[i] to Start[i+1], in any order.
// An entry whose value is 0 is still a part of the pattern. Methods that set a matrix reuse its memory.
type Matrix struct {
	Columns int
	Start   []int
	Index   []int32
	Value   []float64
}

// FromTriplets adds up repeated entries, and sorts each row. The indices must be in range.
func FromTriplets(height, width int, rows, columns []int, values []float64) *Matrix {
	// Row k of byEntry names entry k's row, so its transpose lists each row's entries in their given order.
	var byEntry, byRow, m Matrix
	byEntry.Reset(height)
	byEntry.Grow(len(rows))
	for k, i := range rows {
		byEntry.Append(i, values[k])
		byEntry.EndRow()
	}
	byRow.Transpose(&byEntry)
	m = byEntry
	m.Reset(width)
	for i := range height {
		entries, _ := byRow.Row(i)
		slices.SortStableFunc(entries, func(a, b int32) int { return columns[a] - columns[b] })
		for e, k := range entries {
			if e > 0 && columns[k] == columns[entries[e-1]] {
				m.Value[len(m.Value)-1] += values[k]
			} else {
				m.Append(columns[k], values[k])
			}
		}
		m.EndRow()
	}
	m.Start = slices.Clone(m.Start)
	return &m
}

// FromDense keeps the elements of a row-major matrix that are not 0.
func FromDense(width int, data []float64) *Matrix {
	var m Matrix
	m.Reset(width)
	for row := range slices.Chunk(data, width) {
		for j, v := range row {
			if v != 0 {
				m.Append(j, v)
			}
		}
		m.EndRow()
	}
	return &m
}

// Reset leaves a matrix with no rows.
func (m *Matrix) Reset(columns int) {
	m.Columns, m.Start, m.Index, m.Value = columns, append(m.Start[:0], 0), m.Index[:0], m.Value[:0]
}

// Grow makes room for that many more entries.
func (m *Matrix) Grow(entries int) {
	m.Index, m.Value = slices.Grow(m.Index, entries), slices.Grow(m.Value, entries)
}

// Append adds an entry to the row that the next [Matrix.EndRow] ends.
func (m *Matrix) Append(column int, value float64) {
	m.Index, m.Value = append(m.Index, int32(column)), append(m.Value, value)
}

// EndRow ends a row.
func (m *Matrix) EndRow() { m.Start = append(m.Start, len(m.Index)) }

// AppendRows puts another matrix's rows below m's.
func (m *Matrix) AppendRows(other *Matrix) {
	before := len(m.Index)
	m.Index, m.Value = append(m.Index, other.Index...), append(m.Value, other.Value...)
	for _, end := range other.Start[1:] {
		m.Start = append(m.Start, before+end)
	}
}

// Rows counts the rows.
func (m *Matrix) Rows() int { return len(m.Start) - 1 }

// Row returns the columns and the values of a row's entries.
func (m *Matrix) Row(i int) ([]int32, []float64) {
	from, to := m.Start[i], m.Start[i+1]
	return m.Index[from:to], m.Value[from:to]
}

// Dense returns the elements in row-major order.
func (m *Matrix) Dense() []float64 {
	data := make([]float64, m.Rows()*m.Columns)
	for i := range m.Rows() {
		index, value := m.Row(i)
		for e, j := range index {
			data[i*m.Columns+int(j)] += value[e]
		}
	}
	return data
}

// Transpose sets m to aᵀ, with sorted rows.
func (m *Matrix) Transpose(a *Matrix) {
	m.Columns = a.Rows()
	m.Index, m.Value = resize(m.Index, len(a.Index)), resize(m.Value, len(a.Index))
	// The counts lie two places on, so that filling the rows moves each start to its own place.
	start := resize(m.Start, a.Columns+2)
	clear(start)
	for _, j := range a.Index {
		start[j+2]++
	}
	for j := range a.Columns {
		start[j+2] += start[j+1]
	}
	for i := range a.Rows() {
		index, value := a.Row(i)
		for e, j := range index {
			m.Index[start[j+1]], m.Value[start[j+1]] = int32(i), value[e]
			start[j+1]++
		}
	}
	m.Start = start[:a.Columns+1]
}

// AddProduct adds m·x to out.
func (m *Matrix) AddProduct(out, x []float64) {
	for i := range out[:m.Rows()] {
		index, value := m.Row(i)
		sum := 0.0
		for e, j := range index {
			sum += value[e] * x[j]
		}
		out[i] += sum
	}
}

// AddBlockProduct adds m·x to out, where both are row-major matrices of that width.
func (m *Matrix) AddBlockProduct(out, x []float64, width int) {
	if width == 1 {
		m.AddProduct(out, x)
		return
	}
	for i := range m.Rows() {
		index, value := m.Row(i)
		row := out[i*width:][:width]
		for e, j := range index {
			for k, v := range x[int(j)*width:][:width] {
				row[k] += value[e] * v
			}
		}
	}
}

// AddTransposedProduct adds mᵀ·x to out. A row whose x is 0 adds nothing, even if it is not finite.
func (m *Matrix) AddTransposedProduct(out, x []float64) {
	for i, factor := range x[:m.Rows()] {
		if factor == 0 {
			continue
		}
		index, value := m.Row(i)
		for e, j := range index {
			out[j] += value[e] * factor
		}
	}
}

// AddProductAndSize adds m·x to out and |m|·|x| to size, against which out's rounding is measured.
func (m *Matrix) AddProductAndSize(out, size, x []float64) {
	for i := range out[:m.Rows()] {
		index, value := m.Row(i)
		sum, total := 0.0, 0.0
		for e, j := range index {
			term := value[e] * x[j]
			sum, total = sum+term, total+math.Abs(term)
		}
		out[i] += sum
		size[i] += total
	}
}

// resize returns a slice of that length, in the same memory if it fits. Its contents are arbitrary.
func resize[T any](s []T, length int) []T { return slices.Grow(s[:0], length)[:length] }
