package solvers

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"runtime"
	"time"

	"github.com/csbo/csbo/autodiff"
	"github.com/csbo/csbo/model"
)

// Settings configures a run. Only a budget is required.
type Settings struct {
	// Method is [Auto] if nil.
	Method Method

	// Iterations, InnerSteps and Time are budgets, and zero means no limit. The
	// run stops at the first that is reached; InnerSteps lets an iteration end.
	// Time leaves out compiling, Callback, Monitor and Checkpoint.
	Iterations int
	InnerSteps int64
	Time       time.Duration

	// OuterStep gives α_k for k = 1, 2, …, and InnerStep gives β_t for t = 0, 1, ….
	// Each method has its defaults. If g's curvature in y lies between μ and L,
	// a good InnerStep is Harmonic(2/μ, 2L/μ).
	OuterStep, InnerStep Schedule
	// Optimiser turns estimates into the directions of the outer steps. It is
	// [Adam] for [Auto], and [SGD] for the other methods.
	Optimiser Optimiser
	// Clip, if set, shortens any longer estimate of ∇F to this length.
	Clip float64

	// Contexts is the size of a minibatch: up to 8 for [Auto], and 1 for the other methods.
	Contexts int
	// Workers is how many goroutines a run may use, GOMAXPROCS by default.
	// It never changes the result.
	Workers int
	// Cluster, if set, divides each minibatch among processes. It never changes the result.
	Cluster Cluster
	// Seed fixes the start of x and every draw.
	Seed   uint64
	Engine autodiff.Engine

	// Start replaces the problem's initialisers of x.
	Start model.Values
	// Callback is called after each iteration. It returns [ErrStop] to end the
	// run without an error; any other error ends it with that error.
	Callback   func(Progress) error
	Monitor    Monitor
	Checkpoint Checkpoint
}

// check finds the faults that need no model, and gives Method and Workers their defaults.
func (s *Settings) check() error {
	for _, count := range []struct {
		name  string
		value int64
	}{
		{"Iterations", int64(s.Iterations)}, {"InnerSteps", s.InnerSteps}, {"Time", int64(s.Time)},
		{"Contexts", int64(s.Contexts)}, {"Workers", int64(s.Workers)},
		{"Monitor.Every", int64(s.Monitor.Every)}, {"Monitor.Patience", int64(s.Monitor.Patience)}, {"Checkpoint.Every", int64(s.Checkpoint.Every)},
	} {
		if count.value < 0 {
			return fmt.Errorf("%s is negative (%d)", count.name, count.value)
		}
	}
	for name, part := range map[string]any{"Method": s.Method, "Optimiser": s.Optimiser, "Checkpoint.History": s.Checkpoint.History} {
		if v := reflect.ValueOf(part); v.Kind() == reflect.Pointer && v.IsNil() {
			return fmt.Errorf("%s is a nil pointer", name)
		}
	}
	switch {
	case s.Clip != 0 && !positive(s.Clip):
		return fmt.Errorf("the length Clip is %v, and must be positive and finite", s.Clip)
	case s.Monitor.Metric == nil && s.Monitor.Every+s.Monitor.Patience > 0:
		return errors.New("the Monitor has no Metric")
	}
	if s.Method == nil {
		s.Method = Auto{}
	}
	s.Workers = cmp.Or(s.Workers, runtime.GOMAXPROCS(0))

	_, err := s.Engine.MarshalText()
	if s.OuterStep != nil && err == nil {
		_, err = s.OuterStep.checked("OuterStep", 1)
	}
	if s.InnerStep != nil && err == nil {
		_, err = s.InnerStep.checked("InnerStep", 0)
	}
	return err
}

// fill gives the fields that are not set a method's defaults.
func (s *Settings) fill(outer, inner Schedule, optimiser Optimiser, contexts int) {
	if s.OuterStep == nil {
		s.OuterStep = outer
	}
	if s.InnerStep == nil {
		s.InnerStep = inner
	}
	if s.Optimiser == nil {
		s.Optimiser = optimiser
	}
	s.Contexts = cmp.Or(s.Contexts, contexts)
}

func invalid(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("invalid setting: %w", err)
}

// orDefault replaces a zero, and refuses what is not positive.
func orDefault[T int | float64](name string, value *T, standard T) error {
	if *value = cmp.Or(*value, standard); !positive(float64(*value)) {
		return invalid(fmt.Errorf("%s is %v, and must be positive and finite", name, *value))
	}
	return nil
}
