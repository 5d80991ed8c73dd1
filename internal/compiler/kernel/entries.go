package kernel

import (
	"github.com/csbo/csbo/internal/compiler/prim"
	"github.com/csbo/csbo/internal/sparse"
)

type entryKernel = func(row, table *float64, stride int, before, ahead *int32, scales *float64, count int)

// SparseRow returns a kernel for one goroutine, or nil for plain Go. The matrix's indices must be within its columns.
func (isa *ISA) SparseRow(transposed bool) prim.RowKernel {
	// A row of the table is asked for this many entries before its turn, which hides the wait for memory.
	const ahead = 16
	if isa.width == 0 {
		return nil
	}
	vectors, numbers := isa.sumVectors, isa.sumNumbers
	if transposed {
		vectors, numbers = isa.spreadVectors, isa.spreadNumbers
	}
	var padded []int32
	var four [4]float64
	return func(m *sparse.Matrix, i int, out, x []float64, width int) {
		first, end, row, table := m.Start[i], m.Start[i+1], out, x
		if first == end {
			return
		}
		if transposed {
			row, table = x, out
		}
		// The kernel reads one index before the row's and some after, which are the next row's.
		index := m.Index[max(first-1, 0):]
		if first == 0 || end+ahead > len(m.Index) {
			padded = append(append(append(padded[:0], 0), m.Index[first:end]...), make([]int32, ahead)...)
			index = padded
		}
		_, _ = table[m.Columns*width-1], row[width-1] // Assembly cannot check bounds.
		if turns := (end - first) / 4; width == 1 && turns > 0 {
			if four = [4]float64{row[0]}; transposed {
				isa.spreadColumn(&four[0], &table[0], &index[0], &m.Value[first], turns)
			} else {
				isa.sumColumn(&four[0], &table[0], &index[0], &m.Value[first], turns)
				row[0] = (four[0] + four[1]) + (four[2] + four[3])
			}
			first, index = first+4*turns, index[4*turns:]
		}
		for done := 0; first < end && done < width; {
			kernels, each := vectors, isa.width
			if width-done < each {
				kernels, each = numbers, 1
			}
			parts := min((width-done)/each, len(kernels))
			kernels[parts-1](&row[done], &table[done], width*word, &index[0], &index[ahead], &m.Value[first], end-first)
			done += parts * each
		}
	}
}
