package draw

import (
	"slices"
	"sync/atomic"

	"github.com/csbo/csbo/internal/compiler/kernel"
	"github.com/csbo/csbo/internal/protect"
	"github.com/csbo/csbo/model"
)

// Block holds the samples of many steps, which are cheaper to draw together. Each
// drawer's stream gives what it would have given step by step.
type Block struct {
	frame   Frame
	drawers []*Drawer
	// frames holds the samples of each step, if they are staged. If not, picks holds each lane's rows of its table.
	staged bool
	frames []float64
	picks  [][]int
	lent   model.Values
}

// NewBlock takes a dense frame. It allocates its memory as it is needed.
func NewBlock(frame Frame) *Block { return &Block{frame: frame} }

// AllTabular reports whether every drawer's context is rows of a table.
func AllTabular(drawers []*Drawer) bool {
	return !slices.ContainsFunc(drawers, func(d *Drawer) bool { return d.table.parts == nil })
}

// Steps is how many the block should hold for these drawers, to stay in the cache.
func (b *Block) Steps(drawers []*Drawer) int {
	const numbers, most = 8 << 10, 256
	each := b.frame.Size
	if !b.frame.Narrow && AllTabular(drawers) {
		each = len(drawers) * drawers[0].table.picks
	}
	return min(max(numbers/(each+1), 1), most)
}

// Draw draws that many samples with each drawer. It stops early, with no error, if halt is raised.
func (b *Block) Draw(drawers []*Drawer, steps int, halt *atomic.Bool) error {
	b.drawers, b.staged = drawers, b.frame.Narrow || !AllTabular(drawers)
	if b.staged {
		b.frames = resized(b.frames, steps*b.frame.Size)
		clear(b.frames) // It takes the cache lines back from the core that read them, faster than scattered writes do.
	}
	for len(b.picks) < len(drawers) {
		b.picks = append(b.picks, nil)
	}
	checked := true
	for lane, d := range drawers {
		if d.table.parts == nil {
			switch replaced, err := b.sample(d, lane, steps, halt); {
			case err != nil:
				return d.eta.failed(err)
			case replaced != nil:
				return d.eta.replaced(replaced.Name)
			}
			checked = checked && d.trusted
			continue
		}
		b.picks[lane] = resized(b.picks[lane], steps*d.table.picks)
		if d.table.pick(&d.Stream, b.picks[lane]); b.staged {
			b.stage(&d.table, lane, steps)
		}
	}
	if checked || kernel.Best().FirstNonFinite(b.frames) < 0 {
		return nil
	}
	return b.explain(steps)
}

func resized[T any](s []T, size int) []T { return slices.Grow(s[:0], size)[:size] }

// sample lends the sampler one frame after another. It stops at a tensor whose Data the sampler replaces.
func (b *Block) sample(d *Drawer, lane, steps int, halt *atomic.Bool) (replaced *model.Tensor, err error) {
	defer protect.Recover(&err)
	b.lent = append(b.lent[:0], d.eta.own...)
	lent, places := b.lent, b.frame.Places[:len(b.lent)]
	for step := 0; step < steps && !halt.Load(); step++ {
		frame := b.frames[step*b.frame.Size:]
		for i := range lent {
			lent[i].Data = places[i].lane(frame, lane)
		}
		if err := d.sampler.DrawSample(d.Rand, lent); err != nil {
			return nil, err
		}
		for i := range lent {
			if data, p := lent[i].Data, &places[i]; len(data) != p.Stride || &data[0] != &frame[p.Offset+lane*p.Stride] {
				return &d.eta.own[i], nil
			}
		}
	}
	return nil, nil
}

// explain finds the first sample that is not finite.
func (b *Block) explain(steps int) error {
	for step := range steps {
		for lane, d := range b.drawers {
			for i, t := range d.eta.own {
				if err := d.eta.checkFinite(t.Name, b.frame.Places[i].lane(b.frames[step*b.frame.Size:], lane)); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// stage copies a lane's rows for all the steps, a column at a time.
func (b *Block) stage(t *table, lane, steps int) {
	picks, i := b.picks[lane], 0
	for _, part := range t.parts {
		for _, c := range part.Columns {
			first := b.frames[b.frame.Places[i].Offset+lane*b.frame.Places[i].Stride:]
			for row := range part.Batch {
				c.copyRows(first[row*c.Width:], b.frame.Size, picks[row:], t.picks, steps, t.picks)
			}
			i++
		}
		picks = picks[part.Batch:]
	}
}

// Load puts a step's samples in the memory of a frame, which may differ from the block's in its uses.
func (b *Block) Load(f *Frame, memory []float64, step int) {
	switch {
	case f.Narrow:
		copy(memory, b.frames[step*len(memory):])
	case b.staged:
		b.loadStaged(f, memory, b.frames[step*b.frame.Size:])
	default:
		b.LoadShare(f, memory, step, 0, 1)
	}
}

// Staged reports whether the block holds the samples themselves, and not the numbers of their rows.
func (b *Block) Staged() bool { return b.staged }

func (b *Block) loadStaged(f *Frame, memory, staged []float64) {
	for i, to := range f.Places {
		from := &b.frame.Places[i]
		out, rows := memory[to.Offset:], staged[from.Offset:][:len(b.drawers)*from.Stride]
		switch to.Use {
		case Dense:
			copy(out, rows)
		case Padded:
			for row := range len(rows) / from.RowStride {
				copy(out[row*to.RowStride:], rows[row*from.RowStride:][:from.RowStride])
			}
		}
	}
}

// LoadShare is [Block.Load] for one of several equal shares of the rows, if the block is not staged.
func (b *Block) LoadShare(f *Frame, memory []float64, step, share, shares int) {
	for lane, d := range b.drawers {
		// If the next step's rows fit in the cache beside this one's, they are the ones to fetch.
		const cached = 8 << 10
		picks, places, ahead := b.picks[lane][step*d.table.picks:], f.Places, 1
		if f.Size <= cached {
			ahead = d.table.picks
		}
		for _, part := range d.table.parts {
			for i, c := range part.Columns {
				first, end := 0, part.Batch
				if shares > 1 { // The columns take turns with the odd row.
					first, end = (end*share+i%shares)/shares, (end*(share+1)+i%shares)/shares
				}
				if to := &places[i]; to.Use != Unused && first < end {
					c.copyRows(to.lane(memory, lane)[first*to.RowStride:], to.RowStride, picks[first:], 1, end-first, ahead)
				}
			}
			picks, places = picks[part.Batch:], places[len(part.Columns):]
		}
	}
}
