package auto

import (
	"cmp"
	"math"

	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/solvers/internal/checkpoint"
	"github.com/csbo/csbo/solvers/internal/contexts"
	"github.com/csbo/csbo/solvers/internal/lower"
	"github.com/csbo/csbo/solvers/internal/step"
)

// Some problems are solved in stages, each of which minimises another function: F on the
// central path, F plus the penalties of its requirements, or F on a sample of the contexts.

// newAugmented returns nil if there are no requirements.
func newAugmented(m *program.Model, tolerance float64) *step.Augmented {
	const looser = 100 // A miss is first order in x, where F's rise at a minimum is second.
	var all []step.Requirement
	for _, r := range m.Requirements {
		all = append(all, step.Requirement{Size: r.Shape.Size(), Equality: r.Equality, OnAverage: r.OnAverage && (r.HoldsY || r.HoldsXi), Alike: !r.HoldsY && !r.HoldsXi})
	}
	if all == nil {
		return nil
	}
	return step.NewAugmented(all, min(looser*tolerance, sampleTolerance))
}

// sample stands for a simulator's contexts. Whenever its problem is solved it grows, as in retrospective approximation (Pasupathy, 2010).
type sample struct {
	// samples are those of each context, and growths counts the samples that have been solved.
	contexts, samples, growths int
	// fresh says that the last iteration solved one.
	fresh bool
}

const (
	// sampleTolerance is far below the error of any sample.
	sampleTolerance = 1e-6
	// An iteration stands for at most contextsPerIteration, so that a budget of them ends in good time.
	firstContexts, contextsPerIteration = 64, 256
)

func newSample(e *exact) *sample {
	return &sample{contexts: cmp.Or(e.setup.Contexts, firstContexts), samples: e.batch.Samples}
}

func (s *sample) solved() bool { return s != nil && s.growths > 0 }

func (s *sample) leastCycles() float64 {
	if s == nil {
		return 0
	}
	return float64(s.contexts) / contextsPerIteration * iterationCycles
}

// margin keeps x inside the edge of contexts not yet drawn. The worst of n draws misses the worst of all by about 1/n of their range.
func (s *sample) margin() float64 { return max(4/float64(s.contexts), leastMargin) }

// infeasible says that no x nearby meets the requirements. A sample's mean may break one that the true mean keeps,
// so there the miss must also be a few times the error of such a mean.
func (s *summed) infeasible() bool {
	const errors = 4
	a := s.augmented
	if a == nil || !a.Hopeless() {
		return false
	}
	return s.sample == nil || !a.NeedsMeans() || a.Strained(errors/math.Sqrt(float64(s.sample.contexts)))
}

// growSample also doubles the samples of each context, whose bias then falls as fast as the noise.
func (s *summed) growSample() {
	s.publish()
	s.answer.Stationarity = s.rule.Stationarity()
	s.sample.contexts, s.sample.growths, s.sample.fresh = growthFactor*s.sample.contexts, s.sample.growths+1, true
	if s.data.SamplesG() && 2*s.sample.samples*s.setup.Model.Eta.Size <= contexts.MostResident {
		s.sample.samples *= 2
	}
	if s.augmented != nil {
		s.augmented.Soften()
	}
	s.path = newPath(s.setup.Model)
	if s.edge != nil {
		s.edge.Margin = min(s.edge.Margin, s.sample.margin())
	}
}

// accept follows a step to the point just found.
func (s *summed) accept() {
	s.here.Objective = s.found.F
	if s.edge != nil && s.rule.Steps > s.growth.steps {
		s.edge.cuts = 0
	}
	if a := s.augmented; a != nil {
		a.Accept(s.found.Terms)
		s.here.Violation = a.Violation()
		copy(s.here.Multipliers, s.found.Weights)
		if !a.Calibrated() {
			a.Calibrate(s.rule.Unit())
			s.beginStage()
		}
	}
	if s.path.barrier() < 0 {
		s.path.begin(s.found.Unit)
		s.beginStage()
	}
	if !s.sample.solved() { // After that, only a sample's solution is an answer.
		s.publish()
	}
}

// publish makes the rule's x the answer.
func (s *summed) publish() {
	copy(s.answer.X, s.rule.X)
	copy(s.answer.Multipliers, s.here.Multipliers)
	s.answer.Objective, s.answer.Violation = s.here.Objective, s.here.Violation
	s.answer.Unmet = s.augmented != nil && s.here.Violation > 0 && s.augmented.Unmet() != nil
}

// endsStage moves on to the next, if the present one has little left to give. A stage that must end in a checked minimum does not end here.
func (s *summed) endsStage() bool {
	const fewest = 3
	q, g, left := s.rule, &s.growth, math.Inf(1)
	if q.AtRest() {
		left = 0
	} else if q.Trials() == 0 && q.Steps-g.steps >= fewest {
		left = g.recent
	}
	onPath := s.path.barrier() > 0
	if onPath && left > pathGain*(q.Fall-g.fall) {
		return false
	}
	ripe := s.augmented != nil && s.augmented.Ripe(left)
	if ripe {
		s.augmented.Update()
	} else if onPath {
		s.path.fall()
	}
	return ripe || onPath
}

func (s *summed) beginStage() {
	s.rule.Change()
	s.growth.begin(s.rule)
}

// followCheck goes on from a check. One that had a verdict has ended a stage.
func (s *summed) followCheck() error {
	switch {
	case s.check.Verdict == step.GoOn:
		misled, err := s.rule.Apply(s.check)
		s.secondOrder = s.secondOrder || misled
		return err
	case s.edge.changes():
		s.reviseEdge()
	case s.augmented != nil && s.augmented.Unmet() != nil && !s.augmented.Hopeless():
		s.augmented.Update()
	default:
		s.growSample()
	}
	s.beginStage()
	return nil
}

func (s *summed) unmetError() error {
	e := &lower.Infeasible{Context: -1, Required: true}
	for _, i := range s.augmented.Unmet() {
		e.Constraints = append(e.Constraints, s.setup.Model.Requirements[i].Name)
	}
	return e
}

// persistStages comes before the rule's state, which needs its x and its region.
func (s *summed) persistStages(state *checkpoint.State) {
	if &s.answer.X[0] != &s.rule.X[0] {
		state.LikeX("stages/x", s.rule.X)
	}
	s.answer.Persist(state, "stages/answer/")
	s.here.Persist(state, "stages/here/")
	if s.sample != nil {
		checkpoint.Index(state, "sample/contexts", &s.sample.contexts, math.MaxInt32)
		checkpoint.Index(state, "sample/samples", &s.sample.samples, contexts.MostResident+s.sample.samples)
		checkpoint.Count(state, "sample/growths", &s.sample.growths)
		state.Flag("sample/fresh", &s.sample.fresh)
	}
	if s.edge != nil {
		s.edge.Persist(state)
		checkpoint.Count(state, "edge/lately", &s.edge.cuts)
		if state.Loading() {
			s.rule.SetRegion(s.edge.Region())
		}
	}
}
