package passes

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"reflect"
	"slices"

	"github.com/csbo/csbo/internal/compiler/ir"
)

// shareCommon makes one node of those that apply one op to the same arguments.
func shareCommon(p ir.Program) ir.Program {
	const usualNodes = 100
	known := make(map[uint64]*ir.Node, usualNodes)
	return p.BottomUp(func(n *ir.Node) *ir.Node {
		if n.Form == ir.Input {
			return n
		}
		key := digest(n)
		for ; known[key] != nil; key++ {
			if twins(known[key], n) {
				return known[key]
			}
		}
		known[key] = n
		return n
	})
}

// digest is equal for twins, and seldom for others.
func digest(n *ir.Node) (key uint64) {
	const prime = 1099511628211
	mix := func(word uint64) { key = (bits.RotateLeft64(key, 13) ^ word) * prime }
	for _, list := range [][]int{{int(n.Form), int(n.Op.Kind), n.Op.Axis, n.Op.Start}, n.Shape} {
		for _, v := range list {
			mix(uint64(v))
		}
	}
	for _, arg := range n.Args {
		mix(uint64(reflect.ValueOf(arg).Pointer()))
	}
	for _, v := range n.Data {
		mix(math.Float64bits(v))
	}
	return key
}

func twins(a, b *ir.Node) bool {
	var textA, textB [64]byte
	return slices.Equal(a.Args, b.Args) && a.Shape.Equal(b.Shape) && a.Foreign == b.Foreign &&
		slices.EqualFunc(a.Data, b.Data, func(a, b float64) bool { return math.Float64bits(a) == math.Float64bits(b) }) &&
		bytes.Equal(a.AppendLabel(textA[:0]), b.AppendLabel(textB[:0]))
}

// numbering gives each pointer a number, so that it can be a part of a key.
type numbering map[any]uint64

func (ids numbering) append(key []byte, pointer any) []byte {
	id, ok := ids[pointer]
	if !ok {
		id = uint64(len(ids))
		ids[pointer] = id
	}
	return binary.AppendUvarint(key, id)
}

func appendShape(key []byte, n *ir.Node) []byte {
	for _, size := range n.Shape {
		key = binary.AppendUvarint(key, uint64(size))
	}
	return append(key, 0)
}
