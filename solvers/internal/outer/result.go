package outer

import (
	"math"
	"time"

	"github.com/csbo/csbo/internal/program"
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
}

// Unmeasured is an x of which nothing is known.
func Unmeasured(x []float64) Answer { return Answer{x, math.NaN(), math.NaN()} }

func answerOf(r StepRule) Answer { return Answer{r.Answer(), r.Objective(), r.Stationarity()} }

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
