package interior

import (
	"errors"
	"math"
)

// ending is why a run along the central path stopped.
type ending int

const (
	exhausted ending = iota // It is solved, or can do no better.
	suspect                 // The constraints seem to conflict.
	onRay                   // g falls without end, if any point is feasible.
)

// run steps along the central path until a polish succeeds. It gives up at a certificate of infeasibility as accurate as the suspicion, unless that is 0.
func (s *Solver) run(steps int, suspicion float64) (ending, error) {
	polishAt, least, idle := max(s.tolerance, nearEnd), math.Inf(1), 0
	for step := 0; ; step++ {
		worst := s.keepIfBest(false)
		if s.best.polished && worst == 0 {
			return exhausted, nil
		}
		if idle++; worst < least {
			least, idle = worst, 0
		}
		if step == steps || s.stepsLeft <= 0 || least <= nearEnd && idle == idleSteps || worst <= beyondTolerance*s.tolerance {
			break
		}
		// Where the solution is 0, the residuals' terms fall as fast as they do, and only μ and z show the end.
		if near := min(worst, max(s.mu(), largest(s.z))); near <= polishAt {
			if solved, err := s.tryPolish(); err != nil || solved {
				return exhausted, err
			}
			polishAt = near * polishEvery
		}
		if suspicion > 0 && s.infeasible(suspicion) {
			return suspect, nil
		}
		if dz, _, _ := s.parts(s.step); step > 0 && s.Quadratic && suspicionShare*largest(s.z) > 1 && s.isRay(dz) {
			return onRay, nil
		}
		s.stepsLeft--
		s.factoredAtBest = false
		if err := s.advance(); err != nil {
			if err = ignoreNumerical(err); err != nil {
				return exhausted, err
			}
			break
		}
	}
	if err := s.returnTo(s.best.iterate); err != nil {
		return exhausted, err
	}
	return exhausted, s.polish(2)
}

// tryPolish comes back to the central path, unless it finds the solution.
func (s *Solver) tryPolish() (solved bool, err error) {
	s.central.set(s.iterate)
	if err := s.polish(1); err != nil || s.best.polished && s.solved() {
		return true, err
	}
	err = s.returnTo(s.central)
	s.measure()
	clear(s.step)
	return false, err
}

// ignoreNumerical drops the failures after which the best point so far is still an answer.
func ignoreNumerical(err error) error {
	if errors.Is(err, errInertia) || errors.Is(err, errNoStep) {
		return nil
	}
	return err
}

// keepIfBest measures the point, and returns its worst residual. Among those within the tolerance, a polished one is best.
func (s *Solver) keepIfBest(isPolished bool) float64 {
	r, gap := s.measure()
	if s.elastic > 0 && r.Worst() <= nearEnd && s.infeasible(certificateShare) { // Nothing more is asked of the least violation.
		r, isPolished = Residuals{}, true
	}
	if r.Worst() < s.best.Worst() || isPolished && !s.best.polished && r.Worst() <= s.tolerance {
		s.best.Residuals, s.best.gap, s.best.polished, s.factoredAtBest = r, gap, isPolished, isPolished
		s.best.set(s.iterate)
	}
	return r.Worst()
}
