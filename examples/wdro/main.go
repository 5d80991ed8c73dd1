// Wdro learns how much to order from side information, robustly to shifts in
// that information: the paper's Eq. 10, on generated data or on a CSV file.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"

	"github.com/csbo/csbo/examples/internal/cli"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/solvers"
)

func main() { newProgram().Main() }

type options struct {
	target, orderBy string
	// gamma is zero unless it is given.
	gamma       float64
	costs       costs
	recalibrate bool
}

func newProgram() cli.Program {
	o := &options{costs: costs{holding: 1, shortage: 5}}
	return cli.Program{
		Name: "wdro",
		About: "Learns a network that orders stock from side information, by Wasserstein distributionally\n" +
			"robust optimisation. The built-in data is generated. -data takes a CSV file with -target,\n" +
			"and holds its latest quarter out. -load DIR -data FILE prints orders for new rows, from the\n" +
			"run that -out DIR saved.",
		Flags: func(flags *flag.FlagSet) {
			flags.StringVar(&o.target, "target", "", "the `column` of a CSV file that holds the demand")
			flags.StringVar(&o.orderBy, "order-by", "", "the `column` that gives the order of time, or \""+fileOrder+"\" for the rows as they come (default: the file's dates)")
			flags.Var(cli.Positive(&o.gamma), "gamma", fmt.Sprintf("the `price` γ₁ of moving a context; lower is more robust (default %v)", paperGamma))
			flags.Var(cli.Positive(&o.costs.holding), "holding", "the `cost` of a unit left over")
			flags.Var(cli.Positive(&o.costs.shortage), "shortage", "the `cost` of a unit of demand not met")
			flags.BoolVar(&o.recalibrate, "recalibrate", false, "with -load: shift each order by how the policy did on the file's earlier demands")
		},
		Prepare: o.prepare,
		Apply:   o.orderFrom, ApplyFlags: []string{"target", "order-by", "recalibrate"},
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
		Notes: data.notes, Panels: panels(data), Figures: figures(), Points: 50,
	}
	if err := o.migrate(e, data, in); err != nil {
		return nil, err
	}
	return e, o.train(e, data, in)
}

// train gives the experiment the problem of model.go. On a file, it is solved once for each fold.
func (o *options) train(e *cli.Experiment, data *demandData, in cli.Input) error {
	gamma := cmp.Or(o.gamma, paperGamma)
	source, errSource := data.table(data.training)
	s, errScorer := newScorer(data, o.costs, gamma, in)
	if err := errors.Join(errSource, errScorer); err != nil {
		return err
	}
	e.Problem = newProblem(newPolicy(data.features()), o.costs.forTraining(), gamma)
	e.Source, e.Score, e.Presets = source, s.score, defaults(data, source, gamma)

	var compared []contender
	e.Conclude = func(ctx context.Context, x model.Values) (_ cli.Conclusion, err error) {
		if compared, err = contenders(ctx, data, o.costs, s.orderer.rule(x)); err != nil {
			return cli.Conclusion{}, err
		}
		return conclude(data, o.costs, compared)
	}
	if in.Path == "" {
		return nil
	}

	e.Save = func(folder string, x model.Values) error {
		err := o.savePolicy(folder, data, gamma, x)
		if compared != nil { // A run that was cut short has no conclusion.
			err = errors.Join(err, plotOrders(folder, data.test, compared))
		}
		return err
	}
	if in.OnlyAuto { // The other methods keep the start from which their steps were searched.
		startLinear(e.Problem.X)
		// This regularises: with one step size for a whole layer, the weights of rare features stay near their start.
		e.Presets.AutoOptimiser = solvers.SGD{}
		e.Title += "; plain SGD steps regularise the network"
	}
	var err error
	if e.Checkpoint == "" { // A migrated network has seen every row, so none can validate it.
		e.Folds, err = crossValidate(data, o.costs, s.orderer)
	}
	e.Presets.AutoSteps = stepsOfFold(len(data.training.demands))
	return err
}

// savePolicy also writes its orders for the held-out rows.
func (o *options) savePolicy(folder string, data *demandData, gamma float64, x model.Values) error {
	orders, err := newOrderer(data.features(), data.units).rule(x)(data.test.contexts)
	if err != nil {
		return err
	}
	policy := savedPolicy{Target: o.target, Gamma: gamma, Holding: o.costs.holding, Shortage: o.costs.shortage, Units: data.units, Encoder: data.encoder}
	return errors.Join(policy.save(folder, x), saveOrders(folder, orders))
}

func (o *options) load(in cli.Input) (*demandData, error) {
	switch {
	case o.recalibrate:
		return nil, cli.WrongCall("-recalibrate has no use without -load: leave it out")
	case in.Path == "" && o.target != "":
		return nil, cli.WrongCall("-target names a column of a CSV file: give one with -data")
	case in.Path == "" && o.orderBy != "":
		return nil, cli.WrongCall("-order-by names a column of a CSV file: give one with -data")
	case in.Path == "":
		return generate()
	case o.target == "":
		return nil, cli.WrongCall("-data needs -target COLUMN, the column that holds the demand")
	}
	return loadCSV(in, o.target, o.orderBy)
}
