package program

import (
	"slices"

	"github.com/csbo/csbo/internal/compiler/exec"
	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/kernel"
	"github.com/csbo/csbo/internal/draw"
	"github.com/csbo/csbo/internal/layout"
	"github.com/csbo/csbo/model"
)

// slot names tensor i of a variable, such as "z.weights".
func slot(l layout.Layout, variable string, i int) string { return variable + "." + l.Fields[i].Name }

// inputs makes one IR input for each tensor of a variable.
func inputs(l layout.Layout, variable string, stage ir.Stage, perLane bool) []*ir.Node {
	nodes := make([]*ir.Node, len(l.Fields))
	for i := range nodes {
		nodes[i] = ir.NewInput(slot(l, variable, i), l.Shape(i), stage, perLane)
	}
	return nodes
}

// slotMemory maps slots to their buffers.
type slotMemory map[string]exec.Buffer

// bind points a variable's slots at a flat vector, or at one for each lane.
func (m slotMemory) bind(l layout.Layout, variable string, flat []float64, stride int) {
	for i := range l.Fields {
		m[slot(l, variable, i)] = exec.Buffer{Data: flat[l.Offset(i):], Stride: stride}
	}
}

// allocate gives each tensor of a variable memory of its own, in which lanes are adjacent.
func (m slotMemory) allocate(l layout.Layout, variable string, lanes int) []exec.Buffer {
	buffers := make([]exec.Buffer, len(l.Fields))
	for i := range buffers {
		size := l.Shape(i).Size()
		buffers[i] = exec.Buffer{Data: kernel.Alloc(lanes * size), Stride: size}
		m[slot(l, variable, i)] = buffers[i]
	}
	return buffers
}

// allocateFrame gives η the memory of one frame.
func (m slotMemory) allocateFrame(eta layout.Layout, frame draw.Frame) []float64 {
	data := kernel.Alloc(frame.Size)
	for i, p := range frame.Places {
		buffer := exec.Buffer{Data: data[p.Offset:], Stride: p.Stride}
		if p.Use == draw.Padded {
			buffer.RowStride = p.RowStride
		}
		m[slot(eta, "eta", i)] = buffer
	}
	return data
}

// view names one lane of a variable.
func (m slotMemory) view(l layout.Layout, variable string, lane int) model.Values {
	values := make(model.Values, len(l.Fields))
	for i := range l.Fields {
		data := m[slot(l, variable, i)].Lane(lane, l.Shape(i).Size())
		values[i] = l.Tensor(i, slices.Clip(data))
	}
	return values
}
