package passes

import (
	"math"
	"slices"

	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/prim"
)

// fuse turns each tree of sums and products into one pass over memory. Where a
// term is a matrix product, the others become that product's epilogue: an SGD
// step with its proximal term is then a single kernel call.
func fuse(p ir.Program) ir.Program {
	f := &fuser{uses: countUses(p, ir.Sort(p.Roots()...)), reassociate: map[*ir.Node]bool{}}
	for _, entry := range p {
		for _, output := range entry.Outputs {
			sum := output.Node.Unshaped()
			if f.reassociate[sum] = entry.Update; sum.Form == ir.ScatterAdd {
				for _, arg := range sum.Args {
					f.reassociate[arg.Unshaped()] = entry.Update
				}
			}
		}
	}
	f.fused = ir.Memoize(func(self ir.Mapping, n *ir.Node) *ir.Node {
		if !n.Is(prim.Add, prim.Sub, prim.Mul, prim.Neg, prim.Square) {
			return self.Under(n)
		}
		return f.emit(n, gatherLike(n, f.expand(n, term{scale: 1}, n, true)))
	})
	return p.Map(f.fused)
}

// countUses counts the nodes and outputs that read each of a program's nodes.
func countUses(p ir.Program, order []*ir.Node) map[*ir.Node]int {
	uses := make(map[*ir.Node]int, len(order))
	for _, n := range order {
		for _, arg := range n.Args {
			uses[arg]++
		}
	}
	for _, root := range p.Roots() {
		uses[root]++
	}
	return uses
}

type fuser struct {
	uses map[*ir.Node]int
	// reassociate marks the roots whose sums may be multiplied out and reordered.
	reassociate map[*ir.Node]bool
	fused       ir.Mapping
}

// term is scale·Π factors, of nodes that are not yet fused.
type term struct {
	scale   float64
	factors []*ir.Node
}

func (t term) times(factors ...*ir.Node) term {
	return term{t.scale, slices.Concat(t.factors, factors)}
}

// split separates the factors of one element from the others.
func (t term) split() (coefficient term, tensors []*ir.Node) {
	coefficient.scale = t.scale
	for _, factor := range t.factors {
		if factor.Size() == 1 {
			coefficient.factors = append(coefficient.factors, factor)
		} else {
			tensors = append(tensors, factor)
		}
	}
	return coefficient, tensors
}

// node builds the term from primitives.
func (t term) node() *ir.Node {
	n := build.Scalar(t.scale)
	for _, factor := range t.factors {
		if factor.Size() == 1 {
			factor = simple.Reshape(factor, nil)
		}
		n = simple.Do(prim.Mul, n, factor)
	}
	return n
}

// fusible reports whether computing n inside root does no work twice and undoes no hoisting.
func (f *fuser) fusible(n, root *ir.Node) bool {
	if n == root {
		return true
	}
	if f.uses[n] > 1 || n.Size() != root.Size() || n.Stage != root.Stage || n.PerContext != root.PerContext {
		return false
	}
	return !n.Is(prim.Reshape) || f.fusible(n.Args[0], root)
}

// expand writes t·n as a sum of terms. Unless root may be reassociated, it opens only a
// leading sum under an exact scale, which keeps the order of the additions:
// c·(a − b) must not become c·a − c·b, where the difference would be lost.
func (f *fuser) expand(root *ir.Node, t term, n *ir.Node, leading bool) []term {
	t = f.factorise(root, t, n)
	i := slices.IndexFunc(t.factors, func(factor *ir.Node) bool {
		return factor.Is(prim.Add, prim.Sub, prim.Reshape) && f.fusible(factor, root)
	})
	if i < 0 {
		return []term{t}
	}
	inner, rest := t.factors[i], term{t.scale, slices.Delete(slices.Clone(t.factors), i, i+1)}
	if _, tensors := rest.split(); len(tensors) > 0 {
		return []term{t}
	}
	if inner.Is(prim.Reshape) {
		if terms := f.expand(root, rest, inner.Args[0], leading); reshapeFactors(terms, inner.Shape) {
			return terms
		}
		return []term{t}
	}
	fraction, _ := math.Frexp(math.Abs(t.scale))
	exact := leading && len(rest.factors) == 0 && fraction == 0.5
	// Products gain the most from joining the sum, and lose no exact differences.
	if !exact && !f.reassociate[root] && !f.endsInProduct(inner, root) {
		return []term{t}
	}
	first := f.expand(root, rest, inner.Args[0], leading)
	if inner.Is(prim.Sub) {
		rest.scale = -rest.scale
	}
	second := f.expand(root, rest, inner.Args[1], leading && len(first) == 1)
	if len(first) == 1 {
		return append(second, first...)
	}
	return append(first, second...)
}

func (f *fuser) endsInProduct(sum, root *ir.Node) bool {
	return sum.Is(prim.Add) && slices.ContainsFunc(sum.Args, func(arg *ir.Node) bool { return f.foldable(arg, root) })
}

// factorise multiplies t by n, opening the products that are fusible into root.
func (f *fuser) factorise(root *ir.Node, t term, n *ir.Node) term {
	if number, ok := n.Number(); ok {
		if scale := math.Abs(t.scale * number); number == 0 || 1e-150 < scale && scale < 1e150 {
			t.scale *= number
			return t
		}
	}
	switch {
	case !f.fusible(n, root):
	case n.Is(prim.Mul):
		return f.factorise(root, f.factorise(root, t, n.Args[0]), n.Args[1])
	case n.Is(prim.Neg):
		t.scale = -t.scale
		return f.factorise(root, t, n.Args[0])
	case n.Is(prim.Square):
		f.uses[n.Args[0]]++
		return t.times(n.Args[0], n.Args[0])
	}
	return t.times(n)
}

// reshapeFactors moves a reshape onto the factors, unless one of them is broadcast.
func reshapeFactors(terms []term, shape prim.Shape) bool {
	for t := range terms {
		terms[t].factors = slices.Clone(terms[t].factors)
		for i, factor := range terms[t].factors {
			if factor.Size() == shape.Size() {
				terms[t].factors[i] = build.Reshape(factor, shape)
			} else if factor.Size() > 1 {
				return false
			}
		}
	}
	return true
}

// gatherLike adds the coefficients of terms with the same whole tensors, so each is read once.
func gatherLike(root *ir.Node, terms []term) []term {
	// Adding two coefficients is a call of its own, which a small tensor does not repay.
	if root.Size() < 8*lanes || len(terms) == 1 {
		return terms
	}
	var gathered []term
	var key []byte
	ids, positions := numbering{}, map[string]int{}
	for _, t := range terms {
		coefficient, tensors := t.split()
		key = key[:0]
		for _, tensor := range tensors {
			if tensor.Size() == root.Size() {
				tensor = tensor.Unshaped()
			}
			key = ids.append(key, tensor)
		}
		i, found := positions[string(key)]
		if !found || len(tensors) == 0 {
			gathered, positions[string(key)] = append(gathered, t), len(gathered)
			continue
		}
		earlier, _ := gathered[i].split()
		gathered[i] = term{1, append(tensors, simple.Do(prim.Add, earlier.node(), coefficient.node()))}
	}
	return gathered
}
