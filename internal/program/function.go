package program

import (
	"fmt"
	"slices"

	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/internal/compiler/importer"
	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/layout"
	"github.com/csbo/csbo/model"
)

// point is one IR node for each tensor of a signature.
type point struct{ x, y, eta, xi []*ir.Node }

// newPoint makes fresh inputs in the slots x, y, eta and xi.
func newPoint(s layout.Signature) point {
	return point{inputs(s.X, "x", ir.Outer, false), inputs(s.Y, "y", ir.Inner, true), inputs(s.Eta, "eta", ir.Inner, true), inputs(s.Xi, "xi", ir.Context, true)}
}

func (p point) all() []*ir.Node { return slices.Concat(p.x, p.y, p.eta, p.xi) }

// at replaces y.
func (p point) at(y []*ir.Node) point {
	p.y = y
	return p
}

// function is a user's function, imported.
type function struct {
	name      string
	build     model.Func
	signature layout.Signature
	root      *ir.Node
	tapeFault error
	// tidy says that the root has been simplified.
	tidy bool
}

func importFunction(name string, build model.Func, s layout.Signature) (*function, error) {
	if build == nil {
		return nil, fmt.Errorf("%s is nil", name)
	}
	f := &function{name: name, build: build, signature: s}
	imported, err := importer.Import(func(g *importer.Graph) *gorgonia.Node {
		return graph{g, map[*ir.Node]*gorgonia.Node{}}.call(f, newPoint(s))
	})
	if err != nil {
		return nil, fmt.Errorf("building %s: %w", name, err)
	}
	f.root, f.tapeFault = imported.Root, imported.TapeFault
	return f, f.checkLargest(1)
}

// at instantiates the function.
func (f *function) at(p point) *ir.Node { return p.substitution(f.signature)(f.root) }

// substitution puts the point into any function of that signature.
func (p point) substitution(s layout.Signature) ir.Mapping {
	bySlot := map[string]*ir.Node{}
	for l, nodes := range map[*layout.Layout][]*ir.Node{&s.X: p.x, &s.Y: withPrices(s.Y, p.y), &s.Eta: p.eta, &s.Xi: p.xi} {
		for i := range l.Fields {
			bySlot[slot(*l, l.Role, i)] = nodes[i]
		}
	}
	return ir.Substitute(bySlot)
}
