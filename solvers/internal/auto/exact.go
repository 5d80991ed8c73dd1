package auto

import (
	"errors"
	"fmt"
	"math/bits"
	"slices"

	"github.com/csbo/csbo/internal/draw"
	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/solvers/internal/batch"
	"github.com/csbo/csbo/solvers/internal/checkpoint"
	"github.com/csbo/csbo/solvers/internal/contexts"
	"github.com/csbo/csbo/solvers/internal/lower"
	"github.com/csbo/csbo/solvers/internal/outer"
	"github.com/csbo/csbo/solvers/internal/step"
)

const (
	// mostSimulated is the largest y for which a simulator's context is drawn once and solved exactly.
	// Beyond it, that takes more rows than a chain of steps does.
	mostSimulated = 128
	// iterationCycles is the work that one iteration may stand for, about 10 ms.
	iterationCycles = 1 << 24
	mostLowerSteps  = 2000

	// coldReduction is the share of the way to y* that a solve from y's start may leave.
	coldReduction = 1e-3
)

// tight is the goal of a solve on which a verdict rests. It is the yardstick's.
var tight = lower.Goal{Tolerance: 1e-8, MaxSteps: mostLowerSteps, Warm: true, Check: true}

// exact estimates ∇F by solving each context's lower level, and the linear system for z.
type exact struct {
	setup *batch.Setup
	data  *contexts.Data
	sum   *contexts.Sum
	// batch is that of the next evaluation. Its From has the records as the last accepted one left them.
	batch contexts.Batch
	// estimatesOnly says that the caller moves x.
	estimatesOnly bool
	// limited says that y has limits or kinks on which it may rest.
	limited bool
	// path is nil unless the follower is linear, and x sets its costs.
	path *path
	// accepted counts evaluations, and credit is the number of iterations that the last has yet to stand for.
	accepted, credit int
	watch            exactWatch
}

// startExact returns the method, or else what stands in its way, which nothing does if it is needed.
func startExact(s *batch.Setup, o Options, needed bool) (_ outer.Method, obstacle string, err error) {
	m := s.Model
	e := &exact{setup: s, estimatesOnly: o.EstimatesOnly, limited: m.SetY().Binds() || len(m.Constraints) > 0 || m.Kinks().Sharp(), watch: newExactWatch(s)}
	if e.data, err = contexts.Open(m, s.Source, lower.Training); err != nil {
		return outer.Method{}, "", err
	}
	e.batch = firstBatch(e.data, m)
	summable := e.data.Weights != nil && s.Contexts == 0 && !o.stochastic()
	if !o.EstimatesOnly {
		e.path = newPath(m)
		summable = summable || e.path != nil && !o.stochastic() || len(m.Requirements) > 0
		needed = needed || e.path != nil
	}
	switch {
	case !m.HasY() && (!summable || !e.data.Stacks) && len(m.Requirements) == 0:
		return outer.Method{}, "there is no y to solve for", nil
	case needed:
	case e.data.Access == contexts.ManySamples && (m.Y.Size > mostSimulated || e.batch.Samples*m.Eta.Size > contexts.MostResident):
		return outer.Method{}, "the source has only samples, and y or a sample is large", nil
	case m.Kinks().Elsewhere && !e.data.SolvesKinks():
		return outer.Method{}, "g has kinks, and a context has too many rows to be solved at once", nil
	case !e.data.Stacks:
		return outer.Method{}, "f or g has an op that cannot take many samples at once", nil
	}
	if !e.limited && !e.data.SamplesG() && len(m.Requirements) == 0 { // Those make passes of their own over ∇F.
		e.data.KeepSparse()
	}
	if err := e.data.CheckMinibatch(s.Contexts); err != nil {
		return outer.Method{}, "", err
	}

	if summable || m.HasEdge() {
		if err := step.CheckMemory(m.X); err != nil {
			return outer.Method{}, "", err
		}
	}

	var method outer.Method
	if summable {
		summed := e.startSummed(o, nil)
		method = outer.Method{Estimator: summed, StepRule: summedRule{summed}, MonitorEvery: 1}
	} else if drawn := e.startDrawn(o); m.HasEdge() && !o.EstimatesOnly {
		method = startHandover(drawn, o)
	} else {
		method = outer.Method{Estimator: drawn, StepRule: drawn.step}
	}
	if s.Halt.Flag.Load() {
		return outer.Method{}, "", program.ErrHalted
	}
	if !needed && m.HasY() && !m.StronglyConvex() {
		if obstacle, err = e.tryFirstContext(); obstacle != "" || err != nil {
			return outer.Method{}, obstacle, err
		}
	}
	return method, "", e.sum.Prepare(e.batch)
}

func firstBatch(data *contexts.Data, m *program.Model) contexts.Batch {
	b := contexts.Batch{Stream: draw.ForContext, Samples: 1}
	if data.Access == contexts.ManySamples {
		b.Samples = contexts.FirstSamples(m)
	}
	return b
}

// stochastic reports whether the options ask for the stochastic step rule.
func (o Options) stochastic() bool {
	return !o.EstimatesOnly && (o.LastIterate || o.OuterStep != nil || o.Optimiser != nil || o.Clip != 0)
}

// tryFirstContext is for a g that the graph does not prove strongly convex. Where it is not,
// y* depends on how it is sought, and a chain of steps from y's start is what the paper defines.
func (e *exact) tryFirstContext() (obstacle string, err error) {
	b := e.batch
	if b.Count, b.From, b.To, b.Weigh = 1, nil, nil, nil; b.Listed != nil {
		b.Listed = b.Listed[:1]
	}
	sum, sure := contexts.NewSum(e.setup.Alone(), e.data, contexts.Extras{}), tight
	sure.Exact = true
	for _, b.Goal = range []lower.Goal{{Reduction: coldReduction, MaxSteps: mostLowerSteps}, sure} {
		found, err := sum.Evaluate(b, new(program.Work))
		if err != nil || found.Approximate+found.Flat+found.Failed == 0 || errors.Is(found.Trouble, lower.ErrUpperNotFinite) {
			return "", err
		}
	}
	return "g does not seem strongly convex in y", nil
}

// resize sets the number of contexts. Those that stay keep their records, where those still have room.
func (e *exact) resize(count int) {
	b, size := &e.batch, contexts.RecordSize(e.setup.Model, max(count, len(e.batch.Listed)))
	if len(b.To) != b.Count*size {
		b.From = nil
	}
	b.Count = count
	if size == 0 {
		b.From, b.To = nil, nil
		return
	}
	b.From = append(b.From, make([]float64, max(count*size-len(b.From), 0))...)[:count*size]
	b.To = slices.Grow(b.To[:0], count*size)[:count*size]
}

// batchOf is that of iteration k. It checks the differences at the start, whenever the run has grown fourfold, and for every tight solve.
func (e *exact) batchOf(k int) contexts.Batch {
	b, n := e.batch, uint(e.accepted+1)
	b.Iteration, b.Goal.Check = k, b.Goal.Check || n&(n-1) == 0 && bits.TrailingZeros(n)%2 == 0
	return b
}

// evaluate leaves the contexts' new records in the batch's To.
func (e *exact) evaluate(b contexts.Batch, counts *program.Work) (contexts.Evaluation, error) {
	if b.To == nil && b.Goal.Reduction > 0 {
		b.Goal.Reduction = min(b.Goal.Reduction, coldReduction)
	}
	if e.estimatesOnly {
		b.Goal = tight
		b.Goal.Warm, b.Goal.Strict = e.batch.Goal.Warm, true
	}
	found, err := e.sum.Evaluate(b, counts)
	if err == nil && e.estimatesOnly && found.Approximate > 0 {
		err = fmt.Errorf("∇F is not known in %d of %d contexts, since y* or its derivative was not found: "+
			"g may have a kink at y*, or be flat in some direction; a Yardstick gives a rough gradient there", found.Approximate, found.Contexts)
	}
	return found, err
}

// keep makes the last evaluation's solutions the starts of the next.
func (e *exact) keep() {
	e.accepted++
	e.batch.From, e.batch.To = e.batch.To, e.batch.From
}

// charge has costly work stand for several iterations, so that a budget of them stays a budget of work.
func (e *exact) charge(cycles float64) {
	if !e.estimatesOnly {
		e.credit = int(cycles / iterationCycles)
	}
}

// idle is an iteration that an earlier evaluation stands for.
func (e *exact) idle() outer.Estimate {
	return outer.Estimate{Idle: true, Accept: func() { e.credit-- }}
}

// Contexts returns the data, and the solutions from which the next evaluation would start.
func (e *exact) Contexts() (_ *contexts.Data, records []float64) {
	if e.batch.Listed == nil {
		return e.data, nil
	}
	return e.data, e.batch.From
}

// CheckInnerStep has nothing to check, since line searches choose the inner steps.
func (e *exact) CheckInnerStep(int) error { return nil }

func (e *exact) persist(s *checkpoint.State) {
	s.Array("exact/records", []int{len(e.batch.From)}, e.batch.From)
	checkpoint.Count(s, "exact/accepted", &e.accepted)
	checkpoint.Count(s, "exact/credit", &e.credit)
	e.watch.persist(s)
}
