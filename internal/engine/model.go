// Package engine turns a problem into what solvers run: the chains of the inner
// loop and the Lagrangian's gradients, on the compiled engine or on gorgonia's
// tape. Package autodiff is its public face.
package engine

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/csbo/csbo/internal/compiler/importer"
	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/kernel"
	"github.com/csbo/csbo/internal/compiler/passes"
	"github.com/csbo/csbo/internal/compiler/prim"
	"github.com/csbo/csbo/model"
)

// Options choose how a model runs. Only tests set more than Tape.
type Options struct {
	Tape bool
	// LowerOnly leaves f out, so that the data need hold only what g reads.
	LowerOnly bool
	// ISA is the best available if nil.
	ISA        *kernel.ISA
	Skip       passes.Skip
	NoHoisting bool
}

// Model is a checked problem for one shape of data. It is safe for concurrent use.
type Model struct {
	Signature
	options Options
	problem model.Problem
	f, g    *function
	starts  []*function

	programs    programs
	secondOrder *atomic.Bool
}

// NewModel builds f, g and y's start, and refuses what cannot be solved.
func NewModel(problem model.Problem, schema model.Schema, options Options) (*Model, error) {
	if len(problem.X) == 0 || len(problem.Y) == 0 {
		return nil, errors.New("the problem must declare at least one variable in X and one in Y")
	}
	options.ISA = cmp.Or(options.ISA, kernel.Best())
	m := &Model{options: options, problem: problem, secondOrder: new(atomic.Bool)}
	m.programs = m.newPrograms()
	var err error
	if m.Signature, err = NewSignature(declared(problem.X), nil, schema.Eta, schema.Xi); err != nil {
		return nil, err
	}
	if err = m.importStarts(); err != nil {
		return nil, err
	}
	if !options.LowerOnly {
		if m.f, err = m.importObjective("f", problem.F); err != nil {
			return nil, err
		}
	}
	if m.g, err = m.importObjective("g", problem.G); err != nil {
		return nil, err
	}
	p := m.point()
	g := m.g.at(p)
	for i, y := range p.y {
		if !ir.Influenced(g, y)[g] {
			return nil, fmt.Errorf("g does not depend on y %q, so the lower level cannot determine it", m.Y.Fields[i].Name)
		}
	}
	return m, nil
}

func declared(vars []model.Var) []model.Field {
	fields := make([]model.Field, len(vars))
	for i, v := range vars {
		fields[i] = model.Field{Name: v.Name, Shape: v.Shape}
	}
	return fields
}

func (m *Model) importObjective(name string, build model.Func) (*function, error) {
	f, err := importFunction(name, build, m.Signature)
	switch {
	case err != nil:
		return nil, err
	case f.root.Size() != 1:
		return nil, fmt.Errorf("%s has shape %v, but must be a scalar: reduce it with ops.Mean or ops.Sum", name, f.root.Shape)
	case m.options.Tape && f.tapeFault != nil:
		return nil, fmt.Errorf("the tape cannot run %s: %w", name, f.tapeFault)
	}
	f.root = ir.Build.Reshape(f.root, nil)
	return f, nil
}

// importStarts also settles y's shapes, which a start may supply.
func (m *Model) importStarts() (err error) {
	fields := declared(m.problem.Y)
	for i, v := range m.problem.Y {
		start := &function{signature: Signature{X: m.X, Xi: m.Xi}}
		if build, ok := v.Init.(model.Start); ok && build != nil {
			start, err = importFunction(fmt.Sprintf("the start of y %q", v.Name),
				func(x, _, _, xi model.Inputs) *gorgonia.Node { return build(x, xi) }, start.signature)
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
	m.Y, err = NewLayout("y", fields)
	return err
}

func fixedStart(v model.Var, index int) (*ir.Node, error) {
	l, err := NewLayout("y", declared([]model.Var{v}))
	if err != nil {
		return nil, err
	}
	t := l.View(l.New())[0]
	err = fill(l.Role, v, t, NewStream(0, ForLowerStart, 0, index))
	return ir.NewConstant(prim.Tensor{Shape: l.shape(0), Data: t.Data}), err
}

func (m *Model) start(p point) []*ir.Node {
	nodes := make([]*ir.Node, len(m.starts))
	for i, start := range m.starts {
		nodes[i] = start.at(p)
	}
	return nodes
}

// InitialX runs the initialisers of x.
func InitialX(problem model.Problem, seed uint64) (Layout, []float64, error) {
	l, err := NewLayout("x", declared(problem.X))
	if err != nil {
		return l, nil, err
	}
	x := l.New()
	for i, t := range l.View(x) {
		if _, ok := problem.X[i].Init.(model.Start); ok {
			return l, nil, fmt.Errorf("x %q starts from a graph, which only y can: use a model.Fill", t.Name)
		}
		if err := fill("x", problem.X[i], t, NewStream(seed, ForUpperStart, 0, i)); err != nil {
			return l, nil, err
		}
	}
	return l, x, Constraint{"x", problem.X}.Project(l.View(x))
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
	if err := Protect(func() error { return init(rng, t) }); err != nil {
		return fmt.Errorf("initialising %s %q: %w", role, v.Name, err)
	}
	if bad := kernel.Best().FirstNonFinite(t.Data); bad >= 0 {
		return fmt.Errorf("initialising %s %q: element %d is %v", role, v.Name, bad, t.Data[bad])
	}
	return nil
}

// Protect runs a user's code and returns its panic as an error.
func Protect(call func() error) (err error) {
	defer importer.Recover(&err)
	return call()
}
