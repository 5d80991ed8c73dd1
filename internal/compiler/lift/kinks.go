package lift

import (
	"slices"

	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/prim"
	"github.com/csbo/csbo/internal/compiler/proof"
)

// liftKinks gives a slack to each kink that the graph proves convex and rising, or concave and falling.
func (p *Program) liftKinks() {
	moves := p.moving()
	var kinks, lifted []*ir.Node
	for _, n := range ir.Sort(p.Roots()...) {
		if moves[n] && n.Is(prim.Abs, prim.ReLU, prim.Maximum, prim.Minimum, prim.Max, prim.NormRoot, prim.Sqrt) {
			kinks = append(kinks, n)
		}
	}
	if len(kinks) == 0 {
		return
	}
	all := p.joined()
	trends, weights := p.trends(moves, ir.Dependents(all, kinks...))
	p.rewrite(func(old, n *ir.Node) *ir.Node {
		wanted := rising
		if n.Is(prim.Minimum) {
			wanted = falling
		}
		if trends[old] != wanted || !slices.Contains(kinks, old) {
			return n
		}
		slack := p.slackFor(n)
		if slack == nil {
			return n
		}
		lifted = append(lifted, old)
		return slack
	})
	p.Slacks = len(lifted)
	holdsSlack := ir.Dependents(all, lifted...)
	for _, w := range weights {
		if holdsSlack[w.of] {
			p.Weights = append(p.Weights, w.factor)
		}
	}
}

// slackFor adds a variable and the rows that keep it beyond a kink. It returns nil if those would not be convex.
func (p *Program) slackFor(n *ir.Node) *ir.Node {
	if n.Is(prim.NormRoot, prim.Sqrt) {
		return p.coneFor(n)
	}
	// The kink is the largest of some pieces, or for Minimum minus the largest.
	pieces := n.Args
	switch {
	case n.Is(prim.Abs):
		pieces = []*ir.Node{n.Args[0], do(prim.Neg, n.Args[0])}
	case n.Is(prim.ReLU):
		pieces = []*ir.Node{n.Args[0], build.Scalar(0)}
	case n.Is(prim.Minimum):
		pieces = []*ir.Node{do(prim.Neg, n.Args[0]), do(prim.Neg, n.Args[1])}
	}
	if slices.ContainsFunc(pieces, func(piece *ir.Node) bool { return !proof.Convex(piece, p.Variables) }) {
		return nil
	}
	slack, against := p.newVariable(n), prim.Sub
	if n.Is(prim.Minimum) {
		against = prim.Add
	}
	for _, piece := range pieces {
		p.require(Affine, do(against, piece, slack))
	}
	return slack
}

// coneFor lifts the root of a sum of squares of affine functions.
func (p *Program) coneFor(n *ir.Node) *ir.Node {
	s := squares{moves: ir.Dependents(n, p.Variables...)}
	bases := s.bases(n.Args[0])
	if bases == nil || !proof.Affine(bases, p.Variables) {
		return nil
	}
	slack := p.newVariable(n)
	p.Weights = append(p.Weights, s.weights...)
	p.require(Cone, ConeOf(slack, bases))
	return slack
}

// ConeOf is the node of a block that keeps the length of each row of a matrix within a limit.
func ConeOf(limits, rows *ir.Node) *ir.Node {
	return build.Along(prim.Concat, 1, build.Reshape(do(prim.Neg, limits), prim.Shape{limits.Size(), 1}), rows)
}
