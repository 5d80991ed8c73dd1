// Wdro learns how much to order from side information, robustly to shifts in
// that information: the paper's Eq. 10, on generated data or on a CSV file.
package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"

	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/examples/internal/cli"
	"github.com/csbo/csbo/model"
)

func main() { newProgram().Main() }

type options struct {
	target string
	// gamma is zero where the data decides.
	gamma float64
	costs costs
}

func newProgram() cli.Program {
	o := &options{costs: costs{holding: 1, shortage: 5}}
	return cli.Program{
		Name: "wdro",
		About: "Learns a network that orders stock from side information, by Wasserstein distributionally\n" +
			"robust optimisation. The built-in data is generated. -data takes a CSV file with -target,\n" +
			"and holds its last quarter out. -load DIR -data FILE prints orders for new rows, from the\n" +
			"run that -out DIR saved.",
		Flags: func(flags *flag.FlagSet) {
			flags.StringVar(&o.target, "target", "", "the `column` of a CSV file that holds the demand")
			flags.Var(cli.Positive(&o.gamma), "gamma", fmt.Sprintf(
				"the `price` γ₁ of moving a context; lower is more robust (default %v, or for a file the best of %v)", generatedGamma, fileGammas))
			flags.Var(cli.Positive(&o.costs.holding), "holding", "the `cost` of a unit left over")
			flags.Var(cli.Positive(&o.costs.shortage), "shortage", "the `cost` of a unit of demand not met")
		},
		Prepare: o.prepare,
		Apply:   orderFrom,
	}
}

func (o *options) prepare(in cli.Input) (*cli.Experiment, error) {
	data, err := o.load(in)
	if err != nil {
		return nil, err
	}
	e := &cli.Experiment{
		Title: fmt.Sprintf("WDRO-SI on %s: %d features, %d training and %d test demands",
			data.name, data.features(), len(data.training.demands), len(data.test.demands)),
		Notes: data.notes, Panels: panels(data), Figures: figures(),
	}
	if in.Path == "" {
		return e, o.asInPaper(e, data, in)
	}
	return e, o.asContest(e, data, in)
}

// asInPaper trains one network, under one γ₁.
func (o *options) asInPaper(e *cli.Experiment, data *demandData, in cli.Input) error {
	gamma := cmp.Or(o.gamma, generatedGamma)
	source, errSource := data.table(data.training)
	s, errScorer := newScorer(data, o.costs, gamma, in)
	e.Problem = newProblem(newPolicy(data.features()), o.costs.forTraining(), gamma)
	e.Source, e.Score, e.Presets = source, s.score, defaults(data, source, gamma)
	return errors.Join(errSource, errScorer)
}

// asContest lets the validation rows choose γ₁, unless it is given, and when to stop.
func (o *options) asContest(e *cli.Experiment, data *demandData, in cli.Input) error {
	c := &contest{fileGammas, data.features(), o.costs, newOrderer(data.features(), data.units), data.validation}
	if o.gamma != 0 {
		c.gammas = []float64{o.gamma}
	}
	source, err := data.table(data.training, datasets.Vector("for_scouts", data.forScouts))
	var scorers []*scorer
	for _, gamma := range c.gammas {
		s, failure := newScorer(data, o.costs, gamma, in)
		scorers, err = append(scorers, s), cmp.Or(err, failure)
	}
	e.Problem, e.Source, e.Presets = c.problem(), source, defaults(data, source, 1)
	e.Monitor, e.Score, e.Conclude = c.monitor(), c.scoreLeader(scorers), c.conclude
	e.Overfits = true
	e.Answer = func(x model.Values) (model.Values, error) {
		s, err := c.judge(x)
		return s.weights, err
	}
	e.Save = func(folder string, x model.Values) error {
		s, err := c.judge(x)
		if err != nil {
			return err
		}
		orders, err := c.orderer.orders(s.weights, data.test.contexts)
		if err != nil {
			return err
		}
		policy := savedPolicy{Target: o.target, Gamma: c.gammas[s.best], Holding: o.costs.holding, Shortage: o.costs.shortage, Units: data.units, Encoder: data.encoder}
		return errors.Join(policy.save(folder, s.weights), saveOrders(folder, orders))
	}
	return err
}

func (o *options) load(in cli.Input) (*demandData, error) {
	switch {
	case in.Path == "" && o.target != "":
		return nil, cli.WrongCall("-target names a column of a CSV file: give one with -data")
	case in.Path == "":
		return generate()
	case o.target == "":
		return nil, cli.WrongCall("-data needs -target COLUMN, the column that holds the demand")
	}
	return loadCSV(in, o.target)
}
