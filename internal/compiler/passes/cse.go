package passes

import (
	"encoding/binary"
	"math"

	"github.com/csbo/csbo/internal/compiler/ir"
)

// shareCommon makes one node of those that apply one op to the same arguments.
func shareCommon(p ir.Program) ir.Program {
	type key struct {
		label, operands string
		foreign         ir.ForeignOp
	}
	known, ids := map[key]*ir.Node{}, map[*ir.Node]uint64{}
	return p.Map(ir.BottomUp(func(n *ir.Node) *ir.Node {
		if n.Form != ir.Input {
			operands := []byte{byte(len(n.Shape))}
			for _, size := range n.Shape {
				operands = binary.AppendUvarint(operands, uint64(size))
			}
			for _, arg := range n.Args {
				operands = binary.AppendUvarint(operands, ids[arg])
			}
			for _, v := range n.Data {
				operands = binary.LittleEndian.AppendUint64(operands, math.Float64bits(v))
			}
			k := key{n.Label(), string(operands), n.Foreign}
			if twin := known[k]; twin != nil {
				return twin
			}
			known[k] = n
		}
		ids[n] = uint64(len(ids))
		return n
	}))
}
