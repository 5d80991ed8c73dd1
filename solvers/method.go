package solvers

import (
	"cmp"
	"fmt"
	"math/rand/v2"
)

// Method estimates the hypergradient. It is [Penalty] or [RTMLMC].
type Method interface {
	// resolved checks the method's fields and fills in their defaults.
	resolved() (Method, error)
	defaultOuterStep() Schedule
	// penalties is the most chains z that run at once.
	penalties() int
	// plan decides what all contexts of iteration k share.
	plan(k int, rng *rand.Rand) plan
	// trial is a plan long enough to show whether the inner step is stable.
	trial() plan
	// estimate runs the inner loop on contexts that have been drawn.
	estimate(c *contexts, p plan) error
}

// plan is what the contexts of one iteration share.
type plan struct {
	iteration int
	level     int
	// damping multiplies the outer step.
	damping float64
}

// trialLevel gives a trial 2⁶ inner steps.
const trialLevel = 6

func resolvedLambda0(lambda0 float64) (float64, error) {
	lambda0 = cmp.Or(lambda0, 2)
	if !positive(lambda0) {
		return 0, fmt.Errorf("the penalty Lambda0 is %v, and must be positive and finite", lambda0)
	}
	return lambda0, nil
}
