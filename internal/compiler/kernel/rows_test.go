package kernel

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestRowsArePickedAndAdded(t *testing.T) {
	eachISA(t, func(t *testing.T, isa *ISA, rng *rand.Rand) {
		for range 200 {
			count, length, width := size(rng), size(rng), size(rng)
			list, table, picks := padded(rng, count, width), padded(rng, length, width), Picks{Stride: 1 + rng.IntN(2), Count: count}
			for range count * picks.Stride {
				picks.Rows = append(picks.Rows, rng.IntN(length))
			}
			rows, before := Rows{table.Data, table.RowStride, width}, Dense(slices.Clone(table.Data), table.RowStride)
			check(t, func() { isa.AddRows(list.Data, list.RowStride, rows, picks) }, table, length, width, func(row, j int) float64 {
				sum := before.at(row, j)
				for i := range count {
					if picks.Rows[i*picks.Stride] == row {
						sum += list.at(i, j)
					}
				}
				return sum
			})
			check(t, func() { isa.PickRows(list.Data, list.RowStride, rows, picks) }, list, count, width, func(i, j int) float64 {
				return table.at(picks.Rows[i*picks.Stride], j)
			})
		}
	})
}
