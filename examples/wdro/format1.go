package main

import (
	"context"
	"fmt"
	"math"
	"strings"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/csbo/csbo/losses"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/ops"
	"github.com/csbo/csbo/solvers"
)

// contest chooses γ₁ and when to stop. For each γ₁ a scout learns without the
// validation rows, which judge it, and its twin learns from every training row.
// The answer is the best scout's twin, as it was when that scout was at its best.
//
// All the networks are one problem, so that one budget and one checkpoint cover them.
type contest struct {
	gammas     []float64
	features   int
	costs      costs
	orderer    orderer
	validation demandSet
}

func scout(gamma float64) string { return fmt.Sprintf("scout_%g_", gamma) }
func twin(gamma float64) string  { return fmt.Sprintf("twin_%g_", gamma) }

// problem is the sum of every network's Eq. 10. An adversary's y is its move times
// √γ₁, which gives all of them one curvature, and so lets them share a step size.
func (c *contest) problem() (p model.Problem) {
	var terms []model.Func
	enter := func(name string, gamma float64, isScout bool) {
		policy := newPolicy(c.features)
		policy.Name = name
		p.X = append(p.X, policy.Vars()...)
		p.Y = append(p.Y, model.Var{Name: name + "move", Shape: tensor.Shape{c.features}})
		terms = append(terms, func(x, y, eta, xi model.Inputs) *gorgonia.Node {
			move := y.Get(name + "move")
			order := policy.Apply(x, ops.Add(xi.Get("context"), ops.Scale(1/math.Sqrt(gamma), move)))
			cost := costOf(order, eta.Get("demand"), c.costs.forTraining())
			if isScout {
				cost = ops.Mul(cost, xi.Get("for_scouts"))
			}
			return ops.Sub(cost, ops.Scale(2, losses.L2(move)))
		})
	}
	for _, gamma := range c.gammas {
		enter(scout(gamma), gamma, true)
		enter(twin(gamma), gamma, false)
	}
	f := func(x, y, eta, xi model.Inputs) *gorgonia.Node {
		sum := terms[0](x, y, eta, xi)
		for _, term := range terms[1:] {
			sum = ops.Add(sum, term(x, y, eta, xi))
		}
		return sum
	}
	p.F, p.G = f, func(x, y, eta, xi model.Inputs) *gorgonia.Node { return ops.Neg(f(x, y, eta, xi)) }
	return p
}

// standing is how a contest stands at one x.
type standing struct {
	// losses holds each scout's cost on the validation rows, and best is the index of the lowest.
	losses []float64
	best   int
	// weights are those of the best scout's twin.
	weights model.Values
}

func (c *contest) judge(x model.Values) (s standing, err error) {
	for i, gamma := range c.gammas {
		loss, err := c.orderer.loss(network(x, scout(gamma)), c.validation, c.costs)
		if err != nil {
			return s, err
		}
		if s.losses = append(s.losses, loss); loss < s.losses[s.best] {
			s.best = i
		}
	}
	s.weights = network(x, twin(c.gammas[s.best]))
	return s, nil
}

func (c *contest) monitor() solvers.Monitor {
	return solvers.Monitor{Patience: 15, Metric: func(_ context.Context, x model.Values) (float64, error) {
		s, err := c.judge(x)
		if err != nil {
			return 0, err
		}
		return s.losses[s.best], nil
	}}
}

// network returns one entrant's part of x, under the names that the plain policy has.
func network(x model.Values, name string) (weights model.Values) {
	for _, t := range x {
		if plain, ok := strings.CutPrefix(t.Name, name); ok {
			weights = append(weights, model.Tensor{Name: plain, Shape: t.Shape, Data: t.Data})
		}
	}
	return weights
}
