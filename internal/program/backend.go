package program

import "github.com/csbo/csbo/internal/compiler/ir"

// backend puts f or g into a rule. The rest of the rule is the same on both engines.
type backend interface {
	call(f *function, at point) *ir.Node
}

// inlined is the compiled engine. It hands the compiler the function's whole graph.
type inlined struct{}

func (inlined) call(f *function, at point) *ir.Node { return f.at(at) }
