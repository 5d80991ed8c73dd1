package draw

import "github.com/csbo/csbo/internal/layout"

// Frame lays out one sample of each of several lanes in one vector, with the lanes of a tensor adjacent.
type Frame struct {
	Places []Place
	Size   int
	// Narrow says that copying a sample costs less than drawing it by itself would.
	Narrow bool
}

// Place is where a tensor's first lane starts in a frame, and how far apart its lanes and the slices along its first axis are.
type Place struct {
	Offset, Stride, RowStride int
	Use
}

// Use is how a tensor is read.
type Use uint8

// The uses.
const (
	Dense Use = iota
	// Padded rows are a cache line further apart than they are long.
	Padded
	Unused
)

// NewFrame starts each tensor on a cache line, unless it is shorter than one. With nil uses, all are dense.
func NewFrame(eta layout.Layout, lanes int, uses []Use) Frame {
	const line, narrow = 8, 64
	f, numbers := Frame{Places: make([]Place, len(eta.Fields))}, 0
	for i := range f.Places {
		shape, p := eta.Shape(i).Padded(max(len(eta.Shape(i)), 1)), &f.Places[i]
		if p.RowStride = shape[1:].Size(); uses != nil {
			p.Use = uses[i]
		}
		if p.Use == Padded {
			p.RowStride += line
		}
		if p.Stride = shape[0] * p.RowStride; p.Stride*lanes >= line {
			f.Size = (f.Size + line - 1) &^ (line - 1)
		}
		p.Offset, f.Size, numbers = f.Size, f.Size+p.Stride*lanes, numbers+p.Stride
	}
	f.Narrow = numbers <= narrow
	return f
}

// lane is one lane's tensor in a frame's memory.
func (p *Place) lane(frame []float64, lane int) []float64 {
	start := p.Offset + lane*p.Stride
	return frame[start : start+p.Stride : start+p.Stride]
}
