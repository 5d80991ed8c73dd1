// Package jacobian computes the sparse Jacobian and Hessian of expressions on the IR. Each op gives its
// own derivatives in its operands as sparse matrices, and the chain rule is their product. So a
// pattern follows from the graph and from the zeros of its matrices, with no probing.
package jacobian

import (
	"slices"

	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/prim"
)

var build = ir.Build

// Function is a scalar, some rows, and the variables to differentiate them in.
type Function struct {
	// Roots are the scalar, and then the tensors whose elements are the rows. Names has one for each, for errors.
	Roots []*ir.Node
	Names []string
	// The last of the Variables have Definitions, by which [Evaluator.Complete] sets them.
	Variables, Definitions []*ir.Node
}

// Graph is a function that is ready to be evaluated. It is safe for concurrent use.
type Graph struct {
	Function
	// Parameters are the nodes that are free of the variables, and not constant. The caller computes them.
	Parameters []*ir.Node

	order []*ir.Node
	// moves marks what the variables change, and active what they pass a derivative to.
	moves, active map[*ir.Node]bool
	// rules has those of the ops whose derivatives come from the table of primitives.
	rules map[*ir.Node]*rules
}

// New prepares a function. It may have no foreign op that the variables move.
func New(f Function) *Graph {
	g := &Graph{Function: f, rules: map[*ir.Node]*rules{}}
	g.moves = ir.Dependents(g.joined(), f.Variables...)
	plain := ir.Memoize(func(self ir.Mapping, n *ir.Node) *ir.Node { return g.spelledOut(n, self.Under(n)) })
	g.Roots, g.Definitions = plain.All(f.Roots), plain.All(f.Definitions)
	all := g.joined()
	g.moves, g.active = ir.Dependents(all, f.Variables...), ir.Influenced(all, f.Variables...)

	needed := map[*ir.Node]bool{}
	for _, root := range slices.Concat(g.Definitions, g.Roots) {
		needed[root] = true
	}
	order := ir.Sort(slices.Concat(g.Definitions, g.Roots)...)
	for _, n := range order {
		for _, arg := range n.Args {
			needed[arg] = needed[arg] || g.moves[n]
		}
	}
	for _, n := range order {
		switch {
		case g.moves[n]:
			g.order = append(g.order, n)
		case needed[n] && n.Form != ir.Constant:
			g.Parameters = append(g.Parameters, n)
		}
		if g.active[n] && n.Form != ir.Input && !g.isLinearMap(n) {
			g.rules[n] = newRules(n, g.active)
		}
	}
	return g
}

func (g *Graph) joined() *ir.Node { return ir.Join(slices.Concat(g.Definitions, g.Roots)...) }

// spelledOut makes the broadcasts of what moves explicit, and writes a product of two matrices that both move element by element.
func (g *Graph) spelledOut(old, n *ir.Node) *ir.Node {
	switch {
	case n.Elementwise():
		args := slices.Clone(n.Args)
		for i, arg := range args {
			if g.moves[old.Args[i]] && arg.Size() < n.Size() {
				args[i] = build.Broadcast(arg, n.Shape)
			}
		}
		return n.With(args...)
	case n.Is(prim.MatMul) && g.moves[old.Args[0]] && g.moves[old.Args[1]]:
		m, depth := prim.MatrixSize(n.Args[0].Shape, n.Op.TransA)
		_, width := prim.MatrixSize(n.Args[1].Shape, n.Op.TransB)
		stack := n.Size() / (m * width)
		spread := func(arg *ir.Node, transposed bool, shape prim.Shape) *ir.Node {
			if rows, _ := prim.MatrixSize(arg.Shape, false); transposed && rows > 1 {
				arg = build.Transpose(arg, prim.LastAxesSwapped(len(arg.Shape))...)
			}
			return build.Broadcast(build.Reshape(arg, shape), prim.Shape{stack, m, depth, width})
		}
		terms := build.Do(prim.Mul, spread(n.Args[0], n.Op.TransA, prim.Shape{stack, m, depth, 1}), spread(n.Args[1], n.Op.TransB, prim.Shape{stack, 1, depth, width}))
		return build.Reshape(build.Along(prim.Sum, 2, terms), n.Shape)
	}
	return n
}

// isLinearMap reports whether linear.go writes the op's matrix directly.
func (g *Graph) isLinearMap(n *ir.Node) bool {
	return n.Is(prim.Reshape, prim.Broadcast, prim.Transpose, prim.Slice, prim.Unslice, prim.Concat, prim.Gather, prim.Scatter,
		prim.Sum, prim.MatMul, prim.SparseProduct, prim.RowsProduct, prim.Add, prim.Sub, prim.Neg)
}
