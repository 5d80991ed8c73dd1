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
	// Method is [RTMLMC] with its defaults if nil.
	Method Method

	// Iterations and Time are budgets: the run stops at the first that is
	// reached, and zero means no limit. Time leaves out compiling and Callback.
	Iterations int
	Time       time.Duration

	// OuterStep gives α_k for k = 1, 2, …. Each method has its default.
	OuterStep Schedule
	// InnerStep gives β_t for t = 0, 1, …, and is Harmonic(1, 10) by default.
	// If g's curvature in y lies between μ and L, use Harmonic(2/μ, 2L/μ).
	InnerStep Schedule

	// Contexts is the size of a minibatch, 1 by default.
	Contexts int
	// Workers is how many goroutines share a minibatch, GOMAXPROCS by default.
	// It never changes the result.
	Workers int
	// Seed fixes the start of x and every draw.
	Seed   uint64
	Engine autodiff.Engine

	// Start replaces the problem's initialisers of x.
	Start model.Values
	// Callback is called after each iteration. It returns [ErrStop] to end the
	// run without an error; any other error ends it with that error.
	Callback   func(Progress) error
	spareCores bool
}

// resolved checks the settings and fills in their defaults.
func (s Settings) resolved() (Settings, error) {
	for _, count := range []struct {
		name  string
		value int64
	}{{"Iterations", int64(s.Iterations)}, {"Time", int64(s.Time)}, {"Contexts", int64(s.Contexts)}, {"Workers", int64(s.Workers)}} {
		if count.value < 0 {
			return s, fmt.Errorf("invalid setting: %s is negative (%d)", count.name, count.value)
		}
	}
	if _, err := s.Engine.MarshalText(); err != nil {
		return s, fmt.Errorf("invalid setting: %w", err)
	}
	if s.Method == nil {
		s.Method = RTMLMC{}
	}
	if method := reflect.ValueOf(s.Method); method.Kind() == reflect.Pointer && method.IsNil() {
		return s, errors.New("invalid setting: Method is a nil pointer")
	}
	var err error
	if s.Method, err = s.Method.resolved(); err != nil {
		return s, fmt.Errorf("invalid setting: %w", err)
	}
	if s.OuterStep == nil {
		s.OuterStep = s.Method.defaultOuterStep()
	}
	if s.InnerStep == nil {
		s.InnerStep = Harmonic(1, 10)
	}
	s.Contexts = cmp.Or(s.Contexts, 1)
	s.spareCores = min(cmp.Or(s.Workers, runtime.GOMAXPROCS(0)), runtime.GOMAXPROCS(0)) >= 2*s.Contexts
	s.Workers = min(cmp.Or(s.Workers, runtime.GOMAXPROCS(0)), s.Contexts)

	_, outer := stepSize("OuterStep", s.OuterStep, 1)
	_, inner := stepSize("InnerStep", s.InnerStep, 0)
	return s, errors.Join(outer, inner)
}
