package importer

import (
	"fmt"
	"reflect"
	"slices"

	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/internal/compiler/gop"
)

// CheckMerges refuses a graph in which gorgonia may have made one node of two
// that differ. It looks for a node that was asked for twice, and whose hash
// leaves out something. It is for a graph that holds one function, built once.
func (g *Graph) CheckMerges() error {
	var theirs []view
	var constants []*gorgonia.Node
	for _, node := range g.AllNodes() {
		if v := inspect(node); !g.inputs[node] && !gop.IsOwn(node) {
			if theirs = append(theirs, v); v.kind == "input" || v.constant() {
				constants = append(constants, node)
			}
		}
	}
	if len(theirs) == 0 {
		return nil
	}
	requests := g.requests()
	for _, v := range theirs {
		if v.Deriv() != nil && tapeFault(v) != nil {
			return fmt.Errorf("it calls gorgonia.Grad, but %w", tapeFault(v))
		}
		if requests[v.Node] < 2 {
			continue
		}
		if what, remedy := confusable(v, constants); what != "" {
			return fmt.Errorf("it uses %s twice, or else two that gorgonia has wrongly merged into one: %s", what, remedy)
		}
	}
	return nil
}

// requests counts how often gorgonia handed out each node. At each request it
// adds an op's edges again, and lists an input among its leaves again. A
// constant leaves no such mark, and gorgonia.Grad wipes them, so there the
// uses are counted.
func (g *Graph) requests() map[*gorgonia.Node]int {
	leaves := map[uintptr]int{}
	for _, leaf := range reflect.ValueOf(g.ExprGraph).Elem().FieldByName("leaves").Seq2() {
		leaves[leaf.Pointer()]++
	}
	uses, operands := map[int64]int{}, map[int64]int{}
	for edges := g.Edges(); edges.Next(); {
		uses[edges.Edge().From().ID()]++
		operands[edges.Edge().To().ID()]++
	}
	requests := map[*gorgonia.Node]int{}
	for _, node := range g.AllNodes() {
		switch v := inspect(node); {
		case v.kind == "input":
			requests[node] = leaves[reflect.ValueOf(node).Pointer()]
		case v.constant(), node.Deriv() != nil:
			requests[node] = uses[node.ID()]
		default:
			requests[node] = operands[node.ID()] / max(1, len(v.children()))
		}
	}
	return requests
}

// merges counts the requests for an op that gorgonia answered with an earlier node.
func (g *Graph) merges() (count int) {
	for node, requests := range g.requests() {
		if !inspect(node).constant() {
			count += max(0, requests-1)
		}
	}
	return count
}

// confusable describes a node that gorgonia cannot tell from some other, and the remedy.
func confusable(v view, constants []*gorgonia.Node) (what, remedy string) {
	const (
		printedElements = 8   // a longer tensor prints, and so hashes, with its middle left out
		hashedBounds    = 256 // a slice's bounds are hashed as bytes
	)
	switch {
	case v.kind == "input":
		return fmt.Sprintf("an input of its own making (%s)", v.Name()), "use ops.Constant"
	case v.constant() && gop.IsOwnConstant(v.Value()):
	case v.kind == "constantTensor" && (v.Shape().TotalSize() > printedElements || !gop.IsRowMajor(v.Value())):
		return fmt.Sprintf("a gorgonia.NewConstant of shape %v", v.Shape()), "use ops.Constant"
	case v.constant() && !slices.Contains(defaultNames(v.Value()), v.Name()):
		return fmt.Sprintf("a constant named %q", v.Name()), "use ops.Scalar or ops.Constant"
	case v.kind == "sliceOp" && v.child(0).Shape()[v.number("along")] >= hashedBounds:
		return fmt.Sprintf("a gorgonia.Slice of an axis of size %d", v.child(0).Shape()[v.number("along")]), "use ops.Slice"
	case v.kind == "sparsemaxOp" && v.Dims() > 1:
		return "gorgonia.Sparsemax on one operand", "for a second axis, pass ops.Scale(1, operand)"
	case v.kind == "im2colOp" && dilationIsOpen(v):
		return "gorgonia.Conv2d on one image", "for a second dilation, pass ops.Scale(1, image)"
	case collides(v, constants):
		return fmt.Sprintf("gorgonia's %v on a constant", v.Op()), "the hashes of two constants collide, so apply them with package ops"
	}
	return "", ""
}

// defaultNames are what gorgonia calls a constant that is given no name.
func defaultNames(value gorgonia.Value) []string {
	return []string{fmt.Sprint(value), fmt.Sprint(value.Data())}
}

// dilationIsOpen reports whether another dilation, which the hash leaves out, gives the same shape.
func dilationIsOpen(v view) bool {
	for i, axis := range [][2]string{{"h", "H"}, {"w", "W"}} {
		kernel, dilation := v.number(axis[0]), v.number("dilation"+axis[1])
		padded := v.child(0).Shape()[2+i] + 2*v.number("pad"+axis[1])
		steps := func(dilation int) int { return (padded - dilation*(kernel-1) - 1) / v.number("stride"+axis[1]) }
		if kernel > 1 && (steps(dilation+1) == steps(dilation) || dilation > 1 && steps(dilation-1) == steps(dilation)) {
			return true
		}
	}
	return false
}

// collides reports whether another constant in the place of one of v's gives v's
// hash. [Import] cannot find that: a constant has the same hash in every build.
func collides(v view, constants []*gorgonia.Node) bool {
	children := slices.Clone(v.children())
	for i, child := range children {
		if !slices.Contains(constants, child) {
			continue
		}
		for _, other := range constants {
			children[i] = other
			twin := new(gorgonia.Node)
			for _, set := range []gorgonia.NodeConsOpt{
				gorgonia.WithShape(v.Shape()...), gorgonia.WithType(v.Type()), gorgonia.WithOp(v.Op()), gorgonia.WithChildren(children),
			} {
				set(twin)
			}
			if other.Name() != child.Name() && twin.Hashcode() == v.Hashcode() {
				return true
			}
		}
		children[i] = child
	}
	return false
}
