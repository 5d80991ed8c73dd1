// Package checkpoint saves the state of a run as named arrays, and loads it again.
package checkpoint

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/csbo/csbo/internal/layout"
	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/model"
)

// Persister is a part of a run that has state. One method both saves and loads
// it, so the two cannot disagree. All but the outer loop use [State.Private].
type Persister interface {
	Persist(*State)
}

// private starts the name of every array that a later release may drop.
const private = "private/"

// State carries a run to or from named arrays.
type State struct {
	x layout.Layout
	// prefix starts the names of the part that is being kept.
	prefix string
	// Saving appends to arrays, and loading reads from.
	arrays model.Values
	from   source
	// migrated says that the settings are unknown, so that a part which does not fit is no damage.
	migrated bool
	err      error
}

// source holds the arrays that are being loaded.
type source interface {
	has(prefix string) bool
	read(name string, into []float64) error
}

// collected is the source of what [Collect] returned.
type collected model.Values

func (c collected) has(prefix string) bool {
	return slices.ContainsFunc(c, func(t model.Tensor) bool { return strings.HasPrefix(t.Name, prefix) })
}

func (c collected) read(name string, into []float64) error {
	stored := model.Values(c).Get(name)
	if len(stored) != len(into) {
		return fmt.Errorf("its array %q has %d numbers instead of %d", name, len(stored), len(into))
	}
	copy(into, stored)
	return nil
}

// Collect returns a part's state, in arrays that may share its memory.
func Collect(x layout.Layout, part Persister) model.Values {
	s := State{x: x}
	part.Persist(&s)
	return s.arrays
}

// Restore gives a part the state in the arrays.
func Restore(x layout.Layout, part Persister, arrays model.Values) error {
	s := State{x: x, from: collected(arrays)}
	part.Persist(&s)
	return s.err
}

// Private keeps a part's own state, of at least one array, under its name and version. Raise the
// version with any change to what persist keeps. Where a file has another version or none, persist is not
// called and the result is false: the part must start anew from the step rule's answer, which is already loaded.
// A part that is kept inside another is dropped with it.
func (s *State) Private(name string, version int, persist func(*State)) (kept bool) {
	outer, sound := s.prefix, s.err == nil
	name = fmt.Sprintf("%s%s/%d/", private, name, version)
	if !s.Has(name) {
		return false
	}
	s.prefix += name
	persist(s)
	if s.prefix = outer; s.migrated && sound && s.err != nil {
		s.err = nil
		return false
	}
	return true
}

// Loading reports whether the state flows into the run.
func (s *State) Loading() bool { return s.from != nil }

// Has is false only when loading, if no array's name starts with the prefix.
func (s *State) Has(prefix string) bool { return !s.Loading() || s.from.has(s.prefix+prefix) }

// Array keeps numbers in a shape.
func (s *State) Array(name string, shape []int, data []float64) {
	if s.Loading() {
		s.err = cmp.Or(s.err, s.from.read(s.prefix+name, data))
	} else {
		s.arrays = append(s.arrays, model.Tensor{Name: s.prefix + name, Shape: shape, Data: data})
	}
}

func (s *State) add(prefix string, arrays model.Values) {
	for _, t := range arrays {
		s.Array(prefix+t.Name, t.Shape, t.Data)
	}
}

// Vector keeps a flat vector as one array for each of its tensors.
func (s *State) Vector(name string, l layout.Layout, flat []float64) { s.add(name+"/", l.View(flat)) }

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
	if s.Number(name, &value); !s.Loading() {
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
