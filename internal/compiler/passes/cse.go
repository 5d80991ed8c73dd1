package passes

import (
	"encoding/binary"
	"math"
	"math/bits"
	"reflect"
	"slices"

	"github.com/csbo/csbo/internal/compiler/ir"
)

// shareCommon makes one node of those that apply one op to the same arguments.
func shareCommon(p ir.Program) ir.Program {
	known, ids, twins := map[string]*ir.Node{}, numbering{}, arrays{}
	var key []byte
	return p.BottomUp(func(n *ir.Node) *ir.Node {
		if n.Form == ir.Input {
			return n
		}
		key = appendShape(append(n.AppendLabel(key[:0]), 0), n)
		for _, arg := range n.Args {
			// The table keeps these arguments alive, so no other node can take an address of theirs.
			key = binary.LittleEndian.AppendUint64(key, uint64(reflect.ValueOf(arg).Pointer()))
		}
		if n.Form == ir.Constant {
			key = ids.append(key, twins.of(n.Data))
		}
		if n.Form == ir.Foreign {
			key = ids.append(key, n.Foreign)
		}
		if twin := known[string(key)]; twin != nil {
			return twin
		}
		known[string(key)] = n
		return n
	})
}

// arrays finds the first array with the same numbers. It is keyed by their digest.
type arrays map[uint64][][]float64

func (seen arrays) of(data []float64) *float64 {
	const prime = 1099511628211
	key := uint64(len(data))
	for _, v := range data {
		key = (bits.RotateLeft64(key, 13) ^ math.Float64bits(v)) * prime
	}
	for _, other := range seen[key] {
		if slices.EqualFunc(other, data, func(a, b float64) bool { return math.Float64bits(a) == math.Float64bits(b) }) {
			return &other[0]
		}
	}
	seen[key] = append(seen[key], data)
	return &data[0]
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
