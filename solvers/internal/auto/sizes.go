package auto

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/layout"
	"github.com/csbo/csbo/solvers/internal/batch"
	"github.com/csbo/csbo/solvers/internal/checkpoint"
)

// elementSizes steps each element of x by size·u, where u is its gradient over that gradient's root mean
// square. So u has no units, and size has those of the element. Each size is learned from the element's own u:
// it doubles when u keeps one sign, halves when u alternates, and falls slowly when u is only noise.
type elementSizes struct {
	// size is the length of a typical step, and scale the root mean square of the gradient.
	size, scale []float64
	// last is the last u. opening is 1 until u first changes sign.
	last, opening []float64
	// These add up u and u·last over a window, and their squares.
	sum, squares, turns, turnSquares []float64
	// origin is where x began, and reach the farthest that each element has been from there.
	origin, reach []float64
	// steps counts all steps, and windowEnd is the one at which the window closes.
	steps, windowEnd int

	direction []float64
	layout    layout.Layout
	within    layout.Set
}

const (
	// firstSize is the first step as a share of an element's size, or of its tensor's, or of 1.
	firstSize = 1e-2
	// openingGrowth multiplies the size at each step until the sign first changes, as in Rprop.
	openingGrowth = 1.5
	// A sum of independent signs exceeds √(significant·Σu²) about once in twenty windows, and stays below √(settled·Σu²) in two of five.
	significant, settled = 6.0, 0.3
	// settling multiplies a settled size. With four windows for each e-fold of the run, noise alone has it fall as k^−0.6.
	settling    = 0.7
	windowShare = 0.25
	fewestSteps = 8
	// wild is the most that an estimate counts for, in root mean squares.
	wild = 10
)

func newElementSizes(s *batch.Setup) *elementSizes {
	e := &elementSizes{layout: s.Model.X, within: s.Model.SetX()}
	for _, v := range append(e.state(), &e.direction) {
		*v = s.Model.X.New()
	}
	e.begin(s.X, s.X)
	return e
}

func (e *elementSizes) state() []*[]float64 {
	return []*[]float64{&e.size, &e.scale, &e.last, &e.opening, &e.sum, &e.squares, &e.turns, &e.turnSquares, &e.origin, &e.reach}
}

func (e *elementSizes) begin(x, origin []float64) {
	copy(e.origin, origin)
	e.windowEnd = fewestSteps
	for t, size := range e.layout.View(e.size) {
		own := e.layout.View(x)[t].Data
		typical := floats.Norm(own, 2) / math.Sqrt(float64(len(own)))
		if typical == 0 {
			typical = 1
		}
		for i := range own {
			size.Data[i] = firstSize * typical
		}
	}
	copy(e.reach, e.size)
	for i := range e.opening {
		e.opening[i] = 1
	}
}

// step returns what to take from x. Sizes do not grow unless they may.
func (e *elementSizes) step(x, gradient []float64, mayGrow bool) ([]float64, error) {
	e.steps++
	closes := e.steps >= e.windowEnd
	if closes {
		e.windowEnd = e.steps + max(int(windowShare*float64(e.steps)), fewestSteps)
	}
	tied, err := e.projectGradient(x, gradient)
	if err != nil {
		return nil, err
	}
	memory := max(1/float64(e.steps), min(0.1, 1/(windowShare*float64(e.steps))))
	for i, g := range e.direction {
		e.reach[i] = max(e.reach[i], math.Abs(x[i]-e.origin[i]))
		if g != 0 {
			e.direction[i] = e.learn(i, g, memory, mayGrow)
		}
		if closes {
			if e.sum[i]*e.sum[i] < settled*e.squares[i] {
				e.size[i] *= settling
			}
			e.sum[i], e.squares[i], e.turns[i], e.turnSquares[i] = 0, 0, 0, 0
		}
	}
	// A projection's fixed points are F's only if the elements that it ties share one rate.
	for _, t := range tied {
		part := func(v []float64) []float64 { return e.layout.View(v)[t].Data }
		direction, scale := part(e.direction), floats.Norm(part(e.scale), 2)
		if copy(direction, part(gradient)); scale > 0 {
			floats.Scale(floats.Norm(part(e.size), 2)/scale, direction)
		}
	}
	return e.direction, nil
}

// learn updates element i, and returns its step.
func (e *elementSizes) learn(i int, g, memory float64, mayGrow bool) float64 {
	scale := e.scale[i]
	if scale == 0 {
		scale = math.Abs(g)
	}
	u := min(max(g/scale, -wild), wild)
	change := math.Sqrt(1 + memory*(u*u-1))
	if math.Abs(u)+math.Abs(e.last[i]) < 1/(wild*wild*1.0) { // The scale is that of a wild estimate, or of far away.
		change /= 2
		e.size[i] /= 2
	}
	e.scale[i], u = scale*change, u/change

	turn := u * e.last[i]
	e.sum[i], e.squares[i], e.turns[i], e.turnSquares[i] = e.sum[i]+u, e.squares[i]+u*u, e.turns[i]+turn, e.turnSquares[i]+turn*turn
	factor := 1.0
	switch {
	case e.opening[i] == 1 && turn < 0:
		e.opening[i], e.size[i] = 0, e.size[i]/2
	case e.opening[i] == 1 && turn > 0:
		e.size[i] = min(openingGrowth*e.size[i], e.reach[i]/2+e.size[i]/2)
	case e.sum[i]*e.sum[i] > significant*e.squares[i]:
		if factor = 2; !mayGrow || 2*e.size[i] > e.reach[i] || e.squares[i] < 1 {
			factor = 1
		}
	case e.turns[i] < 0 && e.turns[i]*e.turns[i] > significant*e.turnSquares[i]/2:
		factor = 0.5
	}
	if factor != 1 {
		e.size[i] *= factor
		e.sum[i], e.squares[i], e.turns[i], e.turnSquares[i] = 0, 0, 0, 0
	}
	e.last[i] = u
	return e.size[i] * u
}

// projectGradient sets the direction to the part of the gradient that x's set lets it follow,
// and lists the tensors whose elements a projection ties together.
func (e *elementSizes) projectGradient(x, gradient []float64) (tied []int, err error) {
	if copy(e.direction, gradient); !e.within.Binds() {
		return nil, nil
	}
	for t, v := range e.within.Vars {
		if v.Within == nil {
			continue
		}
		own, g := e.layout.View(x)[t], e.layout.View(e.direction)[t].Data
		if known := layout.Describe(v.Within); known.Kind == layout.Box {
			for i, at := range own.Data {
				if at <= known.Low && g[i] > 0 || at >= known.High && g[i] < 0 {
					g[i] = 0
				}
			}
			continue
		}
		tied = append(tied, t)
		length := floats.Norm(g, 2)
		if length == 0 {
			continue
		}
		rate, moved := floats.Norm(e.layout.View(e.size)[t].Data, 2)/length, own
		moved.Data = floats.AddScaledTo(slices.Clone(own.Data), own.Data, -rate, g)
		if err := (layout.Set{Role: "x", Vars: e.within.Vars[t : t+1]}).Project(append(e.layout.View(x)[:0], moved)); err != nil {
			return nil, err
		}
		floats.Scale(1/rate, floats.SubTo(g, own.Data, moved.Data))
	}
	return tied, nil
}

// shrink follows a step that led nowhere.
func (e *elementSizes) shrink() {
	floats.Scale(0.25, e.size)
	clear(e.opening)
}

func (e *elementSizes) persist(s *checkpoint.State) {
	for i, name := range []string{"size", "scale", "last", "opening", "sum", "squares", "turns", "turn_squares", "origin", "reach"} {
		s.LikeX("sizes/"+name, *e.state()[i])
	}
	checkpoint.Count(s, "sizes/steps", &e.steps)
	checkpoint.Count(s, "sizes/window_end", &e.windowEnd)
}
