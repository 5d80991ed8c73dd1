package curvature

import (
	"fmt"
	"math"

	"github.com/csbo/csbo/solvers/internal/finding"
	"github.com/csbo/csbo/solvers/internal/outer"
)

// Flat is the share of the greatest curvature below which differences cannot tell the least from 0.
const Flat = 1e-8

// Convexity finds a g that is not strongly convex.
func (c Curvature) Convexity() []finding.Finding {
	if !(c.Confirmed <= Flat*c.Greatest) {
		return nil
	}
	return []finding.Finding{{Kind: finding.NotStronglyConvex, Message: fmt.Sprintf("g is not strongly convex in y: its curvature is %.3g in one direction, and up to %.3g in others, "+
		"so y* may not be unique: add losses.L2 or losses.Proximal to g, or give it more weight", c.Confirmed, c.Greatest)}}
}

// Progress follows the distance to y* along the flattest direction, which each step shrinks by 1 − β_t·μ.
func (c Curvature) Progress(beta outer.Schedule, steps int, remedy string) []finding.Finding {
	const far = 0.25
	if steps == 0 || !(c.Confirmed > Flat*c.Greatest) {
		return nil
	}
	total := 0.0
	for t, stride := 0, 1; t < steps; t, stride = t+stride, min(1+t/64, steps-t-stride) {
		size, _ := beta.At(t) // A run reports a schedule that fails.
		total += size * float64(stride)
	}
	if left := math.Exp(-c.Confirmed * total); left > far {
		return []finding.Finding{{Kind: finding.LowerUnsolved, Message: fmt.Sprintf("the lower level is far from solved: the longest inner loop, of %d steps, leaves %.0f%% of the way to y* "+
			"where g's curvature is least (%.3g): %s", steps, 100*left, c.Confirmed, remedy)}}
	}
	return nil
}

// Findings names the variables that have no effect.
func (c Coupling) Findings() (found []finding.Finding) {
	for _, name := range c.idle {
		found = append(found, finding.Finding{Kind: finding.NoEffect, Message: fmt.Sprintf("x %q has no effect on F: it must enter f, or else move g's minimiser while f depends on y; "+
			"no gradient flows through y's start", name)})
	}
	return found
}
