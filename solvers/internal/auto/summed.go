package auto

import (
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

// summed is the exact way where F itself can be computed, on a table or on a fixed sample, under the quasi-Newton rule.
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
	// answer is the x to report, and what is known of it.
	// here is the same for the rule's x, without it.
	answer, here outer.Answer

	// Each of these is nil unless the problem needs it.
	augmented *step.Augmented
	edge      *edge
	sample    *sample

	// found or else check is what the present iteration has made.
	found contexts.Evaluation
	check *step.Check
	// ending says how the run ended. It is never saved: a run that goes on checks again.
	ending []finding.Finding
}

// startSummed writes its answers into the given memory, or into its own if that is nil.
func (e *exact) startSummed(o Options, answer []float64) *summed {
	m := e.setup.Model
	s := &summed{exact: e, seen: step.NewGradientWatch(m.X),
		growth: growth{order: shuffled(e.data.Weights, e.setup.Seed), longest: e.data.Longest, smaller: step.Point{Gradient: m.X.New()}}}
	if e.data.Weights == nil {
		s.sample, o.Tolerance = newSample(e), max(o.Tolerance, sampleTolerance)
	}
	region := step.NewRegion(m.X, m.SetX())
	s.rule = step.NewQuasiNewton(e.setup.X, region, o.Tolerance)
	if !o.EstimatesOnly {
		s.augmented, s.edge = newAugmented(m, o.Tolerance), newEdge(m, region)
	}
	if s.edge != nil && s.sample != nil {
		s.edge.Margin = s.sample.margin()
	}
	switch {
	case s.augmented != nil: // Each context has multipliers, which rough levels would mislead.
		s.accuracy = tightest
	case s.sample != nil || o.EstimatesOnly:
	case s.path != nil: // A linear follower's F over few contexts has minima that all of them do not.
	case m.IndexesX() || m.HasSparseRows(): // A part of the data would leave some elements of x unseen.
	default:
		s.growth.stage = s.growth.stages()
	}
	switch {
	case answer != nil:
	case s.sample != nil:
		answer = slices.Clone(s.rule.X)
	default:
		answer = s.rule.X
	}
	s.answer = outer.Unmeasured(answer)
	s.answer.Unmet = s.augmented != nil || s.edge != nil
	s.answer.Multipliers, s.here.Multipliers = make([]float64, m.R.Packed().Size), make([]float64, m.R.Packed().Size)
	e.sum = contexts.NewSum(e.setup, e.data, contexts.Extras{Moved: e.limited, Normal: s.edge != nil})
	s.follow()
	return s
}

// follow sets the batch to the present part of the data, and the present accuracy.
func (s *summed) follow() {
	b, sizes := &s.batch, s.growth.sizes(s.growth.stage)
	if s.sample != nil {
		b.Fixed, b.Samples, sizes[0] = true, s.sample.samples, s.sample.contexts
	} else {
		b.Listed, b.Rows = s.growth.order[:sizes[0]], sizes[1]
	}
	if sizes[0] != b.Count {
		s.resize(sizes[0])
	}
	b.Goal = goals[s.accuracy]
	if !s.rule.Based() && s.accuracy == 0 { // Every later value is compared with this one.
		b.Goal = goals[1]
	}
	b.Goal.Exact, b.Goal.Barrier = s.secondOrder, s.path.barrier()
	if s.augmented != nil {
		s.augmented.Resize(b.Count)
		b.Weigh = s.augmented.Weigh
	}
}

func point(e contexts.Evaluation) step.Point {
	if e.Trouble != nil {
		return step.Point{Value: math.Inf(1)}
	}
	return step.Point{Value: e.F + e.Penalty, Error: e.Error, Gradient: e.Gradient}
}

// measure evaluates a batch, with any penalties for the requirements.
func (s *summed) measure(b contexts.Batch, counts *program.Work) (found contexts.Evaluation, err error) {
	a, cycles := s.augmented, 0.0
	if a != nil && a.NeedsMeans() {
		first := b
		first.SkipGradient, first.Weigh = true, nil
		if found, err = s.evaluate(first, counts); err != nil || found.Trouble != nil {
			return found, err
		}
		a.SetMeans(found.Levels)
		b.From, cycles = b.To, found.Cycles
	}
	if found, err = s.evaluate(b, counts); err == nil && found.Trouble == nil && a != nil {
		a.SetMeans(found.Levels)
		err = s.sum.Gather(a.Separate())
	}
	found.Cycles = max(found.Cycles+cycles, s.sample.leastCycles())
	return found, err
}

func (s *summed) Estimate(k int, counts *program.Work) (_ outer.Estimate, err error) {
	if s.sample != nil {
		s.sample.fresh = false
	}
	if s.credit > 0 {
		return s.idle(), nil
	}
	s.check = nil
	s.edge.forgetNotes()
	if s.rule.Based() && s.accuracy == tightest && (s.rule.AtRest() || s.rule.Slow()) && s.growth.stage == 0 && s.path.barrier() == 0 {
		return outer.Estimate{}, s.runCheck(k, counts)
	}
	if s.found, err = s.measure(s.batchOf(k), counts); err != nil {
		return outer.Estimate{}, err
	}
	switch {
	case s.edge.note(s.setup.X, s.found):
		return outer.Estimate{}, nil
	case s.found.Trouble == nil && s.estimatesOnly:
		return outer.Estimate{Gradient: s.found.Gradient, Objective: s.found.F, Accept: s.keep}, nil
	case s.found.Trouble == nil || !s.estimatesOnly && (s.rule.Based() || !slices.Equal(s.rule.X, s.rule.Origin())):
		return outer.Estimate{}, nil
	case s.found.Failed > 0:
		return outer.Estimate{}, fmt.Errorf("%w: %w", outer.ErrNotFiniteHere, s.found.Trouble)
	}
	return outer.Estimate{}, s.found.Trouble
}

// runCheck takes ∇F as the yardstick does, and ends the run if the check has a verdict that leaves nothing to change.
func (s *summed) runCheck(k int, counts *program.Work) (err error) {
	defer copy(s.setup.X, slices.Clone(s.setup.X))
	b := s.batchOf(k)
	b.Goal.Exact = true
	var cycles float64
	approximate := -1 // at x itself, which comes first
	f := func(x []float64) (step.Point, error) {
		copy(s.setup.X, x)
		found, err := s.measure(b, counts)
		cycles += found.Cycles
		if found.Infeasible > 0 && !slices.Equal(x, s.rule.Origin()) {
			s.edge.note(x, found)
		}
		if approximate < 0 {
			approximate = found.Approximate
		}
		return point(found), err
	}
	s.check, err = s.rule.Check(f)
	if err == nil && s.check.Verdict != step.GoOn {
		err = s.edge.verify(s.rule.X, s.check.Verdict, f)
	}
	s.found = contexts.Evaluation{Cycles: cycles}
	switch {
	case err != nil || s.check.Verdict == step.GoOn || s.edge.changes():
		return err
	case s.infeasible():
		s.publish()
		return s.unmetError()
	case s.augmented != nil && s.augmented.Unmet() != nil || s.sample != nil:
		return nil
	case s.check.Verdict == step.Minimum && approximate == 0:
		return outer.End(outer.Converged)
	}
	s.ending = []finding.Finding{{Kind: finding.NoProgress, Message: fmt.Sprintf("F stopped falling at %.6g, although its gradient has length %.3g: "+
		"f or y* may jump there or end its domain, or the lower level is not solved well enough", s.answer.Objective, s.rule.Stationarity())}}
	return outer.End(outer.Stuck)
}

// summedRule is the step rule. The estimator saves its state.
type summedRule struct{ *summed }

func (summedRule) Persist(*checkpoint.State) {}

func (s summedRule) Step(k int, _ outer.Estimate) error {
	err := s.advance()
	if errors.Is(err, step.ErrUnbounded) && s.augmented != nil && s.augmented.Stiffen() {
		s.rule.Restart()
		s.beginStage()
		err = nil
	}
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
	case g.stage == 0 && s.endsStage():
		s.beginStage()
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
		return s.followCheck()
	}
	if met, err := s.meetEdge(); met || err != nil {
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
	s.accept()
	if based {
		g.recent = (g.recent + q.Fall - fall) / 2
	}
	if g.trying {
		return g.judge(q)
	}
	return nil
}

func (s summedRule) Answer() []float64 { return s.answer.X }

func (s summedRule) Objective() float64 { return s.answer.Objective }

func (s summedRule) Measured() outer.Answer {
	answer := s.answer
	if !s.sample.solved() {
		answer.Stationarity = s.rule.Stationarity()
	} else if s.augmented != nil && s.augmented.Strained(math.Sqrt(sampleTolerance)) { // The larger sample shows that the last was lucky.
		answer.Violation, answer.Unmet = s.here.Violation, true
	}
	return answer
}

func (summedRule) LastGood(*outer.Divergence) ([]float64, int) { return nil, 0 }

func (s *summed) Waiting() bool {
	if s.sample != nil {
		return !s.sample.fresh
	}
	return s.credit > 0 || s.rule.Trials() > 0
}

func (s *summed) Report() any {
	reason := "the contexts can be listed and summed"
	if s.sample != nil {
		reason = "limits on x and jumps of y* need a fixed sample of the contexts, which grows"
	}
	return Report{Choices{Way: Exact, QuasiNewton: true, Contexts: s.batch.Count, SecondOrder: s.watch.exact, Reason: reason},
		slices.Concat(s.watch.findings(), s.seen.Findings(s.watch.resting > 0 || s.augmented != nil), s.ending)}
}

func (s *summed) Persist(state *checkpoint.State) {
	kept := state.Private("summed", stateVersion, func(state *checkpoint.State) {
		s.path.persist(state)
		s.persistStages(state)
		s.rule.Persist(state)
		s.growth.persist(state)
		checkpoint.Index(state, "exact/accuracy", &s.accuracy, len(goals))
		state.Flag("exact/second_order", &s.secondOrder)
		s.follow()
		if s.augmented != nil {
			s.augmented.Persist(state)
		}
		s.seen.Persist(state)
		s.persist(state)
	})
	if !kept { // The answer may be better than any part of the table could make it.
		s.rule.StartAt(s.answer.X)
		s.growth.stage = 0
		s.follow()
	}
}
