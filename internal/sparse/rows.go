package sparse

import (
	"fmt"
	"math"
)

// Shared is a matrix that never changes, whose rows are sorted and finite. Package model gives it a public name.
type Shared struct{ matrix Matrix }

// Share takes over a matrix.
func Share(m *Matrix) *Shared { return &Shared{*m} }

// Matrix must not be modified.
func (s *Shared) Matrix() *Matrix { return &s.matrix }

// Bytes is the memory that the matrix takes.
func (m *Matrix) Bytes() float64 { return EntryBytes*float64(len(m.Index)) + 8*float64(len(m.Start)) }

// EntriesPerRow is the mean over the rows.
func (m *Matrix) EntriesPerRow() float64 { return float64(len(m.Index)) / float64(max(m.Rows(), 1)) }

// Slice returns the rows from first up to end, in m's own memory, for products.
func (m *Matrix) Slice(first, end int) Matrix {
	return Matrix{m.Columns, m.Start[first : end+1], m.Index, m.Value}
}

// CheckPicks refuses numbers that are not those of rows.
func (m *Matrix) CheckPicks(picks []float64) error {
	for _, pick := range picks {
		if !(pick >= 0 && pick < float64(m.Rows())) || float64(int(pick)) != pick {
			return fmt.Errorf("the Data of a sparse tensor holds %v, but must number rows of its matrix, from 0 to %d", pick, m.Rows()-1)
		}
	}
	return nil
}

// AppendPicked puts some of another matrix's rows below m's.
func (m *Matrix) AppendPicked(other *Matrix, picks []float64) {
	for _, pick := range picks {
		index, value := other.Row(int(pick))
		m.Index, m.Value = append(m.Index, index...), append(m.Value, value...)
		m.EndRow()
	}
}

// AddTransposedBlockProduct adds mᵀ·x to out, where both are row-major matrices of that width.
func (m *Matrix) AddTransposedBlockProduct(out, x []float64, width int) {
	if width == 1 {
		m.AddTransposedProduct(out, x)
		return
	}
	for i := range m.Rows() {
		index, value := m.Row(i)
		factors := x[i*width:][:width]
		for e, j := range index {
			row, v := out[int(j)*width:][:width], value[e]
			for k, factor := range factors {
				row[k] += v * factor
			}
		}
	}
}

// CheckTriplets refuses what [FromTriplets] cannot take.
func CheckTriplets(shape, rows, columns []int, values []float64) error {
	if len(shape) != 2 || min(shape[0], shape[1]) < 1 || max(shape[0], shape[1]) > math.MaxInt32 {
		return fmt.Errorf("the shape is %v, and must be two sizes from 1 to %d", shape, math.MaxInt32)
	}
	if len(rows) != len(values) || len(columns) != len(values) {
		return fmt.Errorf("%d rows, %d columns and %d values, but each entry needs one of each", len(rows), len(columns), len(values))
	}
	for k, v := range values {
		if i, j := rows[k], columns[k]; i < 0 || i >= shape[0] || j < 0 || j >= shape[1] {
			return fmt.Errorf("entry %d is at (%d,%d), outside the shape (%d,%d): count from 0", k, i, j, shape[0], shape[1])
		}
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return fmt.Errorf("entry %d is %v, and must be finite", k, v)
		}
	}
	return nil
}
