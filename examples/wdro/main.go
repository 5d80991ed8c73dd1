// Wdro learns how much to order from side information, robustly to shifts in
// that information: the paper's Eq. 10, on generated data or on a CSV file.
package main

import (
	"flag"
	"fmt"

	"github.com/csbo/csbo/examples/internal/cli"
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
			"and holds its last quarter out.",
		Flags: func(flags *flag.FlagSet) {
			flags.StringVar(&o.target, "target", "", "the `column` of a CSV file that holds the demand")
			flags.Var(cli.Positive(&o.gamma), "gamma", fmt.Sprintf(
				"the `price` γ₁ of moving a context; lower is more robust (default %v, or %v for a file)", generatedGamma, fileGamma))
			flags.Var(cli.Positive(&o.costs.holding), "holding", "the `cost` of a unit left over")
			flags.Var(cli.Positive(&o.costs.shortage), "shortage", "the `cost` of a unit of demand not met")
		},
		Prepare: o.prepare,
	}
}

func (o *options) prepare(in cli.Input) (*cli.Experiment, error) {
	data, err := o.load(in)
	if err != nil {
		return nil, err
	}
	if o.gamma == 0 {
		o.gamma = data.gamma
	}
	policy := newPolicy(data.features())
	problem := newProblem(policy, o.costs.forTraining(), o.gamma)
	s, err := newScorer(problem, policy, data, o.costs, in.Workers)
	if err != nil {
		return nil, err
	}
	e := &cli.Experiment{
		Title: fmt.Sprintf("WDRO-SI on %s: %d features, %d training and %d test demands",
			data.name, data.features(), len(data.trainingDemands), len(data.test.demands)),
		Problem: problem, Source: data.training, Score: s.score, Panels: panels(data),
		Defaults: defaults(o.gamma),
	}
	if in.Path != "" {
		e.Save = s.saveOrders
	}
	return e, nil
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
	return loadCSV(in.Path, o.target, in.Drop)
}
