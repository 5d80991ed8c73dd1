package passes

import (
	"cmp"
	"encoding/binary"
	"reflect"

	"github.com/csbo/csbo/internal/compiler/ir"
)

// shareCommon makes one node of those that apply one op to the same arguments.
func shareCommon(p ir.Program) ir.Program {
	known, ids, twins := map[string]*ir.Node{}, numbering{}, arrays{}
	var key []byte
	return p.Map(ir.BottomUp(func(n *ir.Node) *ir.Node {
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
	}))
}

// arrays finds the first array with the same numbers, by its place in memory or else by its bytes.
type arrays map[any]*float64

func (first arrays) of(data []float64) *float64 {
	type memory struct {
		start *float64
		size  int
	}
	place := memory{&data[0], len(data)}
	if first[place] == nil {
		bytes, _ := binary.Append(nil, binary.LittleEndian, data) // floats always encode
		first[place] = cmp.Or(first[string(bytes)], place.start)
		first[string(bytes)] = first[place]
	}
	return first[place]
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
