package prim

import (
	"fmt"
	"reflect"
	"strconv"
	"strings"
)

// Op is an operation with its attributes. Those that its row does not declare are zero.
type Op struct {
	Kind Kind
	Axis int
	// Start and Step place the elements of a Slice or an Unslice.
	Start, Step int
	// Length is the result's size along Axis for Slice, Unslice and Scatter,
	// and the number of classes for OneHot.
	Length int
	// Dims is the shape for Reshape and Broadcast, the shape of ConvImages' result,
	// and the order of axes for Transpose.
	Dims []int
	// TransA and TransB swap the last two axes of MatMul's operands, and TransA those of Solve's or a sparse matrix.
	TransA, TransB bool
	// Reverse runs a Cumsum from the end.
	Reverse bool
	// Window slides over the images of a convolution or a pooling.
	Window *Window
	// Function and the Order of its derivative define a Custom or a Whole op.
	Function *Function
	Order    int
	// Sparse is the matrix of a SparseProduct, of SparseRows or of a RowsProduct.
	Sparse *Sparse
}

// attributes is a set of Op's fields: bit i stands for field i.
type attributes uint

var (
	hasAxis     = attribute("Axis")
	hasLength   = attribute("Length")
	hasRange    = hasAxis | attribute("Start") | attribute("Step") | hasLength
	hasDims     = attribute("Dims")
	hasTransA   = attribute("TransA")
	hasTransB   = attribute("TransB")
	hasReverse  = attribute("Reverse")
	hasWindow   = attribute("Window")
	hasSparse   = attribute("Sparse")
	hasFunction = attribute("Function") | attribute("Order")
)

func attribute(name string) attributes {
	field, _ := reflect.TypeFor[Op]().FieldByName(name)
	return 1 << field.Index[0]
}

var fieldNames = func() (names []string) {
	for field := range reflect.TypeFor[Op]().Fields() {
		names = append(names, strings.ToLower(field.Name))
	}
	return names
}()

func (op *Op) checkAttributes() error {
	fields, declared := reflect.ValueOf(op).Elem(), table[op.Kind].attributes
	for i := 1; i < len(fieldNames); i++ {
		if declared>>i&1 == 0 && !fields.Field(i).IsZero() {
			return fmt.Errorf("it has no attribute %s", fieldNames[i])
		}
	}
	return nil
}

// String is the op's identity: equal strings mean equal ops.
func (op Op) String() string { return string(op.Append(nil)) }

// Append appends [Op.String]. It finds the attributes by reflection, so none can be left out.
func (op *Op) Append(text []byte) []byte {
	text = append(text, op.Kind.String()...)
	fields, declared, separator := reflect.ValueOf(op).Elem(), table[op.Kind].attributes, "["
	for i := 1; i < len(fieldNames); i++ {
		if field := fields.Field(i); declared>>i&1 != 0 || !field.IsZero() {
			text = append(append(append(text, separator...), fieldNames[i]...), ' ')
			text, separator = appendValue(text, field), ", "
		}
	}
	if separator != "[" {
		text = append(text, ']')
	}
	return text
}

func appendValue(text []byte, v reflect.Value) []byte {
	switch v.Kind() {
	case reflect.Int:
		return strconv.AppendInt(text, v.Int(), 10)
	case reflect.Bool:
		return strconv.AppendBool(text, v.Bool())
	case reflect.Slice:
		text = append(text, '(')
		for i := range v.Len() {
			if i > 0 {
				text = append(text, ',')
			}
			text = appendValue(text, v.Index(i))
		}
		return append(text, ')')
	}
	return fmt.Append(text, v.Interface())
}
