// Package rows turns an objective of one sample into its exact mean over many
// rows. It works on the graph, and gives up where it cannot prove the result.
package rows

import (
	"slices"

	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/prim"
)

var build = ir.Build

// Part is a set of inputs whose rows are drawn together, and apart from those of other parts.
type Part struct {
	// Slots name the inputs.
	Slots []string
	// Batch is the number of rows in a sample, along axis 0 of each input.
	Batch int
}

func partOf(parts []Part, slot string) int {
	return slices.IndexFunc(parts, func(p Part) bool { return slices.Contains(p.Slots, slot) })
}

// OneRow returns the objective on a sample that repeats one row of each part, as
// a graph whose inputs have one row. That has the same expectation, provided
// that rows meet only in sums which enter linearly. Otherwise it returns nil.
// The root must have been simplified.
func OneRow(root *ir.Node, parts []Part) *ir.Node {
	found := map[*ir.Node]tracked{}
	for _, n := range ir.Sort(root) {
		args := make([]tracked, len(n.Args))
		for i, arg := range n.Args {
			args[i] = found[arg]
		}
		if found[n] = track(n, args, parts); found[n].node == nil {
			return nil
		}
	}
	return found[root].node
}

// tracked is a node for one row, and where the original has its rows.
type tracked struct {
	node *ir.Node
	kind dependence
	// Index i along the axis is of row i/run % batch.
	part, batch, axis, run int
}

type dependence int

const (
	rowFree dependence = iota
	perRow
	// summed is a sum over rows, to which only linear maps may be applied.
	summed
)

func (t tracked) as(n *ir.Node, axis int) tracked {
	t.node, t.axis = n, axis
	return t
}

// shrunk is the shape for one row.
func (t tracked) shrunk(shape prim.Shape, axis int) prim.Shape {
	return shape.With(axis, shape[axis]/t.batch)
}

func track(n *ir.Node, args []tracked, parts []Part) tracked {
	if p := partOf(parts, n.Slot); n.Form == ir.Input && p >= 0 && parts[p].Batch > 1 {
		return tracked{ir.NewInput(n.Slot, n.Shape.With(0, 1), n.Stage, n.PerContext), perRow, p, parts[p].Batch, 0, 1}
	}
	nodes := make([]*ir.Node, len(args))
	for i, arg := range args {
		nodes[i] = arg.node
	}
	rowed := slices.IndexFunc(args, func(t tracked) bool { return t.kind == perRow })
	switch {
	case slices.ContainsFunc(args, func(t tracked) bool { return t.kind == summed }):
		if rowed >= 0 || !n.LinearIn(func(i int) bool { return args[i].kind == summed }) {
			return tracked{}
		}
		return tracked{node: n.With(nodes...), kind: summed}
	case rowed < 0:
		return tracked{node: n.With(nodes...)}
	case n.Form != ir.Primitive:
		return tracked{}
	case n.Elementwise():
		return trackElementwise(n, args, nodes, rowed)
	case n.Is(prim.MatMul):
		return trackProduct(n, args[0], args[1])
	}
	return trackOther(n, args, nodes, rowed)
}

func trackElementwise(n *ir.Node, args []tracked, nodes []*ir.Node, rowed int) tracked {
	t := args[rowed]
	fromEnd := len(n.Args[rowed].Shape) - t.axis
	for i, arg := range args {
		own := len(n.Args[i].Shape) - fromEnd
		if arg.kind == perRow && (arg.part != t.part || arg.axis != own || arg.run != t.run) ||
			arg.kind == rowFree && own >= 0 && n.Args[i].Shape[own] > 1 {
			return tracked{}
		}
	}
	return t.as(build.Apply(n.Op, nodes...), len(n.Shape)-fromEnd)
}

func trackProduct(n *ir.Node, a, b tracked) tracked {
	last := len(n.Shape) - 1
	// An operand's rows lie in its stack, along the axis that the result keeps, or along the depth.
	keptA, keptB := last-1, last
	if n.Op.TransA {
		keptA = last
	}
	if n.Op.TransB {
		keptB = last - 1
	}
	product := func() *ir.Node { return build.Apply(n.Op, a.node, b.node) }
	switch together := a.kind == b.kind && a.part == b.part && a.run == b.run; {
	case b.kind == rowFree && a.axis == keptA:
		return a.as(product(), last-1)
	case a.kind == rowFree && b.axis == keptB:
		return b.as(product(), last)
	case together && a.axis == b.axis && a.axis < last-1:
		return a.as(product(), a.axis)
	case together && min(a.axis, b.axis) >= last-1 && a.axis != keptA && b.axis != keptB:
		return tracked{node: build.Scale(float64(a.batch), product()), kind: summed}
	}
	return tracked{}
}

func trackOther(n *ir.Node, args []tracked, nodes []*ir.Node, rowed int) tracked {
	t, op, shape := args[rowed], n.Op, n.Args[rowed].Shape
	alone := !slices.ContainsFunc(args[rowed+1:], func(t tracked) bool { return t.kind == perRow })
	switch {
	case n.Is(prim.Reshape):
		stride, inner := t.run*shape[t.axis+1:].Size(), 1
		for axis, size := range slices.Backward(n.Shape) {
			if stride%inner == 0 && inner*size%(stride*t.batch) == 0 {
				t.run = stride / inner
				return t.as(build.Reshape(t.node, t.shrunk(n.Shape, axis)), axis)
			}
			inner *= size
		}
	case n.Is(prim.Broadcast):
		axis := t.axis + len(n.Shape) - len(shape)
		return t.as(build.Broadcast(t.node, t.shrunk(n.Shape, axis)), axis)
	case n.Is(prim.Transpose):
		return t.as(build.Apply(op, nodes...), slices.Index(op.Dims, t.axis))
	case n.Is(prim.Sum) && op.Axis == t.axis:
		return tracked{node: build.Scale(float64(t.batch), build.Apply(op, nodes...)), kind: summed}
	case n.Is(prim.Gather) && rowed == 1:
		return t.as(build.Apply(op, nodes...), op.Axis)
	case n.Is(prim.OneHot) && len(shape) == 1, n.Is(prim.SparseRows), n.Is(mapsEachElement...),
		n.Is(mapsEachImage...) && rowed == 0 && t.axis == 0 && (alone || n.Is(prim.MaxPool) && n.Args[0] == n.Args[1]),
		n.Is(mapsEachLine...) && op.Axis != t.axis && (alone && rowed == 0 || n.Is(prim.Concat, prim.ScaledCumsum)):
		for _, arg := range args {
			if n.Is(prim.Concat, prim.ScaledCumsum) && arg.as(nil, arg.axis) != t.as(nil, t.axis) {
				return tracked{}
			}
		}
		return t.as(build.Apply(op, nodes...), t.axis)
	}
	return tracked{}
}

// These kinds treat each element, each image along axis 0, or each line along their axis, apart from the others.
var (
	mapsEachElement = []prim.Kind{prim.Probability, prim.StopGradient, prim.Kink, prim.Custom}
	mapsEachImage   = []prim.Kind{prim.Conv, prim.MaxPool}
	mapsEachLine    = []prim.Kind{prim.Sum, prim.Max, prim.Softmax, prim.LogSoftmax, prim.LogSumExp,
		prim.Slice, prim.Unslice, prim.Concat, prim.Gather, prim.Cumsum, prim.Cummax, prim.ScaledCumsum, prim.SparseProduct}
)
