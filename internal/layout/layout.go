// Package layout places the named tensors of x, y, η and ξ in flat vectors.
package layout

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/csbo/csbo/internal/compiler/kernel"
	"github.com/csbo/csbo/internal/compiler/prim"
	"github.com/csbo/csbo/internal/memory"
	"github.com/csbo/csbo/model"
)

// Layout places the tensors of one of x, y, η and ξ in a flat vector. Large
// tensors start on a cache line, and the gaps before them hold zeros.
type Layout struct {
	Role   string
	Fields []model.Field
	Size   int

	offsets []int
	indices map[string]int
}

// New checks the fields' names and shapes.
func New(role string, fields []model.Field) (Layout, error) {
	const line = 8
	l := Layout{Role: role, indices: make(map[string]int, len(fields))}
	for _, field := range fields {
		if err := CheckSparse(field); err != nil {
			return l, fmt.Errorf("%s %w", role, err)
		}
		if field.Sparse != nil && role != "eta" && role != "xi" {
			return l, fmt.Errorf("%s %q is sparse, which only data in eta and xi can be", role, field.Name)
		}
		shape := held(field)
		if field.Name == "" {
			return l, fmt.Errorf("%s has a tensor with no name", role)
		}
		if l.Index(field.Name) >= 0 {
			return l, fmt.Errorf("%s has two tensors named %q", role, field.Name)
		}
		if err := shape.Check(); err != nil {
			return l, fmt.Errorf("%s %q: %w", role, field.Name, err)
		}
		if shape.Size() >= 4*line {
			l.Size += -l.Size & (line - 1)
		}
		l.indices[field.Name] = len(l.Fields)
		l.Fields = append(l.Fields, model.Field{Name: field.Name, Shape: slices.Clone(field.Shape), Sparse: field.Sparse})
		l.offsets, l.Size = append(l.offsets, l.Size), l.Size+shape.Size()
	}
	return l, memory.Check(memory.Number*float64(l.Size), l.Cause)
}

// Cause is the [memory.Cause] that blames the largest tensor.
func (l Layout) Cause() (what, remedy string) {
	largest := slices.MaxFunc(l.Fields, func(a, b model.Field) int { return held(a).Size() - held(b).Size() })
	if remedy = "give it a smaller shape"; l.Role == "eta" {
		remedy = "use a smaller Batch or fewer rows"
	}
	return fmt.Sprintf("%s %q of shape %v", l.Role, largest.Name, prim.Shape(largest.Shape)), remedy
}

// Signature holds the layouts of a function's arguments.
type Signature struct{ X, Y, Eta, Xi Layout }

// NewSignature checks the four sets of fields.
func NewSignature(x, y, eta, xi []model.Field) (Signature, error) {
	var s Signature
	var errs [4]error
	s.X, errs[0] = New("x", x)
	s.Y, errs[1] = New("y", y)
	s.Eta, errs[2] = New("eta", eta)
	s.Xi, errs[3] = New("xi", xi)
	return s, errors.Join(errs[:]...)
}

// Fields lists the names and shapes of values.
func Fields(values model.Values) []model.Field {
	fields := make([]model.Field, len(values))
	for i, t := range values {
		fields[i] = model.Field{Name: t.Name, Shape: t.Shape, Sparse: t.Sparse}
	}
	return fields
}

// Index is the position of the named tensor, or −1.
func (l Layout) Index(name string) int {
	if i, ok := l.indices[name]; ok {
		return i
	}
	return -1
}

// Shape is that of tensor i, or if it is sparse that of its rows' numbers.
func (l Layout) Shape(i int) prim.Shape { return held(l.Fields[i]) }

// Offset is where tensor i starts.
func (l Layout) Offset(i int) int { return l.offsets[i] }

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
	for i := range l.Fields {
		end := l.offsets[i] + l.Shape(i).Size()
		values[i] = l.Tensor(i, flat[l.offsets[i]:end:end])
	}
	return values
}

// Pack checks values against the layout and copies them into a vector.
func (l Layout) Pack(flat []float64, values model.Values) error {
	if err := l.Check(values); err != nil {
		return err
	}
	for _, t := range values {
		copy(flat[l.offsets[l.Index(t.Name)]:], t.Data)
	}
	return nil
}

// Check refuses values with other names or shapes than the layout's, or that are not finite.
func (l Layout) Check(values model.Values) error { return l.CheckTrusting(values, nil) }

// CheckTrusting is [Layout.Check], but takes the marked fields to be finite. trusted may be nil.
func (l Layout) CheckTrusting(values model.Values, trusted []bool) error {
	given := make([]bool, len(l.Fields))
	for _, t := range values {
		i := l.Index(t.Name)
		switch {
		case i < 0:
			return fmt.Errorf("%s has no tensor %q: it has %s", l.Role, t.Name, l.Names())
		case given[i]:
			return fmt.Errorf("%s %q is given twice", l.Role, t.Name)
		case t.Sparse != nil || l.Fields[i].Sparse != nil:
			if err := l.CheckMatrix(i, t); err != nil {
				return err
			}
		}
		if want := prim.Shape(l.Fields[i].Shape); !want.Equal(prim.Shape(t.Shape)) || len(t.Data) != l.Shape(i).Size() {
			return fmt.Errorf("%s %q: shape mismatch: got %v with %d numbers, want %v",
				l.Role, t.Name, prim.Shape(t.Shape), len(t.Data), want)
		}
		if given[i] = true; trusted != nil && trusted[i] {
			continue
		}
		if bad := kernel.Best().FirstNonFinite(t.Data); bad >= 0 {
			return fmt.Errorf("%s %q has %v at element %d", l.Role, t.Name, t.Data[bad], bad)
		}
	}
	if i := slices.Index(given, false); i >= 0 {
		return fmt.Errorf("%s %q is missing: %[1]s has %[3]s", l.Role, l.Fields[i].Name, l.Names())
	}
	return nil
}
