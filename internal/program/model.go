package program

import (
	"cmp"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/kernel"
	"github.com/csbo/csbo/internal/compiler/passes"
	"github.com/csbo/csbo/internal/layout"
	"github.com/csbo/csbo/model"
)

// Options choose how a model runs. Only tests set the last four.
type Options struct {
	Tape bool
	// LowerOnly leaves f out, so that the data need hold only what g reads.
	LowerOnly bool
	// FixedSamples says that η never changes within a context.
	FixedSamples bool
	// ISA is the best available if nil.
	ISA                   *kernel.ISA
	Skip                  passes.Skip
	NoHoisting, NoJoining bool
}

// Model is a checked problem for one shape of data. It is safe for concurrent use.
type Model struct {
	layout.Signature
	Queries *Queries
	// Constraints are the problem's SubjectTo, and C lays their elements out.
	Constraints []Constraint
	C           layout.Layout

	options Options
	problem model.Problem
	f, g, c *function
	starts  []*function

	backend  backend
	compiled *Model
	// declared is the model that this one was derived from, or itself.
	declared    *Model
	secondOrder *atomic.Bool
}

// NewModel builds f, g and y's start, and refuses what cannot be solved.
func NewModel(problem model.Problem, schema model.Schema, options Options) (*Model, error) {
	if problem = withLowerLevel(problem); len(problem.X) == 0 || len(problem.Y) == 0 {
		return nil, errors.New("the problem must declare at least one variable in X and one in Y unless it has no G")
	}
	options.ISA = cmp.Or(options.ISA, kernel.Best())
	m := &Model{options: options, problem: problem, backend: inlined{}, secondOrder: new(atomic.Bool)}
	var err error
	if m.Signature, err = layout.NewSignature(declared(problem.X), nil, schema.Eta, schema.Xi); err != nil {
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
	if err = m.importConstraints(); err != nil {
		return nil, err
	}
	if err = m.checkObjectives(); err != nil {
		return nil, err
	}
	p := m.point()
	g := m.g.at(p)
	for i, y := range p.y {
		if !ir.Influenced(g, y)[g] && !m.constrains(p, y) {
			return nil, fmt.Errorf("g does not depend on y %q, so the lower level cannot determine it", m.Y.Fields[i].Name)
		}
	}
	m.Queries, m.compiled, m.declared = newQueries(m), m, m
	if !options.Tape {
		return m, nil
	}
	onTape := *m
	m.options.Tape, onTape.backend = false, newTaped(m.f, m.g)
	onTape.Queries = newQueries(&onTape)
	return &onTape, nil
}

// OnCompiled returns the model on the compiled engine.
func (m *Model) OnCompiled() *Model { return m.compiled }

func (m *Model) point() point { return newPoint(m.Signature) }

// SetX is where x must stay.
func (m *Model) SetX() layout.Set { return layout.Set{Role: "x", Vars: m.problem.X} }

// SetY is where y must stay.
func (m *Model) SetY() layout.Set { return layout.Set{Role: "y", Vars: m.problem.Y} }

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
	m.keepDefinite(f)
	return f, nil
}
