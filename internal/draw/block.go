package draw

import (
	"slices"
	"sync/atomic"

	"github.com/csbo/csbo/internal/compiler/kernel"
	"github.com/csbo/csbo/internal/layout"
	"github.com/csbo/csbo/internal/protect"
	"github.com/csbo/csbo/model"
)

// Frame lays out one sample of each of several lanes in one vector, with the lanes of a tensor adjacent.
type Frame struct {
	// Offsets and Sizes are those of each tensor's first lane, and Size is the vector's.
	Offsets, Sizes []int
	Size           int
	// Narrow says that copying a sample costs less than drawing it by itself would.
	Narrow bool
}

// NewFrame starts each tensor on a cache line, unless it is shorter than one.
func NewFrame(eta layout.Layout, lanes int) Frame {
	const line, narrow = 8, 64
	f, numbers := Frame{}, 0
	for i := range eta.Fields {
		size := eta.Shape(i).Size()
		if size*lanes >= line {
			f.Size = (f.Size + line - 1) &^ (line - 1)
		}
		f.Offsets, f.Sizes = append(f.Offsets, f.Size), append(f.Sizes, size)
		f.Size, numbers = f.Size+size*lanes, numbers+size
	}
	f.Narrow = numbers <= narrow
	return f
}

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

// NewBlock allocates its memory as it is needed.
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

func (b *Block) tensor(step, lane, i int) []float64 {
	size := b.frame.Sizes[i]
	return b.frames[step*b.frame.Size+b.frame.Offsets[i]+lane*size:][:size:size]
}

// sample lends the sampler one frame after another. It stops at a tensor whose Data the sampler replaces.
func (b *Block) sample(d *Drawer, lane, steps int, halt *atomic.Bool) (replaced *model.Tensor, err error) {
	defer protect.Recover(&err)
	b.lent = append(b.lent[:0], d.eta.own...)
	for step := 0; step < steps && !halt.Load(); step++ {
		for i := range b.lent {
			b.lent[i].Data = b.tensor(step, lane, i)
		}
		if err := d.sampler.DrawSample(d.Rand, b.lent); err != nil {
			return nil, err
		}
		for i := range b.lent {
			if data, lent := b.tensor(step, lane, i), b.lent[i].Data; len(lent) != len(data) || &lent[0] != &data[0] {
				return &d.eta.own[i], nil
			}
		}
	}
	return nil, nil
}

// explain finds the first sample that is not finite. It leaves none behind, where a later block may not overwrite it.
func (b *Block) explain(steps int) error {
	defer clear(b.frames)
	for step := range steps {
		for lane, d := range b.drawers {
			for i, t := range d.eta.own {
				if err := d.eta.checkFinite(t.Name, b.tensor(step, lane, i)); err != nil {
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
			first := b.frames[b.frame.Offsets[i]+lane*b.frame.Sizes[i]:]
			for row := range part.Batch {
				c.copyRows(first[row*c.Width:], b.frame.Size, picks[row:], t.picks, steps, t.picks)
			}
			i++
		}
		picks = picks[part.Batch:]
	}
}

// Load puts a step's samples in a frame. It may leave out the tensors that are not wanted, if that is not nil.
func (b *Block) Load(frame []float64, step int, wanted []bool) {
	if b.staged {
		copy(frame, b.frames[step*len(frame):])
		return
	}
	for lane, d := range b.drawers {
		// If the next step's rows fit in the cache beside this one's, they are the ones to fetch.
		const cached = 8 << 10
		picks, i, ahead := b.picks[lane][step*d.table.picks:], 0, 1
		if len(frame) <= cached {
			ahead = d.table.picks
		}
		for _, part := range d.table.parts {
			for _, c := range part.Columns {
				if wanted == nil || wanted[i] {
					c.copyRows(frame[b.frame.Offsets[i]+lane*b.frame.Sizes[i]:], c.Width, picks, 1, part.Batch, ahead)
				}
				i++
			}
			picks = picks[part.Batch:]
		}
	}
}
