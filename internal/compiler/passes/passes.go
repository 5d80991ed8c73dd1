// Package passes rewrites IR programs into faster ones that compute the same.
// Each pass looks at ops, shapes and stages only, and any may be left out.
package passes

import (
	"fmt"
	"slices"

	"github.com/csbo/csbo/internal/compiler/ir"
)

var build = ir.Build

type pass struct {
	name string
	run  func(ir.Program) ir.Program
}

// tidy runs before differentiation too, so that what f and g share is differentiated once.
var tidy = []pass{{"simplify", simplify}, {"cse", shareCommon}}

var pipeline = slices.Concat(
	tidy,
	[]pass{{"expand", expand}, {"concat", concatSlices}, {"compress", compress}, {"layout", chooseLayouts}, {"split", split}},
	tidy,
	[]pass{{"orient", orientProducts}, {"cse", shareCommon}, {"sparse", keepSparse}, {"fuse", fuse}, {"cse", shareCommon}},
)

// exact holds the last passes, which change no bit of any result.
var exact = []pass{{"stack", stack}, {"view", viewSlices}}

// Names lists the passes.
func Names() []string {
	var names []string
	for _, p := range slices.Concat(pipeline, exact) {
		if !slices.Contains(names, p.name) {
			names = append(names, p.name)
		}
	}
	return names
}

// Skip lists passes to leave out.
type Skip []string

// Tidy simplifies one expression and shares its common parts.
func (skip Skip) Tidy(n *ir.Node) *ir.Node { return skip.TidyAll(n)[0] }

// TidyAll is [Skip.Tidy] for several expressions, which share their common parts too.
func (skip Skip) TidyAll(nodes ...*ir.Node) []*ir.Node {
	program := ir.Program{{}}
	for _, n := range nodes {
		program[0].Outputs = append(program[0].Outputs, ir.Output{Node: n})
	}
	for _, p := range tidy {
		if !slices.Contains(skip, p.name) {
			program = p.run(program)
		}
	}
	return program.Roots()
}

// Optimise runs the passes, and verifies the program. Each edit
// comes once the arithmetic is settled, so an entry that it makes of another's
// outputs gives the same bits.
func (skip Skip) Optimise(program ir.Program, edits ...func(ir.Program) ir.Program) (ir.Program, error) {
	all := slices.Clone(pipeline)
	for _, edit := range edits {
		all = append(all, pass{"edit", edit})
	}
	for _, p := range append(all, exact...) {
		if !slices.Contains(skip, p.name) {
			program = p.run(program)
		}
	}
	if err := program.Verify(); err != nil {
		return nil, fmt.Errorf("internal error in the compiler: %w", err)
	}
	return program, nil
}
