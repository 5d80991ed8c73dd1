package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"gorgonia.org/gorgonia"
	"gorgonia.org/tensor"

	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/examples/internal/cli"
	"github.com/csbo/csbo/examples/internal/presets"
	"github.com/csbo/csbo/losses"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/ops"
	"github.com/csbo/csbo/report"
	"github.com/csbo/csbo/solvers"
)

// This file lets the first release's checkpoints and kept runs go on. Nothing in it may change what they compute.

// format1Searches are the first release's default steps, which its checkpoints and kept runs were made with.
var format1Searches = map[string]presets.Search{
	presets.Penalty:    {Iterations: 300, HalvedAfter: 60, Centre: presets.Steps{Outer: 0.25, Inner: 2}, Best: presets.Steps{Outer: 1, Inner: 1}},
	presets.RTMLMC:     {Iterations: 3000, HalvedAfter: 600, Centre: presets.Steps{Outer: 0.016, Inner: 0.5}, Best: presets.Steps{Outer: 1, Inner: 0.25}},
	presets.Hessian:    {Iterations: 3500, HalvedAfter: 700, Centre: presets.Steps{Outer: 0.02, Inner: 1}, Best: presets.Steps{Outer: 0.5, Inner: 0.25}},
	presets.DoubleLoop: {Iterations: 5000, HalvedAfter: 1000, Centre: presets.Steps{Outer: 0.025, Inner: 1}, Best: presets.Steps{Outer: 1, Inner: 2}},
	presets.Reduction:  {Iterations: 650, HalvedAfter: 130, Centre: presets.Steps{Outer: 0.06, Inner: 1}, Best: presets.Steps{Outer: 1, Inner: 0.25}},
	presets.OneHot:     {Iterations: 4500, HalvedAfter: 900, Centre: presets.Steps{Outer: 0.025, Inner: 1}, Best: presets.Steps{Outer: 0.5, Inner: 0.5}},
}

// asContest is how that release trained on a file. A random quarter of the training rows chose γ₁, unless it was given.
func (o *options) asContest(e *cli.Experiment, data *demandData, in cli.Input) error {
	_, validation, err := datasets.OneGroup(len(data.training.demands)).Split(datasets.SplitOptions{})
	if err != nil {
		return err
	}
	if data.units, err = fitUnits(data.training.demands, 1, 7); err != nil {
		return err
	}
	forScouts := slices.Repeat([]float64{1}, len(data.training.demands))
	for _, row := range validation.Rows() {
		forScouts[row] = 0
	}
	c := &contest{[]float64{0.3, 2, 10}, data.features(), o.costs, newOrderer(data.features(), data.units), data.training.take(validation.Rows())}
	if o.gamma != 0 {
		c.gammas = []float64{o.gamma}
	}
	source, err := data.table(data.training, datasets.Vector("for_scouts", forScouts))
	var scorers []*scorer
	for _, gamma := range c.gammas {
		s, failure := newScorer(data, o.costs, gamma, in)
		scorers, err = append(scorers, s), cmp.Or(err, failure)
	}
	e.Problem, e.Source, e.Presets = c.problem(), source, defaults(data, source, 1)
	e.Monitor, e.Score, e.Conclude, e.Overfits = c.monitor(), c.scoreLeader(scorers), c.conclude, true
	e.Answer = func(x model.Values) (model.Values, error) {
		s, err := c.judge(x)
		return s.weights, err
	}
	e.Save = func(folder string, x model.Values) error {
		s, err := c.judge(x)
		if err != nil {
			return err
		}
		return o.savePolicy(folder, data, c.gammas[s.best], s.weights)
	}
	return err
}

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
		loss, err := c.costs.of(c.orderer.rule(network(x, scout(gamma))), c.validation)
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

// scoreLeader scores the network that would be a contest's answer at x.
func (c *contest) scoreLeader(scorers []*scorer) func(context.Context, model.Values) (cli.Score, error) {
	return func(ctx context.Context, x model.Values) (cli.Score, error) {
		s, err := c.judge(x)
		if err != nil {
			return cli.Score{}, err
		}
		score, err := scorers[s.best].score(ctx, s.weights)
		if err != nil {
			return score, err
		}
		score.Metrics = slices.Insert(score.Metrics, len(score.Metrics)-1, report.Metric{Name: "validation_loss", Value: s.losses[s.best]})
		return score, nil
	}
}

func (c *contest) conclude(_ context.Context, x model.Values) (cli.Conclusion, error) {
	s, err := c.judge(x)
	text := fmt.Sprintf("The cost on the %d validation rows, of networks that never saw them:", len(c.validation.demands))
	for i, loss := range s.losses {
		if text += fmt.Sprintf("\n  γ₁ = %g\t%.5g", c.gammas[i], loss); i == s.best {
			text += "\tchosen"
		}
	}
	return cli.Conclusion{Text: text}, err
}
