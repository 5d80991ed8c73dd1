package contexts

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/csbo/csbo/internal/layout"
	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/solvers/internal/lower"
	"github.com/csbo/csbo/solvers/internal/outer"
)

// Given solves contexts that the caller has in hand. It compiles once for each shape of data, and is safe for concurrent use.
type Given struct {
	Problem model.Problem

	models program.Cache[*program.Model]
	shaped program.Cache[*shaped]
}

// shaped is the data for a number of samples of one shape, and its idle workers.
type shaped struct {
	*Data
	total [mostParts]int
	idle  sync.Pool
}

type givenWorker struct {
	*lower.Lanes
	x      []float64
	record lower.Record
	halt   outer.Halt
}

func newShaped(m *program.Model, samples int) *shaped {
	s := &shaped{Data: newData(m, lower.Adapting)}
	if s.total[0] = samples; samples == 1 {
		s.Access = OneSample
	}
	// One large sample is the sum of its rows, where the graph proves it.
	if samples == 1 && m.SampleNumbers() > mostResidentValues {
		kinds := make([][2]int, len(m.Eta.Fields))
		for t := range kinds {
			kinds[t][1] = s.batch(t)
		}
		if s.useRows(number(kinds)) {
			for t, p := range s.parts {
				s.total[p] = s.batch(t)
			}
		}
	}
	s.describe()
	return s
}

// Solve minimises the mean of g over some samples of one shape. It hands the solver to read, even if ctx ends the solve.
func (g *Given) Solve(ctx context.Context, x, xi model.Values, samples []model.Values, goal lower.Goal, read func(*lower.Solver)) error {
	samples, err := layout.OneMatrix(samples)
	if err != nil {
		return err
	}
	schema := model.Schema{Xi: layout.Fields(xi), Eta: layout.Fields(samples[0])}
	m, err := g.models.Get(func() (*program.Model, error) {
		return program.NewModel(g.Problem, schema, program.Options{LowerOnly: true})
	}, schema.Xi, schema.Eta)
	if err != nil {
		return err
	}
	if len(schema.Eta) == 0 {
		samples = samples[:1]
	}
	s, _ := g.shaped.Get(func() (*shaped, error) { return newShaped(m, len(samples)), nil }, schema.Xi, schema.Eta, []model.Field{{Shape: []int{len(samples)}}})
	c, err := s.viewOf(xi, samples)
	if err != nil {
		return err
	}
	w, err := s.worker(c.shape)
	if err != nil {
		return err
	}
	defer s.idle.Put(w)
	if err := errors.Join(ctx.Err(), m.X.Pack(w.x, x)); err != nil {
		return err
	}
	defer w.halt.With(ctx)()
	w.XChanged()
	clear(w.record)
	w.Load = func(eta model.Values, block int, _, _ bool) { s.loadBlock(eta, c, block, false, true) }
	defer func() { w.Load = nil }() // It holds the caller's data.
	s.load(w.Solvers[0], c)
	err = w.SolveEach([]lower.Record{w.record}, goal, false, func(solver *lower.Solver) error {
		_, err := solver.Solve(w.record, goal)
		if err == nil || errors.Is(err, program.ErrHalted) {
			read(solver)
		}
		return err
	})
	if errors.Is(err, program.ErrHalted) {
		return ctx.Err()
	}
	return err
}

func (s *shaped) viewOf(xi model.Values, samples []model.Values) (*view, error) {
	m, c := s.sample, s.newView()
	if err := m.Xi.Check(xi); err != nil {
		return nil, err
	}
	for i, t := range xi {
		c.xi[i] = t.Data
	}
	for _, eta := range samples {
		if err := m.Eta.Check(eta); err != nil {
			return nil, err
		}
		for i, field := range m.Eta.Fields {
			if data := eta.Get(field.Name); c.columns[i] == nil {
				c.columns[i] = slices.Clip(data)
			} else {
				c.columns[i] = append(c.columns[i], data...)
			}
		}
	}
	c.total, c.used = s.total, s.total
	c.shape = s.shapeOf(c)
	return c, nil
}

func (s *shaped) worker(of shape) (*givenWorker, error) {
	if w, ok := s.idle.Get().(*givenWorker); ok {
		return w, nil
	}
	p, err := s.problem(of)
	if err != nil {
		return nil, err
	}
	w := &givenWorker{x: p.X.New(), record: make(lower.Record, lower.RecordSize(p.Model, true))}
	if w.Lanes, err = p.NewLanes(program.Worker{X: w.x, Lanes: 1, Halt: &w.halt.Flag}); err != nil {
		return nil, err
	}
	w.Blocks = of.blocks
	return w, nil
}
