package step

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/layout"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/solvers/internal/checkpoint"
	"github.com/csbo/csbo/solvers/internal/outer"
)

// learnedSizes steps each element of x by size·m, where m is a short mean of its gradient over that gradient's root
// mean square. So m has no units, and size has those of the element. As in Rprop (Riedmiller and Braun, 1993), a size grows
// while the gradient agrees with the last step, and shrinks when it does not. Noise lets it grow, up to a limit of
// about (the way that x has come)/√k, as in DoG (Ivgi, Hinder and Carmon, 2023).
type learnedSizes struct {
	// whole marks the tensors that learn as one vector, with one size.
	whole []bool
	// size is the length of a typical step, scale the root mean square of the gradient, and seen the number of
	// gradients that were not 0. reach is the farthest that x has been from origin. A whole tensor uses its first of each.
	size, scale, seen, reach []float64
	// momentum is m. drift is a long mean of the scaled gradient, and magnitude the same of its length.
	momentum, drift, magnitude, origin []float64
	// beta is the share of m that each step keeps.
	beta float64

	// rates are the last ones used, which most elements share.
	rates     rates
	direction []float64
	layout    layout.Layout
	within    layout.Set
}

// These were chosen together, on fourteen noisy problems from quadratics to small networks, and on the examples.
const (
	// firstSize and firstReach are shares of the root mean square of the element's tensor, or of 1 where that is 0.
	firstSize, firstReach = 0.01, 0.1
	// At each step a size is multiplied by exp(sizeRate·(sizeDrift ± 1)), which balances where a third of the steps agree.
	sizeRate, sizeDrift = 0.4, 0.3
	// noisyLimit·reach/√k limits a size where the gradient has no steady drift.
	noisyLimit = 0.7
	// Those three fall by a further 1/√k once k passes calmAfter, so that x settles where F is not quadratic.
	calmAfter = 300
	// longestStep is a share of the reach. More lets a logarithm run off to where F is flat.
	longestStep = 0.5
	// usualBeta is the momentum unless an optimiser has its own.
	usualBeta = 0.5
)

// newLearnedSizes may be told to keep the proportions of each tensor's step. It must where a projection
// ties the elements together, since its fixed points are F's only if they share one rate.
func newLearnedSizes(x []float64, l layout.Layout, within layout.Set, keepProportions bool) *learnedSizes {
	e := &learnedSizes{layout: l, within: within, beta: usualBeta}
	for _, v := range append(e.state(), &e.direction) {
		*v = l.New()
	}
	for _, v := range within.Vars {
		e.whole = append(e.whole, keepProportions || ties(v))
	}
	e.begin(x)
	return e
}

// begin sets the first sizes, from those of x.
func (e *learnedSizes) begin(x []float64) {
	copy(e.origin, x)
	for t := range e.whole {
		first, end := e.extent(t)
		typical := cmp.Or(rootMeanSquare(x[first:end]), 1)
		if e.whole[t] {
			end = first + 1
		}
		for i := first; i < end; i++ {
			e.size[i], e.reach[i] = firstSize*typical, firstReach*typical
		}
	}
}

func ties(v model.Var) bool { return layout.Describe(v.Within).Kind != layout.Box }

func (e *learnedSizes) state() []*[]float64 {
	return []*[]float64{&e.size, &e.scale, &e.momentum, &e.drift, &e.magnitude, &e.seen, &e.origin, &e.reach}
}

func (e *learnedSizes) extent(tensor int) (first, end int) {
	first = e.layout.Offset(tensor)
	return first, first + e.layout.Shape(tensor).Size()
}

func rootMeanSquare(v []float64) float64 { return outer.Length(v) / math.Sqrt(float64(len(v))) }

// step returns what to take from x. caution, at most 1, lowers the limit of every size.
func (e *learnedSizes) step(x, gradient []float64, caution float64) ([]float64, error) {
	copy(e.direction, gradient)
	for t, whole := range e.whole {
		first, end := e.extent(t)
		if err := e.projectGradient(t, x[first:end], e.direction[first:end]); err != nil {
			return nil, err
		}
		if whole {
			e.reach[first] = max(e.reach[first], floats.Distance(x[first:end], e.origin[first:end], 2)/math.Sqrt(float64(end-first)))
			e.learn(first, end, rootMeanSquare(e.direction[first:end]), caution*e.reach[first])
			continue
		}
		// One element says little in much noise, so each may go as far as its tensor's typical one has.
		shared := rootMeanSquare(e.reach[first:end])
		for i := first; i < end; i++ {
			e.reach[i] = max(e.reach[i], math.Abs(x[i]-e.origin[i]))
			e.learn(i, i+1, math.Abs(e.direction[i]), caution*max(e.reach[i], shared))
		}
	}
	return e.direction, nil
}

// rates are what an element learns with at its k-th gradient.
type rates struct {
	clip
	agreeing, disagreeing, noisyLimit, driftWeight float64
}

func newRates(k float64) rates {
	calm, c := math.Sqrt(calmAfter/(calmAfter+k)), newClip(k)
	// A size that follows the last few gradients weighs them unequally, so its rate must fall faster than the noise does.
	rate := sizeRate * calm * calm
	return rates{c, math.Exp(rate * (sizeDrift*calm + 1)), math.Exp(rate * (sizeDrift*calm - 1)),
		noisyLimit * calm / math.Sqrt(k), c.weight * k / (k + 1)}
}

// learn turns the gradient of elements i to end − 1, whose root mean square is length, into their step.
func (e *learnedSizes) learn(i, end int, length, reach float64) {
	if length == 0 {
		return
	}
	r := &e.rates
	e.seen[i]++
	if e.seen[i] != r.k {
		*r = newRates(e.seen[i])
	}
	u := r.apply(length, &e.scale[i])
	if r.k == 1 { // One gradient is no evidence of a drift.
		e.magnitude[i] = u
	}
	e.magnitude[i] += r.driftWeight * (u - e.magnitude[i])

	var agreement, before, after, steadiness float64
	for j := i; j < end; j++ {
		sign := e.direction[j] / length
		agreement, before = agreement+sign*e.momentum[j], before+e.momentum[j]*e.momentum[j]
		e.momentum[j] += (1 - e.beta) * (u*sign - e.momentum[j])
		e.drift[j] += r.driftWeight * (u*sign - e.drift[j])
		after, steadiness = after+e.momentum[j]*e.momentum[j], steadiness+e.drift[j]*e.drift[j]
	}
	switch {
	case end-i > 1 && before > 0: // The cosine takes the place of ±1.
		e.size[i] *= r.agreeing * math.Pow(r.disagreeing/r.agreeing, (1-agreement/math.Sqrt(before*float64(end-i)))/2)
	case agreement > 0:
		e.size[i] *= r.agreeing
	case agreement < 0:
		e.size[i] *= r.disagreeing
	}
	// The cube is near 0 unless the recent gradients hardly cancel. Their signs alone would overlook a rare large one.
	steadiness /= float64(end-i) * e.magnitude[i] * e.magnitude[i]
	e.size[i] = min(e.size[i], reach*min(r.noisyLimit+steadiness*steadiness*steadiness, 1))
	size := e.size[i]
	if most := longestStep * reach; size*size*after > most*most*float64(end-i) {
		size = most / math.Sqrt(after/float64(end-i))
	}
	for j := i; j < end; j++ {
		e.direction[j] = size * e.momentum[j]
	}
}

// projectGradient leaves the part of tensor t's gradient that its set lets it follow.
func (e *learnedSizes) projectGradient(t int, x, gradient []float64) error {
	v, length := e.within.Vars[t], rootMeanSquare(gradient)
	if v.Within == nil || length == 0 {
		return nil
	}
	if !ties(v) {
		box := layout.Describe(v.Within)
		for i, at := range x {
			if at <= box.Low && gradient[i] > 0 || at >= box.High && gradient[i] < 0 {
				gradient[i] = 0
			}
		}
		return nil
	}
	first, _ := e.extent(t)
	rate, moved := e.size[first]/cmp.Or(e.scale[first], length), e.layout.View(e.direction)[t:t+1]
	moved[0].Data = floats.AddScaledTo(slices.Clone(x), x, -rate, gradient)
	if err := (layout.Set{Role: "x", Vars: e.within.Vars[t : t+1]}).Project(moved); err != nil {
		return err
	}
	floats.Scale(1/rate, floats.SubTo(gradient, x, moved[0].Data))
	return nil
}

// shrink follows a step that led nowhere.
func (e *learnedSizes) shrink() {
	floats.Scale(0.25, e.size)
	clear(e.momentum)
	clear(e.drift)
}

func (e *learnedSizes) persist(s *checkpoint.State) {
	for i, name := range []string{"size", "scale", "momentum", "drift", "magnitude", "seen", "origin", "reach"} {
		s.LikeX("sizes/"+name, *e.state()[i])
	}
}
