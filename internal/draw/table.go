package draw

import (
	"github.com/csbo/csbo/internal/compiler/kernel"
	"github.com/csbo/csbo/internal/layout"
)

// Part is some tensors of η that hold the same Batch rows of their columns.
type Part struct {
	Columns []Column
	Batch   int
}

// Column is a tensor seen as rows of one width.
type Column struct {
	Data  []float64
	Width int
}

// Row returns row i.
func (c Column) Row(i int) []float64 { return c.Data[i*c.Width : (i+1)*c.Width : (i+1)*c.Width] }

// tabular is a sampler of the library's own. For each part in turn, it picks a
// batch from that part's rows with IntN, and copies them from finite columns.
type tabular interface {
	Rows() (parts []Part, rows [][]int)
}

// table is such a sampler, as a [Block] draws from it.
type table struct {
	parts []Part
	rows  [][]int
	// picks counts the rows of one sample.
	picks int
}

// tableOf has no parts unless the sampler is tabular and fills the layout.
func tableOf(sampler any, eta layout.Layout) (t table) {
	source, ok := sampler.(tabular)
	if !ok {
		return table{}
	}
	t.parts, t.rows = source.Rows()
	i := 0
	for _, part := range t.parts {
		for _, c := range part.Columns {
			if i == len(eta.Fields) || part.Batch*c.Width != eta.Shape(i).Size() || len(eta.Shape(i)) == 0 || eta.Shape(i)[0] != part.Batch {
				return table{}
			}
			i++
		}
		t.picks += part.Batch
	}
	if i < len(eta.Fields) {
		return table{}
	}
	return t
}

// pick fills picks with the rows of one sample after another.
func (t *table) pick(s *Stream, picks []int) {
	state := s.state
	for at := 0; at < len(picks); {
		for p, rows := range t.rows {
			// Rows that ascend from 0 to their count are their own numbers, which spares a load from memory.
			own := rows[len(rows)-1] < len(rows)
			for end := at + t.parts[p].Batch; at < end; {
				state = state.next()
				if i, accepted := below(uint64(len(rows)), state.output()); accepted {
					if !own {
						i = rows[i]
					}
					picks[at] = i
					at++
				}
			}
		}
	}
	s.state = state
}

// copyRows copies count rows: row picks[i·pickStride] to out[i·outStride:]. Meanwhile it starts to
// fetch wide rows that are picked further ahead. Narrow ones are all fetched together.
func (c Column) copyRows(out []float64, outStride int, picks []int, pickStride, count, ahead int) {
	const wide = 64
	switch width := c.Width; {
	case width == 1:
		for i := range count {
			out[i*outStride] = c.Data[picks[i*pickStride]]
		}
	case width < wide:
		kernel.Best().PickRows(out, outStride, kernel.Rows{Data: c.Data, Stride: width, Width: width}, kernel.Picks{Rows: picks, Stride: pickStride, Count: count})
	default:
		last := len(c.Data)/width - 1
		for i := range count {
			next := min(picks[min(i*pickStride+ahead, len(picks)-1)], last) // It may be another part's.
			kernel.Best().Copy(out[i*outStride:], c.Row(picks[i*pickStride]), c.Row(next))
		}
	}
}
