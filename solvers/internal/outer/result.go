package outer

import (
	"math"
	"time"

	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/solvers/internal/checkpoint"
)

// Progress is the state of a run after an iteration.
type Progress struct {
	Iteration, Level int
	Counts           program.Work
	Elapsed          time.Duration
}

// Answer is an x, with F and the length of its projected gradient there. Those are NaN if they are not known.
type Answer struct {
	X                       []float64
	Objective, Stationarity float64
	// Violation and Multipliers are those of the requirements. Unmet says that x is not yet known to meet them, or to have a feasible y.
	Violation   float64
	Multipliers []float64
	Unmet       bool
}

// Unmeasured is an x of which nothing is known.
func Unmeasured(x []float64) Answer {
	return Answer{X: x, Objective: math.NaN(), Stationarity: math.NaN()}
}

// Persist saves or loads all but X, under a prefix. Multipliers must have its length.
func (a *Answer) Persist(s *checkpoint.State, prefix string) {
	s.Number(prefix+"objective", &a.Objective)
	s.Number(prefix+"stationarity", &a.Stationarity)
	s.Number(prefix+"violation", &a.Violation)
	s.Flag(prefix+"unmet", &a.Unmet)
	if len(a.Multipliers) > 0 {
		s.Array(prefix+"multipliers", []int{len(a.Multipliers)}, a.Multipliers)
	}
}

// Result is the outcome of a run.
type Result struct {
	Answer
	Progress
	Status        Status
	BestIteration int
	BestMetric    float64
	// Report is a [Reporter]'s.
	Report any
	// Notices are about the checkpoint.
	Notices []string
}

// Status says why a run ended. It converts to solvers.Status, so add new ones at the end.
type Status int

// The statuses.
const (
	Failed Status = iota
	Diverged
	Cancelled
	Stopped
	IterationLimit
	TimeLimit
	InnerStepLimit
	OutOfPatience
	Converged
	Stuck
)

// End is a reason to stop that is no error.
type End Status

func (End) Error() string { return "the run has ended" }
