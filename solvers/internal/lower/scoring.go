package lower

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/csbo/csbo/internal/layout"
	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/model"
)

// Compiler compiles a problem once for each shape of data. It is safe for concurrent use.
type Compiler struct {
	Problem model.Problem
	Purpose Purpose

	models   program.Cache[*program.Model]
	compiled program.Cache[*compiled]
}

// compiled is a problem for a number of samples, and its idle workers.
type compiled struct {
	*Problem
	// stacked says that the samples are one η, and not blocks.
	stacked bool
	idle    sync.Pool
}

// Model returns the model for a schema.
func (c *Compiler) Model(schema model.Schema) (*program.Model, error) {
	return c.models.Get(func() (*program.Model, error) {
		return program.NewModel(c.Problem, schema, program.Options{LowerOnly: c.Purpose == Adapting})
	}, schema.Xi, schema.Eta)
}

func (c *Compiler) get(m *program.Model, samples int) (*compiled, error) {
	return c.compiled.Get(func() (_ *compiled, err error) {
		found, stacked := &compiled{}, m
		if samples > 1 {
			stacked = m.Stacked(make([]int, len(m.Eta.Fields)), []int{samples})
		}
		if found.stacked = stacked != nil; !found.stacked {
			stacked = m
		}
		found.Problem, err = NewProblem(stacked, c.Purpose, found.stacked)
		return found, err
	}, m.Xi.Fields, m.Eta.Fields, []model.Field{{Shape: []int{samples}}})
}

type worker struct {
	*Solver
	x    []float64
	halt atomic.Bool
}

// With loads a context whose g is the mean over some samples of one shape, and hands its lane to a job.
func (c *Compiler) With(ctx context.Context, x, xi model.Values, samples []model.Values, job func(*Lane) error) error {
	m, err := c.Model(model.Schema{Xi: layout.Fields(xi), Eta: layout.Fields(samples[0])})
	if err != nil {
		return err
	}
	if len(m.Eta.Fields) == 0 {
		samples = samples[:1]
	}
	p, err := c.get(m, len(samples))
	if err != nil {
		return err
	}
	w, _ := p.idle.Get().(*worker)
	if w == nil {
		w = &worker{x: m.X.New()}
		if w.Solver, err = p.NewSolver(program.Worker{X: w.x, Lanes: 1, Halt: &w.halt}); err != nil {
			return err
		}
	}
	if err := errors.Join(ctx.Err(), m.X.Pack(w.x, x), w.load(m, p.stacked, xi, samples)); err != nil {
		return err
	}
	w.XChanged()
	stop := context.AfterFunc(ctx, func() { w.halt.Store(true) })
	if err = w.Each(1, job); !stop() {
		return ctx.Err()
	}
	w.Load = nil
	p.idle.Put(w)
	return err
}

func (w *worker) load(m *program.Model, stacked bool, xi model.Values, samples []model.Values) error {
	l := w.Lane(0)
	if err := m.Xi.Check(xi); err != nil {
		return err
	}
	for _, t := range l.Xi {
		copy(t.Data, xi.Get(t.Name))
	}
	for _, eta := range samples {
		if err := m.Eta.Check(eta); err != nil {
			return err
		}
	}
	tensors := l.Eta[:len(m.Eta.Fields)]
	if w.Blocks = 1; !stacked {
		w.Blocks, w.Load = len(samples), func(block int, _, _ bool) {
			for _, t := range tensors {
				copy(t.Data, samples[block].Get(t.Name))
			}
		}
		return nil
	}
	for _, t := range tensors {
		rest := t.Data
		for _, eta := range samples {
			rest = rest[copy(rest, eta.Get(t.Name)):]
		}
	}
	for _, weights := range l.Eta[len(tensors):] {
		copy(weights.Data, slices.Repeat([]float64{1 / float64(len(samples))}, len(samples)))
	}
	return nil
}
