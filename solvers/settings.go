package solvers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"reflect"
	"runtime"
	"time"

	"github.com/csbo/csbo/autodiff"
	"github.com/csbo/csbo/internal/ranks"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/solvers/internal/outer"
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
	// Tolerance is the share of F that may be left to gain where [Auto] has [Converged], 1e-10 by default.
	Tolerance float64

	// OuterStep gives α_k for k = 1, 2, …, and InnerStep gives β_t for t = 0, 1, ….
	// Each method has its defaults. If g's curvature in y lies between μ and L,
	// a good InnerStep is Harmonic(2/μ, 2L/μ).
	OuterStep, InnerStep Schedule
	// Optimiser turns estimates into the directions of the outer steps. [Auto]
	// has its own way, and the other methods use [SGD].
	Optimiser Optimiser
	// Clip, if set, shortens any longer estimate of ∇F to this length.
	Clip float64

	// Contexts is the size of a minibatch: [Auto] chooses it, and it is 1 for the other methods.
	Contexts int
	// Workers is how many goroutines a run may use: GOMAXPROCS by default, and at most.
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

// Monitor watches a metric, such as a loss on held-out data. The run then
// returns the x at which it was lowest, and can stop once it no longer falls.
type Monitor struct {
	// Metric must not modify or keep x. It is measured at the start, as Every
	// says, and at the end. NaN counts as no improvement.
	Metric func(ctx context.Context, x model.Values) (float64, error)
	// Every is the number of iterations between measurements. By default each
	// comes a tenth later than the last, and at least ten iterations, or one quasi-Newton step.
	Every int
	// Patience, if set, ends the run after that many measurements in a row
	// with no improvement. It may be the run's only budget.
	Patience int
}

// Cluster is a group of processes that each make the same call of [Minimize].
// Package cluster provides it, and nothing else can.
type Cluster interface{ ranks.Cluster }

// check finds the faults that need no model, and gives Method and Workers their defaults.
func (s *Settings) check() error {
	err := outer.Invalid(s.checkValues())
	if s.OuterStep != nil && err == nil {
		_, err = outer.Schedule(s.OuterStep).Checked("OuterStep", 1)
	}
	if s.InnerStep != nil && err == nil {
		_, err = outer.Schedule(s.InnerStep).Checked("InnerStep", 0)
	}
	s.Method, s.Workers = cmp.Or[Method](s.Method, Auto{}), cmp.Or(s.Workers, runtime.GOMAXPROCS(0))
	return err
}

func (s *Settings) checkValues() error {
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
	case s.Contexts > math.MaxInt32:
		return fmt.Errorf("the number of Contexts is %d, and must be at most %d", s.Contexts, math.MaxInt32)
	case s.Clip != 0 && !outer.Positive(s.Clip):
		return fmt.Errorf("the length Clip is %v, and must be positive and finite", s.Clip)
	case !(s.Tolerance >= 0 && s.Tolerance < 1):
		return fmt.Errorf("the Tolerance is %v, and must be between 0 and 1", s.Tolerance)
	case s.Monitor.Metric == nil && s.Monitor.Every+s.Monitor.Patience > 0:
		return errors.New("the Monitor has no Metric")
	}
	_, err := s.Engine.MarshalText()
	return err
}

// orDefault replaces a zero, and refuses what is not positive.
func orDefault[T int | float64](name string, value *T, standard T) error {
	if *value = cmp.Or(*value, standard); !outer.Positive(float64(*value)) {
		return outer.Invalid(fmt.Errorf("%s is %v, and must be positive and finite", name, *value))
	}
	return nil
}
