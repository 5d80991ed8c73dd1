package solvers

import (
	"errors"
	"fmt"

	"github.com/csbo/csbo/solvers/internal/lower"
	"github.com/csbo/csbo/solvers/internal/outer"
)

// ErrStop is what a callback returns to end a run without an error.
var ErrStop = errors.New("stopped by the callback")

// InfeasibleError reports a context in which no y meets the constraints, with a certificate: a weighted sum of them that no y
// can meet. Or it reports requirements that no x near the result's meets. That x then has the least violation. It has three fields:
//
//	Context     int      // its index in the table, or in the minibatch if it was drawn; −1 from an [Adapter], and for requirements
//	Constraints []string // the elements that cannot hold together, as in "element 2 of constraint 0 (AtMost)"
//	Required    bool     // whether they are requirements
type InfeasibleError = lower.Infeasible

// DivergenceError reports iterates that grew without bound or stopped being finite.
//
// [Auto] halves the step and goes on, up to 30 times. The setting is blamed as follows.
//
//   - InnerStep, if a replay of the inner loop goes a million times as far as one with β/1000. The replay runs
//     first of all, and whenever an estimate is ten times the longest checked.
//   - OuterStep, if a step is a million times the usual one and the last good x, or gradients stop being finite
//     where x has moved.
//   - HessianStep, if a baseline's series grows a millionfold.
type DivergenceError struct {
	// Iteration is where it was noticed.
	Iteration int
	// Setting is the step size to lower: "InnerStep", "OuterStep" or a baseline's "HessianStep".
	Setting string

	cause string
}

// Error names the iteration, the cause and the step size to lower.
func (e *DivergenceError) Error() string {
	return (&outer.Divergence{Iteration: e.Iteration, Setting: e.Setting, Cause: e.cause}).Error()
}

// exported turns the outer loop's divergence into a [DivergenceError].
func exported(err error) error {
	var d *outer.Divergence
	if !errors.As(err, &d) {
		return err
	}
	if err = (&DivergenceError{d.Iteration, d.Setting, d.Cause}); d.Where != "" {
		return fmt.Errorf("%s%w", d.Where, err)
	}
	return err
}

// stopping turns [ErrStop] into the outer loop's end.
func stopping(err error) error {
	if errors.Is(err, ErrStop) {
		return outer.End(outer.Stopped)
	}
	return err
}
