package importer

import (
	"errors"
	"strconv"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/csbo/csbo/internal/compiler/gop"
	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/stable"
)

// Function is a user's function in the IR.
type Function struct {
	Root *ir.Node
	// TapeFault says why gorgonia's tape cannot run it, if that is so.
	TapeFault error
}

// Import builds a function on fresh graphs until two agree, checks it and reads it.
//
// Two builds differ if the function is not pure, or if gorgonia merged two of
// its own nodes because their hashes collided. Every build has other hashes, so
// a collision does not recur, and the build with fewer merges is the right one.
func Import(call func(*Graph) *gorgonia.Node) (f Function, err error) {
	const mostBuilds = 5
	err = Build(func() error {
		var best *Graph
		for attempt := range mostBuilds {
			g := NewGraph()
			for i := range attempt { // shifts the nodes' numbers, from which their hashes come
				g.AddNode(gorgonia.NewConstant(i, gorgonia.WithName("padding "+strconv.Itoa(i))))
			}
			root := g.result(call(g))
			if best != nil && ir.Same(f.Root, root) {
				f.Root = stable.Rewrite(f.Root)
				return best.CheckMerges()
			}
			if best == nil || g.merges() < best.merges() {
				best, f = g, Function{root, g.TapeFault}
			} else if g.merges() == best.merges() {
				break
			}
		}
		return errors.New("it built different graphs in two calls: it must be pure, with any noise drawn as a part of η")
	})
	return f, err
}

// Graph is a gorgonia graph whose inputs stand for IR nodes.
type Graph struct {
	*gorgonia.ExprGraph
	// TapeFault names an op that Read met and that gorgonia differentiates wrongly.
	TapeFault error

	inputs map[*gorgonia.Node]bool
	read   map[*gorgonia.Node]*ir.Node
}

// NewGraph returns an empty graph. It and its methods are for use inside [Build].
func NewGraph() *Graph {
	return &Graph{ExprGraph: gorgonia.NewGraph(), inputs: map[*gorgonia.Node]bool{}, read: map[*gorgonia.Node]*ir.Node{}}
}

// Input adds an input that stands for an IR input.
func (g *Graph) Input(n *ir.Node) *gorgonia.Node { return g.input(n.Slot, n, tensor.Float64) }

func (g *Graph) input(name string, n *ir.Node, dtype tensor.Dtype) *gorgonia.Node {
	node := gop.Input(g.ExprGraph, name, n.Shape, dtype)
	g.inputs[node], g.read[node] = true, n
	return node
}

// Read translates a node and all that it needs, in its stable form.
func (g *Graph) Read(node *gorgonia.Node) (_ *ir.Node, err error) {
	defer Recover(&err)
	return stable.Rewrite(g.result(node)), nil
}

// result translates what a user's function returned.
func (g *Graph) result(node *gorgonia.Node) *ir.Node {
	switch {
	case node == nil:
		panic(errors.New("it returned nil"))
	case node.Graph() != nil && node.Graph() != g.ExprGraph:
		panic(errors.New("it returned a node of another graph: build it from the inputs passed in, and keep no node between calls"))
	}
	return g.translate(node)
}

// Stable returns a node for the tape to run in the place of one that was read:
// the node itself, or its stable form built on the graph.
func (g *Graph) Stable(node *gorgonia.Node) *gorgonia.Node {
	root := stable.Rewrite(g.result(node))
	if root == g.result(node) {
		return node
	}
	return g.Write(root)
}

// Write builds an expression of the graph's inputs on it.
func (g *Graph) Write(root *ir.Node) *gorgonia.Node {
	written := map[*ir.Node]*gorgonia.Node{}
	for input := range g.inputs {
		written[g.read[input]] = input
	}
	return write(root, written)
}
