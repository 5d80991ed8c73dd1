package auto

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/layout"
	"github.com/csbo/csbo/solvers/internal/batch"
	"github.com/csbo/csbo/solvers/internal/checkpoint"
	"github.com/csbo/csbo/solvers/internal/outer"
)

// elementSizes steps each element of x by size·m, where m is a short mean of its gradient over that gradient's root
// mean square. So m has no units, and size has those of the element. As in Rprop (Riedmiller and Braun, 1993), a size grows
// while the gradient agrees with the last step, and shrinks when it does not. Noise lets it grow, up to a limit of
// about (the way that x has come)/√k, as in DoG (Ivgi, Hinder and Carmon, 2023).
type elementSizes struct {
	// size is the length of a typical step, and scale the root mean square of the gradient.
	size, scale []float64
	// momentum is m, heading a longer mean of the gradient's sign, and seen the number of gradients that were not 0.
	momentum, heading, seen []float64
	// origin is where x began, and reach the farthest that each element has been from there.
	origin, reach []float64

	// rates are the last ones used, which most elements share.
	rates     rates
	direction []float64
	layout    layout.Layout
	within    layout.Set
}

// These were chosen together, on fourteen noisy problems from quadratics to small networks.
const (
	// firstSize and firstReach are shares of the root mean square of the element's tensor, or of 1 where that is 0.
	firstSize, firstReach = 0.01, 0.1
	// At each step a size is multiplied by exp(sizeRate·(sizeDrift ± 1)), which balances where a third of the steps agree.
	sizeRate, sizeDrift = 0.4, 0.3
	// noisyLimit·reach/√k limits a size where the gradient has no steady heading.
	noisyLimit = 0.7
	// Those three fall by a further 1/√k once k passes calmAfter, so that x settles where F is not quadratic.
	calmAfter = 300
	// These are the weights of the newest gradient in the momentum and in the heading.
	momentumWeight, headingWeight = 0.5, 0.1
	// recentShare is the part of a run that stands for its present state.
	recentShare = 0.25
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
	return []*[]float64{&e.size, &e.scale, &e.momentum, &e.heading, &e.seen, &e.origin, &e.reach}
}

func (e *elementSizes) begin(x, origin []float64) {
	copy(e.origin, origin)
	for t := range e.layout.Fields {
		first, end := e.extent(t)
		for i, typical := first, cmp.Or(rootMeanSquare(x[first:end]), 1); i < end; i++ {
			e.size[i], e.reach[i] = firstSize*typical, firstReach*typical
		}
	}
}

func (e *elementSizes) extent(tensor int) (first, end int) {
	first = e.layout.Offset(tensor)
	return first, first + e.layout.Shape(tensor).Size()
}

func rootMeanSquare(v []float64) float64 { return outer.Length(v) / math.Sqrt(float64(len(v))) }

// step returns what to take from x. caution, at most 1, lowers the limit of every size.
func (e *elementSizes) step(x, gradient []float64, caution float64) ([]float64, error) {
	tied, err := e.projectGradient(x, gradient)
	if err != nil {
		return nil, err
	}
	for t := range e.layout.Fields {
		// One element says little in much noise, so each may go as far as its tensor's typical one has.
		first, end := e.extent(t)
		shared := rootMeanSquare(e.reach[first:end])
		for i := first; i < end; i++ {
			if g := e.direction[i]; g != 0 {
				e.reach[i] = max(e.reach[i], math.Abs(x[i]-e.origin[i]))
				e.direction[i] = e.learn(i, g, caution*max(e.reach[i], shared))
			}
		}
	}
	// A projection's fixed points are F's only if the elements that it ties share one rate.
	for _, t := range tied {
		first, end := e.extent(t)
		if scale := outer.Length(e.scale[first:end]); scale > 0 {
			floats.ScaleTo(e.direction[first:end], outer.Length(e.size[first:end])/scale, gradient[first:end])
		}
	}
	return e.direction, nil
}

// rates are what an element learns with at its k-th gradient.
type rates struct{ k, agreeing, disagreeing, noisyLimit, scaleWeight, headingWeight float64 }

func newRates(k float64) rates {
	const fewest = 10
	calm := math.Sqrt(calmAfter / (calmAfter + k))
	return rates{k, math.Exp(sizeRate * calm * (sizeDrift*calm + 1)), math.Exp(sizeRate * calm * (sizeDrift*calm - 1)),
		noisyLimit * calm / math.Sqrt(k), 1 / min(k, max(recentShare*k, fewest)), max(headingWeight, 1/(k+1))}
}

// learn updates element i, and returns its step.
func (e *elementSizes) learn(i int, g, reach float64) float64 {
	const unsettled = 4
	r, scale := &e.rates, e.scale[i]
	if e.seen[i]++; e.seen[i] != r.k {
		*r = newRates(e.seen[i])
	}
	if r.k == 1 {
		scale = math.Abs(g)
	} else if r.k <= unsettled { // The first estimate may have been the wild one.
		scale = min(scale, wild*math.Abs(g))
	}
	u := min(max(g/scale, -wild), wild)
	change := math.Sqrt(1 + r.scaleWeight*(u*u-1))
	e.scale[i], u = scale*change, u/change

	if agreement := u * e.momentum[i]; agreement > 0 {
		e.size[i] *= r.agreeing
	} else if agreement < 0 {
		e.size[i] *= r.disagreeing
	}
	// The sixth power is near 0 unless nearly all of the recent signs were alike.
	e.heading[i] += r.headingWeight * (math.Copysign(1, u) - e.heading[i])
	squared := e.heading[i] * e.heading[i]
	e.size[i] = min(e.size[i], reach*min(r.noisyLimit+squared*squared*squared, 1))

	e.momentum[i] += momentumWeight * (u - e.momentum[i])
	return e.size[i] * e.momentum[i]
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
	clear(e.momentum)
	clear(e.heading)
}

func (e *elementSizes) persist(s *checkpoint.State) {
	for i, name := range []string{"size", "scale", "momentum", "heading", "seen", "origin", "reach"} {
		s.LikeX("sizes/"+name, *e.state()[i])
	}
}
