package auto

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/solvers/internal/checkpoint"
	"github.com/csbo/csbo/solvers/internal/contexts"
	"github.com/csbo/csbo/solvers/internal/finding"
	"github.com/csbo/csbo/solvers/internal/lower"
	"github.com/csbo/csbo/solvers/internal/outer"
	"github.com/csbo/csbo/solvers/internal/step"
)

// goals are those of the lower solves. Each is taken up when the last proves too loose.
var goals = [...]lower.Goal{
	{Reduction: 3e-2, MaxSteps: mostLowerSteps, Warm: true},
	{Reduction: coldReduction, MaxSteps: mostLowerSteps, Warm: true},
	tight,
}

const tightest = len(goals) - 1

// summed is the exact way where F itself can be computed, under the quasi-Newton rule.
// An iteration evaluates F at one trial point, or else checks whether x is a minimum.
type summed struct {
	*exact
	rule   *step.QuasiNewton
	growth growth
	// accuracy indexes the goals.
	accuracy int
	// secondOrder says that a check has found differences wanting.
	secondOrder bool
	seen        step.GradientWatch

	// found or else check is what the present iteration has made.
	found contexts.Evaluation
	check *step.Check
	// stuck is never saved: a run that goes on checks again.
	stuck   bool
	audited []finding.Finding
}

func (e *exact) startSummed(o Options) outer.Method {
	m := e.setup.Model
	s := &summed{exact: e, rule: step.NewQuasiNewton(e.setup.X, step.NewRegion(m.X, m.SetX()), o.Tolerance), seen: step.NewGradientWatch(m.X),
		growth: growth{order: shuffled(e.data.Weights, e.setup.Seed), longest: e.data.Longest, smaller: step.Point{Gradient: m.X.New()}}}
	if !o.EstimatesOnly && !m.IndexesX() && !m.HasSparseRows() { // A part of the data would leave some elements of x unseen.
		s.growth.stage = s.growth.stages()
	}
	s.follow()
	return outer.Method{Estimator: s, StepRule: summedRule{s}, MonitorEvery: 1}
}

// follow sets the batch to the present part of the table, and the present accuracy.
func (s *summed) follow() {
	sizes := s.growth.sizes(s.growth.stage)
	if s.batch.Listed, s.batch.Rows = s.growth.order[:sizes[0]], sizes[1]; sizes[0] != s.batch.Count {
		s.resize(sizes[0])
	}
	if s.batch.Goal = goals[s.accuracy]; !s.rule.Based() && s.accuracy == 0 { // Every later value is compared with this one.
		s.batch.Goal = goals[1]
	}
	s.batch.Goal.Exact = s.secondOrder
}

func point(e contexts.Evaluation) step.Point {
	if e.Trouble != nil {
		return step.Point{Value: math.Inf(1)}
	}
	return step.Point{Value: e.F, Error: e.Error, Gradient: e.Gradient}
}

func (s *summed) Estimate(k int, counts *program.Work) (_ outer.Estimate, err error) {
	if s.credit > 0 {
		return s.idle(), nil
	}
	if s.check = nil; s.rule.Based() && s.accuracy == tightest && (s.rule.AtRest() || s.rule.Slow()) && s.growth.stage == 0 {
		return outer.Estimate{}, s.runCheck(k, counts)
	}
	switch s.found, err = s.evaluate(k, counts); {
	case err != nil:
		return outer.Estimate{}, err
	case s.found.Trouble == nil && s.estimatesOnly:
		return outer.Estimate{Gradient: s.found.Gradient, Objective: s.found.F, Accept: s.keep}, nil
	case s.found.Trouble == nil || !s.estimatesOnly && (s.rule.Based() || !slices.Equal(s.rule.X, s.rule.Origin())):
		return outer.Estimate{}, nil
	case s.found.Failed > 0:
		return outer.Estimate{}, fmt.Errorf("%w: %w", outer.ErrNotFiniteHere, s.found.Trouble)
	}
	return outer.Estimate{}, s.found.Trouble
}

// runCheck takes ∇F as the yardstick does, and ends the run if the check has a verdict.
func (s *summed) runCheck(k int, counts *program.Work) (err error) {
	defer copy(s.setup.X, slices.Clone(s.setup.X))
	defer s.follow()
	s.batch.Goal.Exact = true
	var cycles float64
	var infeasible error
	approximate := -1 // at x itself, which comes first
	s.check, err = s.rule.Check(func(x []float64) (step.Point, error) {
		copy(s.setup.X, x)
		found, err := s.evaluate(k, counts)
		if cycles += found.Cycles; found.Infeasible > 0 {
			infeasible = found.Trouble
		}
		if approximate < 0 {
			approximate = found.Approximate
		}
		return point(found), err
	})
	s.found = contexts.Evaluation{Cycles: cycles}
	switch {
	case err != nil || s.check.Verdict == step.GoOn:
		return err
	case s.check.Verdict == step.Minimum && approximate == 0:
		return outer.End(outer.Converged)
	}
	s.stuck = true
	return cmp.Or[error](infeasible, outer.End(outer.Stuck))
}

// summedRule is the step rule. The estimator saves its state.
type summedRule struct{ *summed }

func (summedRule) Persist(*checkpoint.State) {}

func (s summedRule) Step(k int, _ outer.Estimate) error {
	err := s.advance()
	s.charge(s.found.Cycles)
	s.follow()
	if errors.Is(err, step.ErrUnbounded) {
		return &outer.Divergence{Iteration: k, Setting: "OuterStep", Cause: err.Error()}
	} else if err != nil {
		return outer.InIteration(k, err)
	}
	return nil
}

// advance tells the rule what the iteration found, and has it choose the next trial.
func (s *summed) advance() error {
	// A line search that fails so often may be comparing values that are too rough.
	const doubtful = 3
	q, g := s.rule, &s.growth
	if err := s.observe(); err != nil || !q.Based() {
		return err
	}
	grow, err := g.wanted(q)
	if err == nil && !grow {
		err = q.Propose()
		grow = q.AtRest() && g.stage > 0
	}
	switch {
	case err != nil:
	case grow:
		g.grow(q)
	case s.accuracy < tightest && (q.AtRest() || q.Slow() && g.stage == 0):
		s.accuracy = tightest
		q.Rebase()
	case s.accuracy < tightest && q.Trials() == doubtful && q.Steps > g.steps:
		s.accuracy++
		q.Rebase()
	}
	return err
}

func (s *summed) observe() error {
	q, g := s.rule, &s.growth
	if s.check != nil {
		misled, err := q.Apply(s.check)
		s.secondOrder = s.secondOrder || misled
		return err
	}
	if !q.Based() && s.found.Trouble != nil { // Data that has just been added rules this x out.
		q.Restart()
		g.stage, g.trying = 0, false
		return nil
	}
	based, fall := q.Based(), q.Fall
	accepted, err := q.Observe(point(s.found))
	if err != nil || !accepted {
		return err
	}
	s.keep()
	s.watch.observe(s.found, true)
	s.seen.Observe(s.found.Gradient)
	if based {
		g.recent = (g.recent + q.Fall - fall) / 2
	}
	if g.trying {
		return g.judge(q)
	}
	return nil
}

func (s summedRule) Answer() []float64 { return s.rule.X }

func (s summedRule) Objective() float64 { return s.rule.Value }

func (s summedRule) Stationarity() float64 { return s.rule.Stationarity() }

func (summedRule) LastGood(*outer.Divergence) ([]float64, int) { return nil, 0 }

func (s *summed) Waiting() bool { return s.credit > 0 || s.rule.Trials() > 0 }

func (s *summed) Report() any {
	found := slices.Concat(s.watch.findings(), s.seen.Findings(s.watch.resting > 0), s.audited)
	if s.stuck {
		found = append(found, finding.Finding{Kind: finding.NoProgress, Message: fmt.Sprintf("F stopped falling at %.6g, although its gradient has length %.3g: "+
			"f or y* may jump there or end its domain, or the lower level is not solved well enough", s.rule.Value, s.rule.Stationarity())})
	}
	return Report{Choices{Way: Exact, QuasiNewton: true, Contexts: s.batch.Count, SecondOrder: s.watch.exact, Reason: "the contexts can be listed and summed"}, found}
}

func (s *summed) Persist(state *checkpoint.State) {
	kept := state.Private("summed", stateVersion, func(state *checkpoint.State) {
		s.rule.Persist(state)
		s.growth.persist(state)
		checkpoint.Index(state, "exact/accuracy", &s.accuracy, len(goals))
		state.Flag("exact/second_order", &s.secondOrder)
		s.follow()
		s.seen.Persist(state)
		s.persist(state)
	})
	if !kept { // The answer may be better than any part of the table could make it.
		s.rule.StartAnew()
		s.growth.stage = 0
		s.follow()
	}
}
