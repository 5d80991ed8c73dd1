package auto

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/draw"
	"github.com/csbo/csbo/solvers/internal/checkpoint"
	"github.com/csbo/csbo/solvers/internal/step"
)

// A large table is begun on a part of it, which grows fourfold until it is the whole.
const (
	growthFactor   = 4
	fewestContexts = 32
	fewestRows     = 256
)

// growth decides how much of a table is in use. It compares F's gradients on
// two parts at one x, as the norm test of Byrd et al. (2012) does.
type growth struct {
	// order lists the contexts, and longest is the most rows in any. stage is the number of growths to come.
	order          []int
	longest, stage int
	// fall and steps are the rule's as this stage began, and recent is a moving mean of one step's fall.
	fall, recent float64
	steps        int

	// trying says that the larger part is being evaluated. smaller is then F on the part before.
	trying  bool
	smaller step.Point
	// After a trial that kept the smaller part, the next is at that step, or once the decrement is as small as the error found.
	due   int
	error float64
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

// sizes returns the contexts and the rows of each in use with that many growths to come. Rows are the last to grow.
func (g *growth) sizes(stage int) [2]int {
	contexts, rows := len(g.order), g.longest
	for ; stage > 0 && rows >= growthFactor*fewestRows; stage-- {
		rows = (rows + growthFactor - 1) / growthFactor
	}
	for ; stage > 0 && contexts >= growthFactor*fewestContexts; stage-- {
		contexts = (contexts + growthFactor - 1) / growthFactor
	}
	return [2]int{contexts, rows}
}

// stages is the number of growths from the smallest part.
func (g *growth) stages() (count int) {
	for g.sizes(count+1) != g.sizes(count) {
		count++
	}
	return count
}

func (g *growth) begin(q *step.QuasiNewton) {
	g.fall, g.steps, g.recent, g.due = q.Fall, q.Steps, 0, 0
}

// wanted says that the last steps gained little of what this part has gained, or that a trial put off is due.
func (g *growth) wanted(q *step.QuasiNewton) (bool, error) {
	const fewest, little = 3, 0.05
	switch {
	case g.stage == 0 || q.AtRest():
		return g.stage > 0, nil
	case q.Trials() > 0:
		return false, nil
	case g.due == 0:
		return q.Steps-g.steps >= fewest && g.recent <= little*(q.Fall-g.fall), nil
	}
	decrement, err := q.Decrement(q.Here().Gradient)
	return q.Steps-g.steps >= g.due || decrement <= g.error, err
}

// grow moves on to the larger part: on trial, unless the smaller has no more to give.
func (g *growth) grow(q *step.QuasiNewton) {
	g.trying, g.smaller.Value = !q.AtRest(), q.Value
	copy(g.smaller.Gradient, q.Here().Gradient)
	if g.stage--; !g.trying {
		g.begin(q)
	}
	q.Rebase()
}

// judge goes back to the smaller part if its gradient is off by less than half. The rule has observed the larger.
func (g *growth) judge(q *step.QuasiNewton) error {
	const offBy, later = 0.5, 3
	smaller, err := q.Decrement(g.smaller.Gradient)
	if err != nil {
		return err
	}
	g.trying = false
	if g.error, err = q.Decrement(floats.SubTo(make([]float64, len(q.X)), q.Here().Gradient, g.smaller.Gradient)); err != nil || g.error >= offBy*offBy*smaller {
		g.begin(q)
		return err
	}
	g.due, g.stage = later*(q.Steps-g.steps), g.stage+1
	q.Rebase()
	_, err = q.Observe(g.smaller)
	return err
}

func (g *growth) persist(s *checkpoint.State) {
	checkpoint.Index(s, "growth/stage", &g.stage, math.MaxInt8)
	s.Number("growth/fall", &g.fall)
	s.Number("growth/recent", &g.recent)
	checkpoint.Count(s, "growth/steps", &g.steps)
	s.Flag("growth/trying", &g.trying)
	s.Number("growth/value", &g.smaller.Value)
	s.LikeX("growth/gradient", g.smaller.Gradient)
	checkpoint.Count(s, "growth/due", &g.due)
	s.Number("growth/error", &g.error)
}
