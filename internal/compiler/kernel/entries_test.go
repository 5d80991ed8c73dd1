package kernel

import (
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/sparse"
)

func TestSparseRowsMultiplyAsPlainGoDoes(t *testing.T) {
	eachISA(t, func(t *testing.T, isa *ISA, rng *rand.Rand) {
		normal := func(n int) []float64 {
			v := make([]float64, n)
			for i := range v {
				v[i] = rng.NormFloat64()
			}
			return v
		}
		for width := 1; width < 70 && isa.SparseRow(false) != nil; width++ {
			const rows, columns = 12, 40
			dense := normal(rows * columns)
			for i := range dense {
				if rng.IntN(rows-1) < i/columns*7%rows { // from full rows to an empty one
					dense[i] = 0
				}
			}
			m := sparse.FromDense(columns, dense)
			for i := range rows {
				row, table, one := normal(width), normal(columns*width), m.Slice(i, i+1)
				// The element after each result must stay as it is.
				gotRow, gotTable := append(slices.Clone(row), 7), append(slices.Clone(table), 7)
				wantRow, wantTable := slices.Clone(gotRow), slices.Clone(gotTable)
				isa.SparseRow(false)(m, i, gotRow, table, width)
				isa.SparseRow(true)(m, i, gotTable, row, width)
				one.AddBlockProduct(wantRow, table, width)
				one.AddTransposedBlockProduct(wantTable, row, width)
				if !floats.EqualApprox(gotRow, wantRow, 1e-12) || !floats.EqualApprox(gotTable, wantTable, 1e-12) {
					t.Fatalf("row %d of width %d gives %v, want %v, or its transpose differs", i, width, gotRow, wantRow)
				}
			}
		}
	})
}
