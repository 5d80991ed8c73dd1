package gop

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/csbo/csbo/internal/compiler/prim"
)

// Value wraps t's numbers as a gorgonia value.
func Value(t prim.Tensor) gorgonia.Value {
	if len(t.Shape) == 0 {
		return gorgonia.NewF64(t.Data[0])
	}
	return tensor.New(tensor.WithShape(t.Shape...), tensor.WithBacking(t.Data))
}

// Floats reads a value that should fill the shape. The result may share its memory.
func Floats(value gorgonia.Value, shape prim.Shape) ([]float64, error) {
	if value == nil {
		return nil, fmt.Errorf("a tensor of shape %v has no value", shape)
	}
	if view, ok := value.(tensor.View); ok && view.IsMaterializable() {
		value = view.Materialize()
	}
	var data []float64
	switch v := value.Data().(type) {
	case []float64:
		data = v
	case float64:
		data = []float64{v}
	case []int:
		for _, element := range v {
			data = append(data, float64(element))
		}
	case int:
		data = []float64{float64(v)}
	case []bool:
		data = fromBools(v...)
	case bool:
		data = fromBools(v)
	default:
		return nil, fmt.Errorf("a tensor has elements of type %v: use float64", value.Dtype())
	}
	if len(data) != shape.Size() {
		return nil, fmt.Errorf("shape mismatch: %d numbers where shape %v was declared", len(data), shape)
	}
	return data, nil
}

func fromBools(bools ...bool) []float64 {
	data := make([]float64, len(bools))
	for i, b := range bools {
		if b {
			data[i] = 1
		}
	}
	return data
}

// digested is a tensor that prints as a digest of its contents. gorgonia tells
// constants apart by their printed form, which leaves out a tensor's middle.
type digested struct {
	*tensor.Dense
	digest string
}

func (d digested) Format(state fmt.State, _ rune) { _, _ = fmt.Fprint(state, d.digest) }

// Constant returns a node for a copy of t that gorgonia merges only with its equals.
func Constant(t prim.Tensor) *gorgonia.Node {
	if len(t.Shape) == 0 {
		return gorgonia.NewConstant(t.Data[0])
	}
	bytes, _ := binary.Append(nil, binary.LittleEndian, t.Data) // floats always encode
	t.Data = slices.Clone(t.Data)
	return gorgonia.NewConstant(digested{
		Dense:  Value(t).(*tensor.Dense),
		digest: fmt.Sprintf("constant%v %x", t.Shape, sha256.Sum256(bytes)),
	})
}

// IsOwnConstant reports whether the value came from [Constant].
func IsOwnConstant(value gorgonia.Value) bool {
	_, ok := value.(digested)
	return ok
}
