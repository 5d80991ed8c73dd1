// Package lift rewrites a lower level as an equal programme in more variables, which is smooth and
// whose derivatives are sparse. A convex kink becomes a slack that bounds it, a 2-norm a cone, and a
// wide inner sum a variable with an equality. Users see none of these.
package lift

import (
	"slices"

	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/passes"
	"github.com/csbo/csbo/internal/compiler/prim"
	"github.com/csbo/csbo/internal/compiler/proof"
)

var (
	build = ir.Build
	do    = build.Do
)

// Relation says what a block's rows must meet.
type Relation int

// The relations, in the order of a lifted programme's rows. A caller gives Zero, Affine or Cone, and [Lift] finds which are Curved.
const (
	Zero   Relation = iota // = 0
	Affine                 // ≤ 0
	Curved                 // ≤ 0, and not affine
	Cone                   // In each row of a matrix, the first element is at most minus the length of the others.
)

// Block is a tensor of constraints.
type Block struct {
	Node     *ir.Node
	Relation Relation
	// Source numbers the given block that this is, or that holds what it was made for. It is [Objective] for g.
	Source int
	// Added says that lifting made it.
	Added bool
}

// Objective is the Source of what was made for g.
const Objective = -1

// Program is to minimise G in the Variables, subject to the Blocks.
type Program struct {
	G      *ir.Node
	Blocks []Block
	// Variables begin with the given ones. Each of the rest stands for one of Definitions, which holds only those before it.
	Variables, Definitions []*ir.Node
	// Weights are free of the variables, and multiply kinks. The programme equals the given one wherever none has a negative element.
	Weights []*ir.Node
	// Slacks counts the kinks that were lifted, and Smooth says that the gradient now jumps nowhere.
	Slacks int
	Smooth bool
	// Quadratic says that G is so, and that every block is affine.
	Quadratic bool

	// source is that of the root being rewritten.
	source int
}

// Lift rewrites the minimisation of g in the inputs y.
func Lift(g *ir.Node, blocks []Block, y []*ir.Node) *Program {
	p := &Program{G: g, Blocks: slices.Clone(blocks), Variables: slices.Clone(y)}
	moves := p.moving()
	p.rewrite(func(_, n *ir.Node) *ir.Node { return unscaled(n, moves) })
	p.tidy()
	p.liftKinks()
	p.Smooth = !proof.FindKinks(p.joined(), p.Variables).Sharp()
	p.liftSpreadSums()
	p.liftSquaredSums()

	degrees := p.degrees()
	p.Quadratic = degrees[p.G] <= 2
	for i, b := range p.Blocks {
		if degrees[b.Node] > 1 {
			p.Blocks[i].Relation, p.Quadratic = Curved, false
		}
	}
	slices.SortStableFunc(p.Blocks, func(a, b Block) int { return int(a.Relation - b.Relation) })
	return p
}

// Roots lists G and then the blocks' nodes.
func (p *Program) Roots() []*ir.Node {
	roots := []*ir.Node{p.G}
	for _, b := range p.Blocks {
		roots = append(roots, b.Node)
	}
	return roots
}

// joined is one node that holds all the roots.
func (p *Program) joined() *ir.Node { return ir.Join(p.Roots()...) }

func flat(n *ir.Node) *ir.Node { return build.Reshape(n, prim.Shape{n.Size()}) }

func (p *Program) moving() map[*ir.Node]bool { return ir.Dependents(p.joined(), p.Variables...) }

func (p *Program) tidy() {
	roots := passes.Skip{}.TidyAll(p.Roots()...)
	p.G = roots[0]
	for i := range p.Blocks {
		p.Blocks[i].Node = roots[i+1]
	}
}

// rewrite replaces each node, after its arguments. The rule gets the node as it was, and on its new arguments. It may add variables and blocks.
func (p *Program) rewrite(rule func(old, n *ir.Node) *ir.Node) {
	mapping := ir.Memoize(func(self ir.Mapping, old *ir.Node) *ir.Node { return rule(old, self.Under(old)) })
	blocks := len(p.Blocks)
	p.source = Objective
	p.G = mapping(p.G)
	for i := range blocks {
		p.source = p.Blocks[i].Source
		node := mapping(p.Blocks[i].Node)
		p.Blocks[i].Node = node
	}
}

// newVariable adds one that stands for a node.
func (p *Program) newVariable(definition *ir.Node) *ir.Node {
	v := ir.NewInput("", definition.Shape, ir.Inner, true)
	p.Variables, p.Definitions = append(p.Variables, v), append(p.Definitions, definition)
	return v
}

func (p *Program) require(relation Relation, n *ir.Node) {
	p.Blocks = append(p.Blocks, Block{Node: n, Relation: relation, Source: p.source, Added: true})
}

// degrees gives each node's as a polynomial in the variables.
func (p *Program) degrees() map[*ir.Node]int { return proof.Degrees(p.Roots(), p.Variables) }

// Layered reports whether a variable multiplies a curved function of others as matrices do, as
// in a network's hidden layer. Such a programme is not convex, and its Hessian is dense.
func (p *Program) Layered() bool {
	degrees := p.degrees()
	for n, degree := range degrees {
		if n.Is(prim.MatMul, prim.Conv) && n.Size() > 1 && degree > 1 && min(degrees[n.Args[0]], degrees[n.Args[1]]) > 0 {
			return true
		}
	}
	return false
}
