package gop

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/chewxy/hm"
	"gonum.org/v1/gonum/stat/combin"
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
	if _, ok := value.(sparseValue); ok {
		return nil, errSparseValue
	}
	if t, ok := value.(tensor.Tensor); ok && !IsRowMajor(t) {
		var err error
		if value, err = rowMajor(t); err != nil {
			return nil, err
		}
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

// IsRowMajor reports whether a value's memory holds just its elements, in row-major order.
func IsRowMajor(value gorgonia.Value) bool {
	t, ok := value.(tensor.Tensor)
	return !ok || t.Size() == 1 && t.DataSize() <= 1 || !t.RequiresIterator() && t.DataOrder().IsRowMajor()
}

// rowMajor copies the elements that At gives. Materialize would keep a column-major order.
func rowMajor(t tensor.Tensor) (*tensor.Dense, error) {
	shape := t.Shape()
	dense, at := tensor.New(tensor.Of(t.Dtype()), tensor.WithShape(shape.TotalSize())), make([]int, len(shape))
	for i := range shape.TotalSize() {
		element, err := t.At(combin.SubFor(at, i, shape)...)
		if err != nil {
			return nil, err
		}
		dense.Set(i, element)
	}
	return dense, nil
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
	prim.Reserve(2, "a constant", t.Shape)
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

// Literal is a constant as an operand of an [Op]. gorgonia would merge the
// constant itself with any other of the same name.
type Literal struct {
	Op
	Constant *gorgonia.Node
}

// Do implements gorgonia.Op.
func (l *Literal) Do(...gorgonia.Value) (gorgonia.Value, error) {
	data, err := Floats(l.Constant.Value(), l.shape)
	if err != nil {
		return nil, err
	}
	return Value(prim.Tensor{Shape: l.shape, Data: data}), nil
}

// Type implements gorgonia.Op.
func (l *Literal) Type() hm.Type { return typeOf(l.shape, tensor.Float64) }

func (l *Literal) String() string { return l.Constant.Name() }
