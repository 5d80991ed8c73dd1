// Package importer builds users' functions on gorgonia graphs, refuses those
// that gorgonia may have built wrongly, and reads the rest into the IR. It is
// the only code that reflects on gorgonia.
package importer

import (
	"errors"
	"fmt"
	"sync"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/csbo/csbo/internal/compiler/ir"
)

var building sync.Mutex

// Build runs a function that makes gorgonia nodes, and returns its panic as an
// error. Builds take turns, because gorgonia's builders share globals.
//
// gorgonia's stabilisation is off meanwhile: on Log(1 + a) it frees the node
// 1 + a, which other nodes may still use. The importer applies the same
// rewrites to the IR instead.
func Build(build func() error) (err error) {
	building.Lock()
	defer building.Unlock()
	gorgonia.UseNonStable()
	defer gorgonia.UseStabilization()
	defer Recover(&err)
	return build()
}

// Recover turns a panic into an error. It must be deferred.
func Recover(err *error) {
	switch cause := recover().(type) {
	case nil:
	case error:
		*err = cause
	default:
		*err = fmt.Errorf("panic: %v", cause)
	}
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
	node := gorgonia.NewTensor(g.ExprGraph, dtype, len(n.Shape), gorgonia.WithShape(n.Shape...), gorgonia.WithName(name))
	g.inputs[node], g.read[node] = true, n
	return node
}

// Read translates a node and all that it needs.
func (g *Graph) Read(node *gorgonia.Node) (_ *ir.Node, err error) {
	defer Recover(&err)
	switch {
	case node == nil:
		return nil, errors.New("it returned nil")
	case node.Graph() != nil && node.Graph() != g.ExprGraph:
		return nil, errors.New("it returned a node of another graph: build it from the inputs passed in, and keep no node between calls")
	}
	return g.translate(node), nil
}
