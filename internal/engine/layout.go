package engine

import (
	"fmt"
	"slices"
	"strings"

	"gorgonia.org/tensor"

	"github.com/csbo/csbo/internal/compiler/exec"
	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/kernel"
	"github.com/csbo/csbo/internal/compiler/prim"
	"github.com/csbo/csbo/model"
)

// Layout places the tensors of one of x, y, η and ξ in a flat vector. Large
// tensors start on a cache line, and the gaps before them hold zeros.
type Layout struct {
	Role   string
	Fields []model.Field
	Size   int

	offsets []int
}

// NewLayout checks the fields' names and shapes.
func NewLayout(role string, fields []model.Field) (Layout, error) {
	const line = 8
	l := Layout{Role: role}
	for _, field := range fields {
		shape := prim.Shape(field.Shape)
		if field.Name == "" {
			return l, fmt.Errorf("%s has a tensor with no name", role)
		}
		if l.index(field.Name) >= 0 {
			return l, fmt.Errorf("%s has two tensors named %q", role, field.Name)
		}
		if err := shape.Check(); err != nil {
			return l, fmt.Errorf("%s %q: %w", role, field.Name, err)
		}
		if shape.Size() >= 4*line {
			l.Size += -l.Size & (line - 1)
		}
		l.Fields = append(l.Fields, model.Field{Name: field.Name, Shape: slices.Clone(field.Shape)})
		l.offsets, l.Size = append(l.offsets, l.Size), l.Size+shape.Size()
	}
	return l, nil
}

// Fields lists the names and shapes of values.
func Fields(values model.Values) []model.Field {
	fields := make([]model.Field, len(values))
	for i, t := range values {
		fields[i] = model.Field{Name: t.Name, Shape: t.Shape}
	}
	return fields
}

func (l Layout) index(name string) int {
	return slices.IndexFunc(l.Fields, func(f model.Field) bool { return f.Name == name })
}

func (l Layout) shape(i int) prim.Shape { return prim.Shape(l.Fields[i].Shape) }

// Names lists the tensors, for errors.
func (l Layout) Names() string {
	if len(l.Fields) == 0 {
		return "none"
	}
	names := make([]string, len(l.Fields))
	for i, field := range l.Fields {
		names[i] = field.Name
	}
	return strings.Join(names, ", ")
}

// New returns a vector of zeros.
func (l Layout) New() []float64 { return kernel.Alloc(l.Size) }

// View names the parts of a vector without copying it.
func (l Layout) View(flat []float64) model.Values {
	values := make(model.Values, len(l.Fields))
	for i, field := range l.Fields {
		end := l.offsets[i] + l.shape(i).Size()
		values[i] = model.Tensor{Name: field.Name, Shape: append(tensor.Shape{}, field.Shape...), Data: flat[l.offsets[i]:end:end]}
	}
	return values
}

// Pack checks values against the layout and copies them into a vector.
func (l Layout) Pack(flat []float64, values model.Values) error {
	for j, t := range values {
		i := l.index(t.Name)
		switch {
		case i < 0:
			return fmt.Errorf("%s has no tensor %q: it has %s", l.Role, t.Name, l.Names())
		case slices.ContainsFunc(values[:j], func(other model.Tensor) bool { return other.Name == t.Name }):
			return fmt.Errorf("%s %q is given twice", l.Role, t.Name)
		case !l.shape(i).Equal(prim.Shape(t.Shape)) || len(t.Data) != l.shape(i).Size():
			return fmt.Errorf("%s %q: shape mismatch: got %v with %d numbers, want %v",
				l.Role, t.Name, prim.Shape(t.Shape), len(t.Data), l.shape(i))
		}
		if bad := kernel.Best().FirstNonFinite(t.Data); bad >= 0 {
			return fmt.Errorf("%s %q has %v at element %d", l.Role, t.Name, t.Data[bad], bad)
		}
		copy(flat[l.offsets[i]:], t.Data)
	}
	for _, field := range l.Fields {
		if len(values) < len(l.Fields) && values.Get(field.Name) == nil {
			return fmt.Errorf("%s %q is missing: %[1]s has %[3]s", l.Role, field.Name, l.Names())
		}
	}
	return nil
}

// slot names tensor i of a copy of the layout, such as the chain z1 of y.
func (l Layout) slot(owner string, i int) string { return owner + "." + l.Fields[i].Name }

// inputs makes one IR input for each tensor of a copy.
func (l Layout) inputs(owner string, stage ir.Stage, perContext bool) []*ir.Node {
	nodes := make([]*ir.Node, len(l.Fields))
	for i := range nodes {
		nodes[i] = ir.NewInput(l.slot(owner, i), l.shape(i), stage, perContext)
	}
	return nodes
}

// outputs stores one node for each tensor of a copy.
func (l Layout) outputs(owner string, nodes []*ir.Node) []ir.Output {
	outputs := make([]ir.Output, len(nodes))
	for i, n := range nodes {
		outputs[i] = ir.Output{Slot: l.slot(owner, i), Node: n}
	}
	return outputs
}

// memory maps slots to their buffers.
type memory map[string]exec.Buffer

// bind points the slots of a copy at a flat vector, or at one for each lane.
func (m memory) bind(l Layout, owner string, flat []float64, stride int) {
	for i, offset := range l.offsets {
		m[l.slot(owner, i)] = exec.Buffer{Data: flat[offset:], Stride: stride}
	}
}

// allocate gives each tensor of a copy memory of its own, in which lanes are adjacent.
func (m memory) allocate(l Layout, owner string, lanes int) []exec.Buffer {
	buffers := make([]exec.Buffer, len(l.Fields))
	for i := range buffers {
		size := l.shape(i).Size()
		buffers[i] = exec.Buffer{Data: kernel.Alloc(lanes * size), Stride: size}
		m[l.slot(owner, i)] = buffers[i]
	}
	return buffers
}

// scalar allocates one number that all lanes share.
func (m memory) scalar(slot string) *float64 {
	m[slot] = exec.Buffer{Data: kernel.Alloc(1)}
	return &m[slot].Data[0]
}

// lane names one lane of allocated tensors.
func (l Layout) lane(buffers []exec.Buffer, lane int) model.Values {
	values := l.View(make([]float64, l.Size))
	for i, buffer := range buffers {
		values[i].Data = slices.Clip(buffer.Lane(lane, buffer.Stride))
	}
	return values
}
