// Package checkpoint saves the state of a run as named arrays, and loads it again.
package checkpoint

import (
	"cmp"
	"fmt"
	"math"

	"github.com/csbo/csbo/internal/layout"
	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/model"
)

// Persister is a part of a run that has state. One method both saves and loads
// it, so the two cannot disagree. The names that it uses are the file's format.
type Persister interface {
	Persist(*State)
}

// State carries a run to or from named arrays.
type State struct {
	x       layout.Layout
	arrays  model.Values
	loading bool
	// version is that of the file being loaded, or 0.
	version int
	err     error
}

// Collect returns a part's state, in arrays that may share its memory.
func Collect(x layout.Layout, part Persister) model.Values {
	s := State{x: x}
	part.Persist(&s)
	return s.arrays
}

// Restore gives a part the state in the arrays.
func Restore(x layout.Layout, part Persister, arrays model.Values) error {
	s := State{x: x, arrays: arrays, loading: true}
	part.Persist(&s)
	return s.err
}

// Released reports whether a file of format 1 is being loaded. A part whose state has changed since then migrates it.
func (s *State) Released() bool { return s.version == 1 }

// Has reports whether the state being loaded has a vector in x's layout.
func (s *State) Has(name string) bool { return s.arrays.Get(name+"/"+s.x.Fields[0].Name) != nil }

// Array keeps numbers in a shape.
func (s *State) Array(name string, shape []int, data []float64) {
	if !s.loading {
		s.arrays = append(s.arrays, model.Tensor{Name: name, Shape: shape, Data: data})
	} else if stored := s.arrays.Get(name); len(stored) == len(data) {
		copy(data, stored)
	} else {
		s.err = cmp.Or(s.err, fmt.Errorf("its array %q has %d numbers instead of %d", name, len(stored), len(data)))
	}
}

// Vector keeps a flat vector as one array for each of its tensors.
func (s *State) Vector(name string, l layout.Layout, flat []float64) {
	for _, t := range l.View(flat) {
		s.Array(name+"/"+t.Name, t.Shape, t.Data)
	}
}

// LikeX is Vector in x's layout.
func (s *State) LikeX(name string, flat []float64) { s.Vector(name, s.x, flat) }

// Number keeps one number.
func (s *State) Number(name string, value *float64) {
	data := []float64{*value}
	s.Array(name, nil, data)
	*value = data[0]
}

// Count keeps a whole number from −1 up.
func Count[T ~int | ~int64](s *State, name string, count *T) {
	value := float64(*count)
	if s.Number(name, &value); !s.loading {
		return
	}
	if value != math.Trunc(value) || value < -1 || value > math.MaxInt64/2 {
		s.err = cmp.Or(s.err, fmt.Errorf("its array %q holds %v, which is not a count", name, value))
	}
	*count = T(value)
}

// Index keeps a whole number from 0 up to but excluding end.
func Index(s *State, name string, index *int, end int) {
	if Count(s, name, index); *index < 0 || *index >= end {
		s.err, *index = cmp.Or(s.err, fmt.Errorf("its array %q holds %d, which is out of range", name, *index)), 0
	}
}

// Flag keeps a truth value.
func (s *State) Flag(name string, flag *bool) {
	value := 0
	if *flag {
		value = 1
	}
	Index(s, name, &value, 2)
	*flag = value == 1
}

// Work keeps each of the counts.
func (s *State) Work(prefix string, work *program.Work) {
	names := [program.WorkFields]string{"contexts", "samples", "inner_steps", "grad_x_f", "grad_x_g", "grad_y_f", "grad_y_g", "hess_yy", "hess_xy"}
	for i, count := range work.Fields() {
		Count(s, prefix+names[i], count)
	}
}
