package importer

import (
	"fmt"
	"slices"

	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/internal/compiler/gop"
)

// CheckMerges refuses a graph in which gorgonia may have made one node of two
// that differ. A merge leaves no mark, so this looks for a node of a kind that
// gorgonia confuses and that is used twice. It is for a graph that holds one
// function, built once.
func (g *Graph) CheckMerges() error {
	consumers := map[*gorgonia.Node][]*gorgonia.Node{}
	for _, node := range g.AllNodes() {
		v := inspect(node)
		if v.kind == "sizeOp" || v.symbol() == ">=" && scalarOf(v.child(1)) == 0 {
			continue // the second edge that Mean, a broadcast or Rectify adds
		}
		for _, child := range v.children() {
			consumers[child] = append(consumers[child], node)
		}
	}
	for _, node := range g.AllNodes() {
		if what, safe := g.confusable(inspect(node)); what != "" && usedTwice(node, consumers) {
			return fmt.Errorf("it uses %s twice, or else two that gorgonia has wrongly merged into one: use %s", what, safe)
		}
	}
	return nil
}

// usedTwice follows single consumers, because equal ops on merged nodes merge
// in turn. An op of ours that was built only once shows that nothing merged.
func usedTwice(node *gorgonia.Node, consumers map[*gorgonia.Node][]*gorgonia.Node) bool {
	for len(consumers[node]) == 1 {
		node = consumers[node][0]
		if own, ok := node.Op().(*gop.Op); ok && own.Builds == 1 {
			return false
		}
	}
	return len(consumers[node]) > 1
}

// confusable describes a node that gorgonia's hash cannot tell from some other, and its safe builder.
func (g *Graph) confusable(v view) (what, safe string) {
	const (
		printedElements = 8   // a longer tensor prints, and so hashes, with its middle left out
		hashedBounds    = 256 // a slice's bounds are hashed as bytes
	)
	switch {
	case v.kind == "input" && !g.inputs[v.Node]:
		return fmt.Sprintf("an input of its own making (%s)", v.Name()), "ops.Constant"
	case v.constant() && gop.IsOwnConstant(v.Value()):
	case v.kind == "constantTensor" && v.Shape().TotalSize() > printedElements:
		return fmt.Sprintf("a gorgonia.NewConstant of shape %v", v.Shape()), "ops.Constant"
	case v.constant() && !slices.Contains(defaultNames(v.Value()), v.Name()):
		return fmt.Sprintf("a constant named %q", v.Name()), "ops.Scalar or ops.Constant"
	case v.kind == "sliceOp":
		if size := v.child(0).Shape()[v.number("along")]; size >= hashedBounds {
			return fmt.Sprintf("a gorgonia.Slice of an axis of size %d", size), "ops.Slice"
		}
	}
	return "", ""
}

// defaultNames are what gorgonia calls a constant that is given no name.
func defaultNames(value gorgonia.Value) []string {
	return []string{fmt.Sprint(value), fmt.Sprint(value.Data())}
}
