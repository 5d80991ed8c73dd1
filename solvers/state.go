package solvers

import (
	"fmt"
	"math"

	"gorgonia.org/tensor"

	"github.com/csbo/csbo/internal/engine"
	"github.com/csbo/csbo/model"
)

// state carries a run to or from named arrays. Each part has one persist method
// for both ways, so the two cannot disagree. The names are the checkpoint's format.
type state struct {
	x       engine.Layout
	arrays  model.Values
	loading bool
	err     error
}

// array shares data's memory when saving.
func (s *state) array(name string, shape tensor.Shape, data []float64) {
	if !s.loading {
		s.arrays = append(s.arrays, model.Tensor{Name: name, Shape: shape, Data: data})
	} else if stored := s.arrays.Get(name); len(stored) == len(data) {
		copy(data, stored)
	} else {
		s.fail(fmt.Errorf("its array %q has %d numbers instead of %d", name, len(stored), len(data)))
	}
}

func (s *state) fail(err error) {
	if s.err == nil {
		s.err = err
	}
}

// likeX keeps a vector in x's layout as one array for each variable.
func (s *state) likeX(name string, flat []float64) {
	for _, t := range s.x.View(flat) {
		s.array(name+"/"+t.Name, t.Shape, t.Data)
	}
}

func (s *state) number(name string, value *float64) {
	data := []float64{*value}
	s.array(name, nil, data)
	*value = data[0]
}

func persistCount[T ~int | ~int64](s *state, name string, count *T) {
	value := float64(*count)
	if s.number(name, &value); !s.loading {
		return
	}
	if value != math.Trunc(value) || value < -1 || value > math.MaxInt64/2 {
		s.fail(fmt.Errorf("its array %q holds %v, which is not a count", name, value))
	}
	*count = T(value)
}

func (c *Counts) persist(s *state, prefix string) {
	for i, count := range c.fields() {
		persistCount(s, prefix+countNames[i], count)
	}
}

// persist covers everything that the next iteration depends on.
func (r *run) persist(s *state) {
	persistCount(s, "iteration", &r.progress.Iteration)
	persistCount(s, "nanoseconds", &r.progress.Elapsed)
	r.progress.Counts.persist(s, "counts/")
	r.descent.persist(s)
	r.estimator.persist(s)
	r.monitor.persist(s)
}

func (r *run) arrays() model.Values {
	s := state{x: r.model.X}
	r.persist(&s)
	return s.arrays
}

func (r *run) restore(arrays model.Values) error {
	s := state{x: r.model.X, arrays: arrays, loading: true}
	r.persist(&s)
	return s.err
}
