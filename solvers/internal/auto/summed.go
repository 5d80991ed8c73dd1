package auto

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/draw"
	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/solvers/internal/checkpoint"
	"github.com/csbo/csbo/solvers/internal/finding"
	"github.com/csbo/csbo/solvers/internal/lower"
	"github.com/csbo/csbo/solvers/internal/outer"
)

// A large table is begun on a part of it, which grows fourfold once its gradient no longer stands for the larger part's.
const (
	growth         = 4
	fewestContexts = 32
	fewestRows     = 256
)

// reductions are the shares of the way to y* that a warm solve may leave. Each is taken up when the last proves too loose.
var reductions = [...]float64{3e-2, 1e-3, 1e-6}

// summed is the exact way where F itself can be computed. Each iteration
// evaluates it at one x, and a quasi-Newton rule chooses the next.
type summed struct {
	*exact
	step *quasiNewton
	// stage is the number of growths to come, and care indexes reductions.
	stage, care   int
	grouped       int
	estimatesOnly bool
	found         evaluation
	trial         growthTrial
}

// growthTrial compares F's gradients on two parts of the data at one x, as the norm test of Byrd et al. (2012) does.
type growthTrial struct {
	// running says that the larger part is being evaluated. value and gradient are those of the smaller.
	running  bool
	value    float64
	gradient []float64
	// After a trial that found the smaller part good enough, the next is at that step, or once the gain in sight is as small as the error found.
	due   int
	error float64
}

func (e *exact) startSummed(o Options) outer.Method {
	e.order = shuffled(e.reader.listing.Weights, e.setup.Seed)
	e.keepRecords(len(e.order))
	s := &summed{exact: e, step: newQuasiNewton(e.setup), estimatesOnly: o.EstimatesOnly, trial: growthTrial{gradient: e.setup.Model.X.New()}}
	if o.EstimatesOnly {
		s.care = len(reductions) - 1
	} else if !e.setup.Model.IndexesX() { // A part of the data would leave some elements of x unseen.
		for s.sizes(s.stage+1) != s.sizes(s.stage) {
			s.stage++
		}
	}
	s.enterStage()
	return outer.Method{Estimator: s, StepRule: summedStep{s}, MonitorEvery: 1}
}

// sizes returns the contexts and the rows of each in use with that many growths to come. Rows are the last to grow.
func (s *summed) sizes(stage int) [2]int {
	contexts, rows := len(s.order), s.reader.longest
	for ; stage > 0 && rows >= growth*fewestRows; stage-- {
		rows = ceilDiv(rows, growth)
	}
	for ; stage > 0 && contexts >= growth*fewestContexts; stage-- {
		contexts = ceilDiv(contexts, growth)
	}
	return [2]int{contexts, rows}
}

func (s *summed) enterStage() {
	sizes := s.sizes(s.stage)
	if s.count, s.mostRows = sizes[0], sizes[1]; s.team != nil && s.grouped != s.stage {
		s.regroup()
	}
	s.grouped = s.stage
}

func (s *summed) Estimate(k int, counts *program.Work) (outer.Estimate, error) {
	if s.owed > 0 {
		return s.idle(), nil
	}
	s.goal = lower.Goal{Reduction: reductions[s.care], MaxSteps: mostLowerSteps, Warm: true, Confirm: s.care > 0}
	if !s.step.based {
		s.goal.Reduction = min(s.goal.Reduction, coldReduction)
	}
	found, err := s.evaluate(k, counts)
	switch s.found = found; {
	case err != nil:
		return outer.Estimate{}, err
	case found.trouble != nil && (s.step.based || s.step.canReturn()) && !s.estimatesOnly:
		clear(found.gradient)
		return outer.Estimate{Gradient: found.gradient, Objective: math.Inf(1)}, nil
	case found.count(failedAt) > 0:
		return outer.Estimate{}, fmt.Errorf("%w: %w", outer.ErrNotFiniteHere, found.trouble)
	case found.trouble != nil:
		return outer.Estimate{}, found.trouble
	}
	e := outer.Estimate{Gradient: found.gradient, Objective: found.tally[objectiveAt], Damping: 1}
	if s.estimatesOnly {
		e.Accept = s.keep
	}
	return e, nil
}

// summedStep is the step rule. The estimator saves its state.
type summedStep struct{ *summed }

func (summedStep) Persist(*checkpoint.State) {}

func (s summedStep) Step(k int, e outer.Estimate) error {
	q := s.step
	if !q.based && s.found.trouble != nil { // Data that has just been added rules this x out.
		q.restart()
		s.stage, s.trial.running = 0, false
		s.enterStage()
		return nil
	}
	if q.based && s.found.count(infeasibleAt) > 0 && q.cornered() {
		return outer.InIteration(k, s.found.trouble)
	}
	if q.observe(e.Objective, e.Gradient) {
		s.keep()
		s.watch.observe(s.found, s.count, true)
	}
	s.owe(s.found)
	if s.trial.running {
		s.judgeGrowth()
	}
	switch {
	case s.stage > 0 && (q.exhausted() || s.wantsGrowth()):
		s.trial.running, s.trial.value, s.trial.due = !q.exhausted(), q.value, 0
		copy(s.trial.gradient, q.gradient)
		s.stage--
		s.enterStage()
		q.rebase(!s.trial.running)
	case q.doubtful() && s.care < len(reductions)-1, q.exhausted() && s.care == 0:
		s.care++
		q.rebase(false)
	case q.exhausted():
		q.finish()
	default:
		return q.propose(k)
	}
	return nil
}

func (s *summed) wantsGrowth() bool {
	if q := s.step; s.trial.due > 0 {
		return q.stageSteps >= s.trial.due || q.rejections == 0 && q.inSight(q.gradient) <= s.trial.error
	}
	return s.step.slowing()
}

// judgeGrowth goes back to the smaller part if its gradient is off by less than half.
func (s *summed) judgeGrowth() {
	const offBy, later = 0.5, 3
	q, t := s.step, &s.trial
	t.running, t.error = false, q.inSight(floats.SubTo(make([]float64, len(q.x)), q.gradient, t.gradient))
	if t.error >= offBy*offBy*q.inSight(t.gradient) {
		q.beginStage()
		return
	}
	t.due, q.value = later*q.stageSteps, t.value
	copy(q.gradient, t.gradient)
	s.stage++
	s.enterStage()
}

func (s summedStep) Answer() []float64 { return s.step.x }

func (summedStep) LastGood(*outer.Divergence) ([]float64, int) { return nil, 0 }

func (s *summed) Waiting() bool { return s.owed > 0 || s.step.rejections > 0 }

func (s *summed) Finished() (outer.Status, bool) {
	if s.step.verdict == converged && s.watch.stalled > 0 || s.step.verdict == stuck {
		return outer.Stuck, true
	}
	return outer.Converged, s.step.verdict == converged
}

func (s *summed) Report() any {
	found := slices.Concat(s.watch.findings(), s.step.findings(s.watch.resting > 0))
	if status, done := s.Finished(); done && status == outer.Stuck {
		found = append(found, finding.Finding{Kind: finding.NoProgress, Message: fmt.Sprintf("F stopped falling at %.6g, although its gradient has length %.3g: "+
			"f or y* may jump there or end its domain, or the lower level is not solved well enough", s.step.value, outer.Length(s.step.gradient))})
	}
	return Report{Choices{Way: Exact, QuasiNewton: true, Contexts: s.count, Reason: "the contexts are few enough to sum"}, found}
}

func (s *summed) Persist(state *checkpoint.State) {
	if state.Released() {
		copy(s.setup.X, s.step.x)
		copy(s.step.origin, s.step.x)
		s.stage = 0
	} else {
		s.persist(state)
		s.step.persist(state)
		checkpoint.Count(state, "exact/stage", &s.stage)
		state.Flag("growth/running", &s.trial.running)
		state.Number("growth/value", &s.trial.value)
		state.LikeX("growth/gradient", s.trial.gradient)
		checkpoint.Count(state, "growth/due", &s.trial.due)
		state.Number("growth/error", &s.trial.error)
		checkpoint.Index(state, "exact/care", &s.care, len(reductions))
	}
	s.enterStage()
}

// shuffled lists the contexts that have weight, in an order whose every beginning is a fair sample.
func shuffled(weights []float64, seed uint64) (order []int) {
	for _, id := range draw.NewStream(seed, draw.ForContext, 0, 0).Perm(len(weights)) {
		if weights[id] > 0 {
			order = append(order, id)
		}
	}
	return order
}
