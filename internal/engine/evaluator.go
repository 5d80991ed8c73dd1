package engine

import (
	"slices"

	"github.com/csbo/csbo/internal/compiler/exec"
	"github.com/csbo/csbo/internal/compiler/ir"
)

// Evaluator answers queries at one point, on one goroutine. Its vectors follow
// the model's layouts; write into them, and never replace them.
type Evaluator struct {
	Model            *Model
	X, Y, Z, Eta, Xi []float64
	Lambda           *float64

	Value, F     *float64
	GradX, GradY []float64

	memory   memory
	machines [queries]*exec.Machine
	tapes    [queries]*tape
}

// NewEvaluator allocates a point of zeros.
func (m *Model) NewEvaluator() *Evaluator {
	e := &Evaluator{Model: m, memory: memory{}}
	vector := func(l Layout, owner string) []float64 {
		flat := l.New()
		e.memory.bind(l, owner, flat, l.Size)
		return flat
	}
	e.X, e.Y, e.Z, e.Eta, e.Xi = vector(m.X, "x"), vector(m.Y, "y"), vector(m.Y, "z"), vector(m.Eta, "eta"), vector(m.Xi, "xi")
	e.GradX, e.GradY = vector(m.X, "gradX"), vector(m.Y, "gradY")
	e.Lambda, e.Value, e.F = e.memory.scalar("lambda"), e.memory.scalar("value"), e.memory.scalar("f")
	return e
}

// Moved must follow each change of X or Xi.
func (e *Evaluator) Moved() {
	for _, machine := range e.machines {
		if machine != nil {
			machine.Changed(ir.Outer)
		}
	}
}

// Run answers a query. A model for the tape answers Lower and Lagrangian there.
func (e *Evaluator) Run(q Query) error {
	if e.Model.options.Tape && (q == Lower || q == Lagrangian) {
		return e.runTape(q)
	}
	return e.runCompiled(q)
}

func (e *Evaluator) runCompiled(q Query) error {
	if e.machines[q] == nil {
		program, err := e.Model.programs[q]()
		if err != nil {
			return err
		}
		e.machines[q] = e.Model.newMachine(program, e.memory, 1)
	}
	return e.machines[q].Run(0)
}

func (e *Evaluator) runTape(q Query) (err error) {
	m := e.Model
	if e.tapes[q] == nil && q == Lower {
		e.tapes[q], err = m.lowerTape()
	} else if e.tapes[q] == nil {
		e.tapes[q], err = m.lagrangianTape("y", "z", "lambda", false)
	}
	if err != nil {
		return err
	}
	results, err := e.tapes[q].run(e.memory)
	if err != nil {
		return err
	}
	gradients, scalars := m.Y.View(e.GradY), []*float64{e.Value}
	if q == Lagrangian {
		gradients, scalars = slices.Concat(m.X.View(e.GradX), gradients), append(scalars, e.F)
	}
	for i, gradient := range gradients {
		copy(gradient.Data, results[i])
	}
	for i, scalar := range scalars {
		*scalar = results[len(gradients)+i][0]
	}
	return nil
}
