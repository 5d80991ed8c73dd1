package ir

import "github.com/csbo/csbo/internal/compiler/prim"

// Evaluate computes a graph that no pass has fused, in plain Go, from the values of its inputs.
func Evaluate(root *Node, input func(*Node) []float64) ([]float64, error) {
	values := map[*Node]prim.Tensor{}
	for _, n := range Sort(root) {
		out := prim.NewTensor(n.Shape)
		var args []prim.Tensor
		for _, arg := range n.Args {
			args = append(args, values[arg])
		}
		var err error
		switch n.Form {
		case Input:
			out.Data = input(n)
		case Constant:
			out.Data = n.Data
		case Foreign:
			err = n.Foreign.Eval(out, args)
		default:
			err = n.Op.Eval(out, args)
		}
		if err != nil {
			return nil, err
		}
		values[n] = out
	}
	return values[root].Data, nil
}
