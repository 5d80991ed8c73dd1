package ir

import "slices"

// Program is a set of entry points. They share the values of stages before
// Inner; each has Inner inputs of its own.
type Program []Entry

// Entry computes all of its outputs from the inputs' old values, and then stores them.
type Entry struct {
	Name    string
	Outputs []Output
	// Update marks an entry that adds small steps to its own inputs. The sum's
	// rounding hides that of the step, so the step may be multiplied out.
	Update bool
}

// Output stores a node's value in a slot.
type Output struct {
	Slot  string
	Group string // as on inputs
	Node  *Node
}

// Roots lists the outputs' nodes.
func (p Program) Roots() []*Node {
	var roots []*Node
	for _, entry := range p {
		for _, output := range entry.Outputs {
			roots = append(roots, output.Node)
		}
	}
	return roots
}

// Map returns the program with each output's node mapped.
func (p Program) Map(m Mapping) Program {
	return p.MapOutputs(func(output Output) *Node { return m(output.Node) })
}

// BottomUp returns the program with rule applied to each node after its arguments.
func (p Program) BottomUp(rule Mapping) Program {
	done := idleTables.Get().(*table)
	defer done.release()
	return p.Map(memoizeIn(done, func(self Mapping, n *Node) *Node { return rule(self.Under(n)) }))
}

// MapOutputs returns the program with a new node for each output.
func (p Program) MapOutputs(f func(Output) *Node) Program {
	p = slices.Clone(p)
	for e := range p {
		p[e].Outputs = slices.Clone(p[e].Outputs)
		for i, output := range p[e].Outputs {
			p[e].Outputs[i].Node = f(output)
		}
	}
	return p
}

// Factors splits the arguments of a Combine node into its terms.
func (n *Node) Factors() [][]*Node {
	terms, rest := make([][]*Node, len(n.Terms)), n.Args
	for i, count := range n.Terms {
		terms[i], rest = rest[:count], rest[count:]
	}
	return terms
}

// Operands splits the arguments of a Gemm node: the pairs (A, B), and the pairs (scale, matrix).
func (n *Node) Operands() (products, addends [][]*Node) {
	pairs := slices.Collect(slices.Chunk(n.Args, 2))
	return pairs[:len(n.TransA)], pairs[len(n.TransA):]
}
