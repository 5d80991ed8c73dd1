package ir

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/csbo/csbo/internal/compiler/prim"
)

// Label names what n does, apart from its arguments and a constant's data.
func (n *Node) Label() string { return string(n.AppendLabel(nil)) }

// AppendLabel appends [Node.Label].
func (n *Node) AppendLabel(text []byte) []byte {
	switch n.Form {
	case Input:
		return append(text, n.Slot...)
	case Constant:
		return append(text, "constant"...)
	case Foreign:
		return fmt.Appendf(text, "fallback[%v]", n.Foreign)
	case Combine:
		text = append(text, "combine"...)
		for _, count := range n.Terms {
			text = strconv.AppendInt(append(text, ' '), int64(count), 10)
		}
		return text
	case Gemm:
		text = append(text, "gemm"...)
		for _, transposed := range n.TransA {
			text = strconv.AppendBool(append(text, ' '), transposed)
		}
		return text
	case View:
		return n.Op.Append(append(text, "view "...))
	case ScatterAdd:
		return fmt.Appendf(text, "scatteradd[axis %d]", n.Op.Axis)
	}
	return n.Op.Append(text)
}

// String lists the program: first what is hoisted, by stage, then each entry.
func (p Program) String() string {
	var text strings.Builder
	names := namer{}
	list := func(nodes []*Node, stage Stage) {
		for _, n := range nodes {
			if n.Stage == stage && len(n.Args) > 0 && !n.Is(prim.Reshape) {
				fmt.Fprintf(&text, "  %s %v = %s\n", names.of(n), n.Shape, names.formula(n))
			}
		}
	}
	all := Sort(p.Roots()...)
	for stage, title := range []string{Fixed: "once", Outer: "once for each x", Context: "once for each context"} {
		fmt.Fprintf(&text, "%s:\n", title)
		list(all, Stage(stage))
	}
	for _, entry := range p {
		fmt.Fprintf(&text, "%s:\n", entry.Name)
		list(Sort(Program{entry}.Roots()...), Inner)
		for _, output := range entry.Outputs {
			fmt.Fprintf(&text, "  %s ← %s\n", output.Slot, names.of(output.Node))
		}
	}
	return text.String()
}

// namer numbers computed values in the order of their first mention.
type namer map[*Node]int

func (names namer) of(n *Node) string {
	n = n.Unshaped()
	if number, ok := n.Number(); ok {
		return fmt.Sprint(number)
	}
	if len(n.Args) == 0 {
		return n.Label()
	}
	if _, ok := names[n]; !ok {
		names[n] = len(names)
	}
	return fmt.Sprint("t", names[n])
}

func (names namer) join(nodes []*Node, separator string) string {
	parts := make([]string, len(nodes))
	for i, n := range nodes {
		parts[i] = names.of(n)
	}
	return strings.Join(parts, separator)
}

func (names namer) formula(n *Node) string {
	var terms []string
	var scaled [][]*Node
	switch n.Form {
	case Combine:
		scaled = n.Factors()
	case Gemm:
		var products [][]*Node
		products, scaled = n.Operands()
		for i, pair := range products {
			terms = append(terms, names.join(pair, map[bool]string{false: " @ ", true: "ᵀ @ "}[n.TransA[i]]))
		}
	default:
		return fmt.Sprintf("%s(%s)", n.Label(), names.join(n.Args, ", "))
	}
	for _, factors := range scaled {
		terms = append(terms, names.join(factors, "·"))
	}
	return strings.Join(terms, " + ")
}
