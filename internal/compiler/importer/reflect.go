package importer

import (
	"cmp"
	"reflect"

	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/internal/compiler/gop"
	"github.com/csbo/csbo/internal/compiler/prim"
)

var gorgoniaPath = reflect.TypeFor[gorgonia.Node]().PkgPath()

// view shows the unexported parts of a gorgonia node.
type view struct {
	*gorgonia.Node
	// kind is the name of the op's type if gorgonia defines it, or "input".
	kind   string
	fields reflect.Value
}

func inspect(node *gorgonia.Node) view {
	if node.Op() == nil {
		return view{Node: node, kind: "input"}
	}
	if gop.IsOwn(node) {
		return view{Node: node}
	}
	v := view{Node: node, fields: reflect.Indirect(reflect.ValueOf(node.Op()))}
	if v.fields.IsValid() && v.fields.Type().PkgPath() == gorgoniaPath {
		v.kind = v.fields.Type().Name()
	}
	return v
}

// children are in order, with duplicates.
func (v view) children() []*gorgonia.Node {
	if operands := gop.Operands(v.Node); operands != nil {
		return operands
	}
	if v.Graph() == nil || v.kind == "input" || v.constant() {
		return nil
	}
	var children []*gorgonia.Node
	for from := v.Graph().From(v.ID()); from != nil && from.Next(); {
		children = append(children, from.Node().(*gorgonia.Node))
	}
	return children
}

func (v view) child(i int) view { return inspect(v.children()[i]) }

func (v view) constant() bool { return v.kind == "constantScalar" || v.kind == "constantTensor" }

// symbol tells elementwise ops apart, as "ln" or "⊙". It is empty for other ops.
func (v view) symbol() string {
	if v.kind != "elemUnaryOp" && v.kind != "elemBinOp" {
		return ""
	}
	symbol := v.Op().String()
	for i, r := range symbol {
		if r == ' ' {
			return symbol[:i]
		}
	}
	return symbol
}

func (v view) flag(name string) bool { return v.fields.FieldByName(name).Bool() }

func (v view) number(name string) int {
	field := v.fields.FieldByName(name)
	if field.CanUint() {
		return int(field.Uint())
	}
	return int(field.Int())
}

func (v view) numbers(name string) []int {
	field := v.fields.FieldByName(name)
	numbers := make([]int, field.Len())
	for i := range numbers {
		numbers[i] = int(field.Index(i).Int())
	}
	return numbers
}

// bounds reads a slice op as gorgonia applies it to an axis of that size.
func (v view) bounds(size int) (start, end, step int) {
	if v.fields.FieldByName("Slice").IsNil() {
		return 0, size, 1
	}
	slice := v.Op().(interface {
		Start() int
		End() int
		Step() int
	})
	return slice.Start(), min(slice.End(), size), cmp.Or(slice.Step(), 1)
}

// slice is a slice op, on an operand of that shape, as a primitive.
func (v view) slice(shape prim.Shape) prim.Op {
	axis := v.number("along")
	start, end, step := v.bounds(shape[axis])
	return prim.Op{Kind: prim.Slice, Axis: axis, Start: start, Step: step, Length: (end - start) / step}
}
