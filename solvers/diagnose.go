package solvers

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/csbo/csbo/internal/engine"
	"github.com/csbo/csbo/model"
)

// Finding is something that makes a problem hard, or its answer doubtful.
type Finding struct {
	Kind FindingKind
	// Message gives what was measured, and a remedy.
	Message string
}

// String returns the message.
func (f Finding) String() string { return f.Message }

// FindingKind says what a [Finding] is about. Later releases may add kinds.
type FindingKind int

// The kinds of finding.
const (
	// NotStronglyConvex is a direction of y in which g is flat or curves down.
	NotStronglyConvex FindingKind = iota + 1
	// UnstableInnerStep is a β that is too long for g's curvature.
	UnstableInnerStep
	// LowerUnsolved is an inner loop that ends far from y*, even at its longest.
	LowerUnsolved
	// NoEffect is a variable of x on which F does not depend.
	NoEffect
)

// Diagnosis describes a problem at one x.
type Diagnosis struct {
	// LeastCurvature is μ, that of g's mean over samples, and GreatestCurvature
	// is L, that of single samples. Both are estimates from a few contexts.
	LeastCurvature, GreatestCurvature float64
	// Findings is empty if nothing was found, which is no proof.
	Findings []Finding
}

// Diagnose examines a problem at the x from which the settings start, and the
// settings' inner loop on it. It needs no budget, and takes first derivatives only.
func Diagnose(ctx context.Context, problem model.Problem, source model.Source, settings Settings) (Diagnosis, error) {
	settings.Cluster = nil
	s, err := newSetup(problem, source, settings)
	if err != nil {
		return Diagnosis{}, err
	}
	method, err := s.settings.Method.start(s)
	if err != nil {
		return Diagnosis{}, err
	}
	links, err := findCoupling(s)
	if err != nil {
		return Diagnosis{}, err
	}
	defer s.haltWith(ctx)()
	size := s.model.Y.Size
	c, err := newProbe(s).measure(0, effort{contexts: 3, samples: min(max(4*size, 64), 512), iterations: min(size, 32)})
	if errors.Is(err, engine.ErrHalted) || ctx.Err() != nil {
		err = ctx.Err()
	}
	if err != nil {
		return Diagnosis{}, err
	}

	d := Diagnosis{LeastCurvature: c.least, GreatestCurvature: c.greatest, Findings: append(c.convexity(), links.findings()...)}
	if beta := s.settings.InnerStep; beta != nil { // Otherwise Auto fits it to the curvature.
		if size := beta(0); size*c.greatest > 2 {
			d.Findings = append(d.Findings, Finding{UnstableInnerStep, fmt.Sprintf(
				"the inner step starts at %.3g, which is unstable on g's curvature of %.3g: start InnerStep at %.3g or less", size, c.greatest, 1/c.greatest)})
		}
		steps := method.longestLoop()
		if _, grows := s.settings.Method.(Penalty); grows {
			steps = settings.Iterations
		}
		d.Findings = append(d.Findings, c.progress(beta, steps, "take more or longer inner steps")...)
	}
	return d, nil
}

// flat is the share of the greatest curvature below which differences cannot tell the least from 0.
const flat = 1e-8

func (c curvature) convexity() []Finding {
	if !(c.confirmed <= flat*c.greatest) {
		return nil
	}
	return []Finding{{NotStronglyConvex, fmt.Sprintf("g is not strongly convex in y: its curvature is %.3g in one direction, and up to %.3g in others, "+
		"so y* may not be unique: add losses.L2 or losses.Proximal to g, or give it more weight", c.confirmed, c.greatest)}}
}

// progress follows the distance to y* along the flattest direction, which each step shrinks by 1 − β_t·μ.
func (c curvature) progress(beta Schedule, steps int, remedy string) []Finding {
	const far = 0.25
	if steps == 0 || !(c.confirmed > flat*c.greatest) {
		return nil
	}
	total := 0.0
	for t, stride := 0, 1; t < steps; t, stride = t+stride, min(1+t/64, steps-t-stride) {
		size, _ := beta.at(t) // A run reports a schedule that fails.
		total += size * float64(stride)
	}
	if left := math.Exp(-c.confirmed * total); left > far {
		return []Finding{{LowerUnsolved, fmt.Sprintf("the lower level is far from solved: the longest inner loop, of %d steps, leaves %.0f%% of the way to y* "+
			"where g's curvature is least (%.3g): %s", steps, 100*left, c.confirmed, remedy)}}
	}
	return nil
}

func (c coupling) findings() (found []Finding) {
	for _, name := range c.idle {
		found = append(found, Finding{NoEffect, fmt.Sprintf("x %q has no effect on F: it must enter f, or else move g's minimiser while f depends on y; "+
			"no gradient flows through y's start", name)})
	}
	return found
}
