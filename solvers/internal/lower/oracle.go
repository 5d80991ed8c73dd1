package lower

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/compiler/prim"
	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/model"
)

// oracle evaluates one context's functions. A result lasts until the next is asked for.
type oracle struct {
	*Problem
	// Index is the lane's number. Xi and Eta are its data, which the caller fills.
	Index   int
	Xi, Eta model.Values
	// Work adds up the rules that have run, each as one sample.
	Work program.Work

	// The rules read at, other, multipliers, weights and penalty as y, z, ν, μ and λ.
	at, other, multipliers, weights []float64
	penalty                         *float64
	// They write a gradient in y to result, and ∇F to estimate.
	result, estimate []float64
	resultValue      *float64
	// wholeHessian is ∇²_yy g at the last evaluation, if the method is Newton's.
	wholeHessian []float64
	// constraints is c at the last evaluation, and then the same for each set.
	constraints, ofGraph []float64
	// levels, levelTerms and levelWeights are r, its terms and w. priceSlope is ∂f/∂ν.
	levels, levelTerms, levelWeights, priceSlope []float64
	// outside is the last rule's error, if it met a matrix outside an op's domain.
	outside error

	lanes *Lanes
	coroutine
}

func newOracle(l *Lanes, i int) *oracle {
	p, m := l.problem, l.memory
	o := &oracle{Problem: p, Index: i, lanes: l,
		at: m.Flat(p.y, i), other: m.Flat(p.z, i), multipliers: m.Flat(p.nu, i), weights: m.Flat(p.mu, i), penalty: &m.Numbers(p.lambda)[i],
		result: m.Flat(p.gradient, i), estimate: m.Flat(p.whole, i), resultValue: &m.Numbers(p.value)[i],
		constraints: make([]float64, len(p.equality)), ofGraph: m.Flat(p.c, i)}
	o.levels, o.levelTerms, o.levelWeights, o.priceSlope = m.Flat(p.r, i), m.Flat(p.terms, i), m.Flat(p.w, i), m.Flat(p.inPrices, i)
	if p.byNewton {
		o.wholeHessian = m.Flat(p.square, i)
	}
	o.Xi, o.Eta = m.Data(i)
	return o
}

// run applies a rule. Outside an op's domain its results are NaN, as a logarithm's would be.
func (o *oracle) run(r rule) error {
	o.Work.AddTimes(1, o.rules[r].Work())
	if o.lanes.memory.Used() > 1 {
		if !o.wait(r) {
			return errAbandoned
		}
		return nil
	}
	err := o.lanes.run(r)
	if o.outside = nil; err == nil || !errors.Is(err, prim.ErrDomain) {
		return err
	}
	o.outside, *o.resultValue = err, math.NaN()
	floats.AddConst(math.NaN(), o.result)
	if r >= penaltyRule {
		floats.AddConst(math.NaN(), o.estimate)
	}
	return nil
}

// noLimit stands for an infinite limit, whose product with a multiplier of 0 would be NaN.
const noLimit = 1e30

// evaluate computes g, ∇_y ℓ and c at o.at, for the multipliers in prices.
func (o *oracle) evaluate(prices []float64) error {
	copy(o.multipliers, prices)
	if err := o.run(lowerRule); err != nil {
		return err
	}
	for j, c := range o.ofGraph {
		if o.constraints[j] = c; math.IsInf(c, -1) && !o.equality[j] {
			o.constraints[j] = -noLimit
		}
	}
	for i, s := range o.sets {
		j, y := o.C.Size+i, o.at[s.start:s.end]
		if o.equality[j] {
			o.constraints[j] = floats.Sum(y) - s.Size
			floats.AddConst(prices[j], o.result[s.start:s.end])
		} else {
			o.constraints[j] = (floats.Dot(y, y) - s.Size*s.Size) / 2
			floats.AddScaled(o.result[s.start:s.end], prices[j], y)
		}
	}
	return nil
}

// differentiate is evaluate where g itself is not wanted.
func (o *oracle) differentiate(prices []float64) error {
	if o.rules[slopeRule] != nil && len(prices) == 0 {
		return o.run(slopeRule)
	}
	return o.evaluate(prices)
}

// multiply computes ∇²_yy ℓ·v at y, from the graph.
func (o *oracle) multiply(y, prices, v []float64) error {
	if o.base == o.y {
		copy(o.at, y)
	} else if base := o.lanes.memory.Flat(o.base, o.Index); !slices.Equal(base, y) {
		copy(base, y)
		o.lanes.memory.SteadyChanged()
	}
	copy(o.multipliers, prices)
	copy(o.other, v)
	err := o.run(productRule)
	for i, s := range o.sets {
		if j := o.C.Size + i; !o.equality[j] {
			floats.AddScaled(o.result[s.start:s.end], prices[j], v[s.start:s.end])
		}
	}
	return err
}

// project puts y within its set.
func (o *oracle) project(y []float64) error {
	if within := o.SetY(); within.Binds() {
		return within.Project(o.Y.View(y))
	}
	return nil
}

// violation is by how much element j of the constraints is broken, if its value is c.
func (p *Problem) violation(j int, c float64) float64 {
	if p.equality[j] {
		return math.Abs(c)
	}
	return max(c, 0)
}
