package auto

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/compiler/kernel"
	"github.com/csbo/csbo/internal/layout"
	"github.com/csbo/csbo/solvers/internal/batch"
	"github.com/csbo/csbo/solvers/internal/checkpoint"
	"github.com/csbo/csbo/solvers/internal/finding"
	"github.com/csbo/csbo/solvers/internal/outer"
)

const (
	// armijo is the share of the promised decrease that a step must keep (Nocedal and Wright, chapter 3).
	armijo = 1e-4
	// rounding is the share of F below which a change means nothing.
	rounding = 1e-14
	// negligible is the share of all that F has fallen below which a step has gained nothing.
	negligible = 1e-10
	// quietSteps such steps in a row, or mostRejections failed ones, end the search.
	quietSteps, mostRejections = 6, 40
	// leastReach bounds a step in each element by that share of 1 + |xᵢ|. More lets a logarithm run off to where F is flat.
	leastReach = 0.5
)

type verdict int

const (
	searching verdict = iota
	converged
	stuck
)

// quasiNewton is L-BFGS turned inside out: it is told F and ∇F at the trial point, and proposes the next.
type quasiNewton struct {
	*outer.Iterate
	model *secantModel
	// low and high bound the elements. curved says that x's set is more than a box.
	low, high []float64
	curved    bool

	// x is the best point so far. If based, value and gradient are F and ∇F there.
	x, gradient, origin []float64
	value               float64
	based               bool
	// reach is the bound on steps. It grows while F is as good as quadratic over them.
	reach float64
	// promised is −∇F·step for the trial, which may be at most allowed. bounded says that the reach cut it short.
	promised, allowed float64
	bounded           bool

	// gained is all that F has fallen, stageGain the part since the data last grew, and recent a moving mean of one step's.
	gained, stageGain, recent float64
	// rejections and quiet count steps in a row that failed, and that gained nothing. loudest is the most that one of those promised.
	rejections, quiet, stageSteps int
	loudest                       float64
	// contradictions counts the trials since the last real gain at which F did not do what its gradient said.
	contradictions int
	verdict        verdict
	seen           gradientWatch

	step, change []float64
}

func newQuasiNewton(s *batch.Setup) *quasiNewton {
	x, within := s.Model.X, s.Model.SetX()
	q := &quasiNewton{Iterate: s.NewIterate(), model: newSecantModel(x.Size), x: slices.Clone(s.X), origin: slices.Clone(s.X),
		gradient: x.New(), step: x.New(), change: x.New(), reach: leastReach, seen: newGradientWatch(x),
		curved: within.Has(layout.Ball) || within.Has(layout.Simplex) || within.Has(layout.Unknown)}
	q.low, q.high = within.Bounds(x)
	return q
}

// observe takes F and ∇F at the trial point, and reports whether that is now the best.
func (q *quasiNewton) observe(value float64, gradient []float64) (accepted bool) {
	if !q.based || q.promised == 0 {
		q.based, q.value, q.allowed = true, value, math.Inf(1)
		copy(q.gradient, gradient)
		q.seen.observe(gradient)
		return true
	}
	floats.SubTo(q.step, q.X, q.x)
	floats.SubTo(q.change, gradient, q.gradient)
	fall, slope, noise := q.value-value, floats.Dot(gradient, q.step), rounding*math.Abs(q.value)
	// Where the fall is lost in rounding, the slope alone decides (Hager and Zhang, 2005).
	accepted = fall >= armijo*q.promised || fall >= -noise && q.promised <= 100*noise && slope <= 0.8*q.promised

	if least := negligible*q.gained + noise; max(fall, q.promised) > least || q.quiet > 0 && q.promised > 4*q.loudest {
		q.quiet, q.loudest = 0, 0
	} else {
		q.quiet, q.loudest = q.quiet+1, max(q.loudest, q.promised)
	}
	// A failed step teaches curvature too, as across a kink, unless it went far out of the model's range.
	if accepted || fall > -10*q.promised {
		q.maskHeld(q.change)
		q.model.update(q.step, q.change, accepted)
	}
	// Gradients at both ends of a step that promise a fall which F does not show are not F's.
	if expected := (q.promised - slope) / 2; slope < 0 && fall < -max(expected, 1e3*noise) && !math.IsInf(value, 1) {
		q.contradictions++
	} else if fall > negligible*q.gained+noise {
		q.contradictions = 0
	}
	if !accepted {
		share := 0.1 // of the way to the minimum of the parabola through the two values
		if !math.IsInf(value, 1) {
			share = min(max(q.promised/(2*(q.promised-fall)), share), 0.5)
		} else {
			q.contradictions++
		}
		q.rejections, q.allowed, q.reach = q.rejections+1, share*q.promised, max(q.reach/4, leastReach)
		return false
	}

	// The trapezoid rule is exact on a quadratic.
	if misfit := math.Abs(fall-(q.promised-slope)/2) / q.promised; misfit < 0.01 && q.bounded {
		q.reach *= 4
	} else if misfit > 0.1 {
		q.reach = max(q.reach/4, leastReach)
	}
	fall = max(fall, 0)
	q.gained, q.stageGain, q.stageSteps, q.recent = q.gained+fall, q.stageGain+fall, q.stageSteps+1, (q.recent+fall)/2
	q.value, q.rejections, q.allowed = value, 0, math.Inf(1)
	copy(q.x, q.X)
	copy(q.gradient, gradient)
	q.seen.observe(gradient)
	return true
}

// maskHeld zeroes the elements that the gradient presses against their bounds.
func (q *quasiNewton) maskHeld(v []float64) {
	for i, x := range q.x {
		if g := q.gradient[i]; !q.curved && (x <= q.low[i] && g >= 0 || x >= q.high[i] && g <= 0) {
			v[i] = 0
		}
	}
}

// propose sets the next trial point.
func (q *quasiNewton) propose(k int) error {
	const vast = 1e100
	if !(outer.Length(q.x) < vast*(1+outer.Length(q.origin))) || !(math.Abs(q.value) < vast*vast) {
		return &outer.Divergence{Iteration: k, Setting: "OuterStep", Cause: "x is growing without bound, so F may have no minimum"}
	}
	for range 2 {
		if err := q.direct(k); err != nil {
			return err
		}
		copy(q.X, q.x)
		size := 1.0
		if promised := -floats.Dot(q.gradient, q.step); promised > q.allowed {
			size = q.allowed / promised
		}
		if err := q.Move(k, size, q.step); err != nil {
			return err
		}
		floats.SubTo(q.step, q.X, q.x)
		if q.promised = -floats.Dot(q.gradient, q.step); q.promised > 0 {
			return nil
		}
		q.model.forget()
	}
	// Not even the gradient leads anywhere: x is stationary within its set, or the step is lost in rounding.
	copy(q.X, q.x)
	q.promised, q.quiet = 0, quietSteps
	return nil
}

// direct sets the step to the model's, within the set and the reach.
func (q *quasiNewton) direct(k int) error {
	d, free := q.step, q.change
	copy(free, q.gradient)
	if q.maskHeld(free); outer.Length(free) == 0 {
		clear(d)
		return nil
	}
	if q.model.unscaled() { // The first step tries for a tenth of F, unless that would be very short.
		longest := floats.Norm(free, math.Inf(1))
		q.model.setScale(max(0.1*math.Abs(q.value)/floats.Dot(free, free), 1e-2*(1+floats.Norm(q.x, math.Inf(1)))/longest))
	}
	if q.curved {
		if err := q.minimiseModel(k); err != nil {
			return err
		}
	} else {
		q.model.inverse(d, free)
		floats.Scale(-1, d)
		q.maskHeld(d)
		q.prune(d)
	}

	share := 1.0
	for i, v := range d {
		v = min(max(v, q.low[i]-q.x[i]), q.high[i]-q.x[i])
		share = min(share, q.reach*(1+math.Abs(q.x[i]))/math.Abs(v))
	}
	if q.bounded = share < 1; q.bounded {
		floats.Scale(share, d)
	}
	return nil
}

// prune leaves where they are the elements whose moves would not change F. The model would otherwise
// carry one that has reached a plateau on and on, too far ever to come back.
func (q *quasiNewton) prune(d []float64) {
	if q.model.count == 0 {
		return
	}
	_, change, _ := q.model.pair(q.model.count - 1)
	const little = 0.1 // of the mean element's part in the decrease
	least := -little * floats.Dot(d, q.gradient) / float64(len(d))
	for i, g := range q.gradient {
		if (math.Abs(g)+math.Abs(change[i]))*math.Abs(d[i]) < least {
			d[i] = 0
		}
	}
}

// minimiseModel sets the step to the minimiser of the quadratic model within x's set, by
// projected gradient steps with exact line searches (Schmidt et al., 2009).
func (q *quasiNewton) minimiseModel(k int) error {
	const steps, enough = 50, 1e-4
	times, size := q.model.hessian()
	d, slope, move, product := q.step, slices.Clone(q.gradient), make([]float64, len(q.x)), make([]float64, len(q.x))
	clear(d)
	for step, total := 0, 0.0; step < steps; step++ {
		floats.AddTo(q.X, q.x, d)
		if err := q.Move(k, -size, slope); err != nil {
			return err
		}
		floats.Sub(floats.SubTo(move, q.X, q.x), d)
		times(product, move)
		fall, curvature := -floats.Dot(slope, move), floats.Dot(move, product)
		if !(fall > enough*total && curvature > 0) {
			break
		}
		length := min(fall/curvature, 1)
		kernel.Best().AddScaled(d, d, length, move)
		kernel.Best().AddScaled(slope, slope, length, product)
		size, total = floats.Dot(move, move)/curvature, total+length*fall
	}
	return nil
}

// slowing says that the last steps gained little of what has been gained on this much data.
func (q *quasiNewton) slowing() bool {
	const fewest, little = 3, 0.2
	return q.stageSteps >= fewest && q.recent <= little*q.stageGain
}

// doubtful says that steps keep failing, as they do when F is not accurate enough.
func (q *quasiNewton) doubtful() bool { return q.rejections == 3 && q.stageSteps > 0 }

// cornered says that x cannot move at all without the trial failing.
func (q *quasiNewton) cornered() bool {
	return max(q.rejections, q.contradictions)+1 >= mostRejections || q.quiet+1 >= quietSteps
}

func (q *quasiNewton) exhausted() bool {
	return q.quiet >= quietSteps || max(q.rejections, q.contradictions) >= mostRejections
}

// rebase has the next iteration evaluate the best point again, since F has changed.
func (q *quasiNewton) rebase(grown bool) {
	copy(q.X, q.x)
	q.based, q.rejections, q.quiet, q.loudest, q.contradictions = false, 0, 0, 0, 0
	if grown {
		q.beginStage()
	}
}

func (q *quasiNewton) beginStage() { q.stageGain, q.stageSteps, q.recent = 0, 0, 0 }

// inSight is twice the fall that the model promises for a gradient.
func (q *quasiNewton) inSight(gradient []float64) float64 {
	copy(q.change, gradient)
	q.maskHeld(q.change)
	q.model.inverse(q.step, q.change)
	return floats.Dot(q.step, q.change)
}

func (q *quasiNewton) canReturn() bool { return !slices.Equal(q.x, q.origin) }

// restart goes back to where the run began.
func (q *quasiNewton) restart() {
	copy(q.x, q.origin)
	q.model.forget()
	q.gained = 0
	q.rebase(true)
}

// finish gives the verdict. A few contradictions may only be long steps over a bump.
func (q *quasiNewton) finish() {
	if q.verdict = converged; q.contradictions >= 2*quietSteps {
		q.verdict = stuck
	}
}

func (q *quasiNewton) findings(resting bool) []finding.Finding { return q.seen.findings(resting) }

func (q *quasiNewton) persist(s *checkpoint.State) {
	s.LikeX("iterate", q.X)
	s.LikeX("newton/best", q.x)
	s.LikeX("newton/gradient", q.gradient)
	s.LikeX("newton/origin", q.origin)
	q.model.persist(s)
	q.seen.persist(s)
	for i, v := range []*float64{&q.value, &q.reach, &q.promised, &q.allowed, &q.gained, &q.stageGain, &q.recent, &q.loudest} {
		s.Number("newton/"+[]string{"value", "reach", "promised", "allowed", "gained", "stage_gain", "recent", "loudest"}[i], v)
	}
	checkpoint.Count(s, "newton/rejections", &q.rejections)
	checkpoint.Count(s, "newton/quiet", &q.quiet)
	checkpoint.Count(s, "newton/stage_steps", &q.stageSteps)
	checkpoint.Count(s, "newton/verdict", &q.verdict)
	s.Flag("newton/based", &q.based)
	s.Flag("newton/bounded", &q.bounded)
	checkpoint.Count(s, "newton/contradictions", &q.contradictions)
}

// gradientWatch notes which variables of x have ever had a gradient.
type gradientWatch struct {
	layout layout.Layout
	felt   []float64
	count  int
}

func newGradientWatch(x layout.Layout) gradientWatch {
	return gradientWatch{layout: x, felt: make([]float64, len(x.Fields))}
}

func (w *gradientWatch) observe(gradient []float64) {
	w.count++
	for t, felt := range w.felt {
		if felt == 0 && slices.ContainsFunc(gradient[w.layout.Offset(t):][:w.layout.Shape(t).Size()], func(g float64) bool { return g != 0 }) {
			w.felt[t] = 1
		}
	}
}

// findings has nothing to add where y rests on its limits, which is then the likelier cause.
func (w *gradientWatch) findings(resting bool) (found []finding.Finding) {
	for t, felt := range w.felt {
		if felt == 0 && w.count > 0 && !resting {
			found = append(found, finding.Finding{Kind: finding.NoEffect, Message: fmt.Sprintf("x %q never had a gradient: unless it began at its best, "+
				"start it elsewhere, or have it enter f, or move g's minimiser while f depends on y; no gradient flows through y's start", w.layout.Fields[t].Name)})
		}
	}
	return found
}

func (w *gradientWatch) persist(s *checkpoint.State) {
	s.Array("watch/felt", []int{len(w.felt)}, w.felt)
	checkpoint.Count(s, "watch/gradients", &w.count)
}
