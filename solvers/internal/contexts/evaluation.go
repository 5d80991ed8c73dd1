package contexts

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/internal/protect"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/solvers/internal/lower"
)

// Evaluation is what a batch adds up to.
type Evaluation struct {
	F        float64
	Gradient []float64
	// Correction is the jackknife's part of the gradient, and LeftOver the bias that remains, as a share of that.
	Correction []float64
	LeftOver   float64
	// Within and Squares are the means of ¼‖u₁ − u₂‖² and ¼‖u₁ + u₂‖², for the gradients from the halves of a context's samples.
	Within, Squares float64
	// Levels, Terms and Weights are the means of what [lower.Solver.Levels] gives, and Penalty that of what the batch's Weigh does.
	Levels, Terms, Weights []float64
	Penalty                float64
	// Unit is the mean of the outcomes'.
	Unit float64
	// Where contexts are infeasible, every x′ with a feasible y in all of them has Excess + Normal·(x′ − x) ≤ 0, if the constraints are convex in x and y.
	Excess float64
	Normal []float64
	// Cycles estimates the time that it took.
	Cycles float64

	// Of so many Contexts, the others count those of which [lower.Outcome] or [lower.Hypergradient] says so.
	Contexts, Stalled, Approximate, Flat, Resting, Exact int
	// Failed and Infeasible count those with no solution, which add nothing to F. Trouble says why the first had none.
	Failed, Infeasible int
	Trouble            error
	// Degenerate counts the contexts in which each constraint is so, and then y's Within.
	// Moved counts those in which each element of x has a gradient, if that was asked for.
	Degenerate, Moved []float64
}

// A context's term is its weighted ∇F, any correction, this tally, and then its part of Degenerate, Levels, Terms, Weights, Normal and Moved.
const (
	objectiveAt = iota
	leftOverAt
	withinAt
	squaresAt
	penaltyAt
	unitAt
	excessAt
	cyclesAt
	stalledAt
	approximateAt
	flatAt
	restingAt
	exactAt
	failedAt
	infeasibleAt
	tallies
)

// Extras are what a [Sum] finds besides F and ∇F.
type Extras struct {
	// Jackknife corrects the bias of a context's samples. Moved and Normal ask for those of the [Evaluation].
	Jackknife, Moved, Normal bool
}

// terms is the layout of a context's term.
type terms struct {
	Extras
	correctionAt, tallyAt, levelsAt, normalAt, movedAt, size int
}

func newTerms(m *program.Model, extras Extras) terms {
	ifAsked := func(asked bool) int { return int(indicator(asked)) * m.X.Size }
	t := terms{Extras: extras, correctionAt: m.X.Size, tallyAt: m.X.Size + ifAsked(extras.Jackknife)}
	t.levelsAt = t.tallyAt + tallies + len(m.Constraints) + 1
	t.normalAt = t.levelsAt + 3*m.R.Packed().Size
	t.movedAt = t.normalAt + ifAsked(extras.Normal)
	t.size = t.movedAt + ifAsked(extras.Moved)
	return t
}

// requirements divides their part of a term.
func (t terms) requirements(term []float64) (levels, terms, weights []float64) {
	all := term[t.levelsAt:t.normalAt]
	size := len(all) / 3
	return all[:size], all[size : 2*size], all[2*size:]
}

// note enters a solved context's tally.
func (t terms) note(term []float64, weight float64, outcome lower.Outcome, h lower.Hypergradient) {
	tally := term[t.tallyAt:]
	tally[objectiveAt], tally[unitAt] = weight*h.F, weight*outcome.Unit
	tally[stalledAt], tally[approximateAt] = indicator(outcome.Stalled), indicator(h.Approximate)
	tally[flatAt], tally[restingAt], tally[exactAt] = indicator(outcome.Flat), indicator(outcome.Resting), indicator(outcome.Exact)
	if outcome.Degenerate > 0 {
		tally[tallies+outcome.Degenerate-1] = 1
	}
	if t.size > t.movedAt {
		// An element held by a constraint keeps a gradient of the size of rounding.
		noise := 1e-11 * floats.Norm(h.Gradient, math.Inf(1))
		for i, g := range h.Gradient {
			term[t.movedAt+i] = indicator(math.Abs(g) > noise)
		}
	}
}

func indicator(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

func (t terms) read(sum []float64, contexts int) Evaluation {
	tally := sum[t.tallyAt:t.levelsAt]
	levels, terms, weights := t.requirements(sum)
	return Evaluation{
		Levels: levels, Terms: terms, Weights: weights, Penalty: tally[penaltyAt], Unit: tally[unitAt], Excess: tally[excessAt], Normal: sum[t.normalAt:t.movedAt],
		F: tally[objectiveAt], Gradient: sum[:t.correctionAt], Correction: sum[t.correctionAt:t.tallyAt],
		LeftOver: tally[leftOverAt], Within: tally[withinAt], Squares: tally[squaresAt], Cycles: tally[cyclesAt], Contexts: contexts,
		Stalled: int(tally[stalledAt]), Approximate: int(tally[approximateAt]), Flat: int(tally[flatAt]), Resting: int(tally[restingAt]),
		Exact: int(tally[exactAt]), Failed: int(tally[failedAt]), Infeasible: int(tally[infeasibleAt]),
		Degenerate: tally[tallies:], Moved: sum[t.movedAt:t.size],
	}
}

// Solved is one context of a batch, while it is visited.
type Solved struct {
	// Index is its place in the batch, and F is f at its y.
	Index int
	F     float64
	// Levels are those of the requirements.
	Levels []float64
	Solver *lower.Solver
	view   *view
	data   *Data
}

// ID is the context's index in its table, or else in the batch.
func (s Solved) ID() int { return s.view.id }

// Data returns the context's ξ, and all of its rows as one η or else its samples. They last for the visit.
func (s Solved) Data() (xi model.Values, samples []model.Values, err error) {
	c, m := s.view, s.data.sample
	samples = make([]model.Values, max(c.total[0], 1))
	if finite, ok := s.data.source.(model.Finite); ok && s.data.list != nil {
		err = protect.Call(func() (err error) {
			xi, samples[0], err = finite.Context(c.id)
			return err
		})
		return xi, samples[:1], err
	}
	for i := range m.Xi.Fields {
		xi = append(xi, m.Xi.Tensor(i, c.xi[i]))
	}
	for j := range samples {
		for i := range m.Eta.Fields {
			size := s.data.widths[i]
			samples[j] = append(samples[j], m.Eta.Tensor(i, c.columns[i][j*size:][:size:size]))
		}
	}
	return xi, samples, nil
}
