package passes

import (
	"encoding/binary"
	"math"

	"github.com/csbo/csbo/internal/compiler/ir"
)

// shareCommon makes one node of those that apply one op to the same arguments.
func shareCommon(p ir.Program) ir.Program {
	known, ids := map[string]*ir.Node{}, numbering{}
	var key []byte
	return p.Map(ir.BottomUp(func(n *ir.Node) *ir.Node {
		if n.Form == ir.Input {
			return n
		}
		key = appendShape(append(n.AppendLabel(key[:0]), 0), n)
		for _, arg := range n.Args {
			key = ids.append(key, arg)
		}
		for _, v := range n.Data {
			key = binary.LittleEndian.AppendUint64(key, math.Float64bits(v))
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
