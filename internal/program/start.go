package program

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/csbo/csbo/internal/compiler/gop"
	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/kernel"
	"github.com/csbo/csbo/internal/compiler/prim"
	"github.com/csbo/csbo/internal/draw"
	"github.com/csbo/csbo/internal/layout"
	"github.com/csbo/csbo/internal/protect"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/ops"
)

// importStarts also settles y's shapes, which a start may supply.
func (m *Model) importStarts() (err error) {
	fields := declared(m.problem.Y)
	// The declared shapes are checked before a start is filled in, and the others after.
	if m.Y, err = layout.New("y", fields); err != nil {
		return err
	}
	if err = checkVectors(m.Signature); err != nil {
		return err
	}
	together := m.importStartsTogether()
	for i, v := range m.problem.Y {
		start := &function{name: fmt.Sprintf("the start of y %q", v.Name), signature: layout.Signature{X: m.X, Xi: m.Xi}}
		if together[i] != nil {
			start.root = together[i]
		} else if build, ok := v.Init.(model.Start); ok && build != nil {
			start, err = importFunction(start.name, func(x, _, _, xi model.Inputs) *gorgonia.Node { return build(x, xi) }, start.signature)
		} else {
			start.root, err = fixedStart(v, i)
		}
		if err != nil {
			return err
		}
		if shape := start.root.Shape; v.Shape != nil && !shape.Equal(prim.Shape(v.Shape)) {
			return fmt.Errorf("shape mismatch: y %q is declared as %v, but its start is %v", v.Name, prim.Shape(v.Shape), shape)
		}
		fields[i].Shape, m.starts = tensor.Shape(start.root.Shape), append(m.starts, start)
	}
	if m.Y, err = layout.New("y", fields); err != nil {
		return err
	}
	return checkVectors(m.Signature)
}

// importStartsTogether builds the starts that are graphs on one graph, since each graph needs a node for every
// tensor of x. It returns them by their place in y. After an error it returns none, so that each is tried alone and named.
func (m *Model) importStartsTogether() map[int]*ir.Node {
	var places []int
	for i, v := range m.problem.Y {
		if build, ok := v.Init.(model.Start); ok && build != nil {
			places = append(places, i)
		}
	}
	if len(places) < 2 {
		return nil
	}
	shapes := make([]prim.Shape, len(places))
	all, err := importFunction("the starts of y", func(x, _, _, xi model.Inputs) *gorgonia.Node {
		var flat []*gorgonia.Node
		for j, i := range places {
			start := m.problem.Y[i].Init.(model.Start)(x, xi)
			shapes[j], flat = gop.Nodes.Shape(start), append(flat, ops.Reshape(start, -1))
		}
		return ops.Concat(0, append(flat, ops.Reshape(x.Get(m.X.Fields[0].Name), -1))...) // x keeps the rest from being folded.
	}, layout.Signature{X: m.X, Xi: m.Xi})
	if err != nil {
		return nil
	}
	starts := map[int]*ir.Node{}
	for j, i := range places {
		starts[i] = ir.Build.Reshape(all.root.Args[j].Unshaped(), shapes[j])
	}
	return starts
}

func fixedStart(v model.Var, index int) (*ir.Node, error) {
	l, err := layout.New("y", declared([]model.Var{v}))
	if err != nil {
		return nil, err
	}
	t := l.View(l.New())[0]
	err = fill(l.Role, v, t, draw.NewStream(0, draw.ForLowerStart, 0, index))
	return ir.NewConstant(prim.Tensor{Shape: l.Shape(0), Data: t.Data}), err
}

func (m *Model) start(p point) []*ir.Node {
	nodes, at := make([]*ir.Node, len(m.starts)), p.substitution(layout.Signature{X: m.X, Xi: m.Xi})
	for i, start := range m.starts {
		nodes[i] = at(start.root)
	}
	return nodes
}

// InitialX runs the initialisers of x.
func InitialX(problem model.Problem, seed uint64) (layout.Layout, []float64, error) {
	l, err := layout.New("x", declared(problem.X))
	if err != nil {
		return l, nil, err
	}
	x := l.New()
	for i, t := range l.View(x) {
		if _, ok := problem.X[i].Init.(model.Start); ok {
			return l, nil, fmt.Errorf("x %q starts from a graph, which only y can: use a model.Fill", t.Name)
		}
		if err := fill("x", problem.X[i], t, draw.NewStream(seed, draw.ForUpperStart, 0, i)); err != nil {
			return l, nil, err
		}
	}
	return l, x, layout.Set{Role: "x", Vars: problem.X}.Project(l.View(x))
}

// InitialX is the model's own start.
func (m *Model) InitialX(seed uint64) ([]float64, error) {
	_, x, err := InitialX(m.problem, seed)
	return x, err
}

func fill(role string, v model.Var, t model.Tensor, rng *rand.Rand) error {
	init, _ := v.Init.(model.Fill)
	if init == nil {
		return nil
	}
	t.Shape = slices.Clone(t.Shape)
	if err := protect.Call(func() error { return init(rng, t) }); err != nil {
		return fmt.Errorf("initialising %s %q: %w", role, v.Name, err)
	}
	if bad := kernel.Best().FirstNonFinite(t.Data); bad >= 0 {
		return fmt.Errorf("initialising %s %q: element %d is %v", role, v.Name, bad, t.Data[bad])
	}
	return nil
}
