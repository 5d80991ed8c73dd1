// Wdro learns how much to order from side information, robustly to shifts in
// that information: the paper's Eq. 10, on generated data or on a CSV file.
//
// # The order of time
//
// A file's rows are put in order by its dates, even if their column is dropped, and a note says so if they move.
// Dates may be written like 2024-01-31 08:30, 31.01.24, 1/31/2024, "Jan 31, 2024", 20240131, 2024-01 or 2024-W05,
// or be serial numbers in a column named date or timestamp. A column whose dates run one way through the file
// decides. Failing that, the rows are sorted, and it is an error if a date cannot be read, or if two columns or two
// readings of 01/02/2024 disagree.
//
// # Training on a file
//
// The rows before the held-out quarter set the standardisation, and the scale that maps the 1st and 99th
// percentiles of demand to 2 and 6, in the network's range of 0 to 10. Orders are never negative unless a training
// demand is. Those rows are cut into 20 blocks of time, which are dealt in turn to four folds. Under auto the
// network starts almost linear, which follows a growing demand better, and takes SGD's steps, which keep the
// weights of rare features near their start.
//
// -iterations is the budget of each fold's run, and -time is divided among them. -checkpoint run.npz keeps the
// later ones in run.fold2.npz to run.fold4.npz, and the history joins all four. -compare and -search use the first
// fold alone. orders.png draws the orders of the network, the regression and the best constant over the demands.
//
// # Metrics
//
// test_loss is the mean unsmoothed cost in the file's units, or for generated data on fresh demands at the training
// contexts. The shifted cost moves every context alike and leaves the demands. It is the mean of 32 normal shifts,
// with half of each feature's deviation. objective and stationarity are in the network's units, on at most 1,000
// evenly spaced training contexts. Service levels, shifted costs and the regression are only in the JSON's "final".
//
// # New rows
//
// With -load, columns are found by name, and a category that training never saw gets a note. If the file has ten or
// more past demands, a note says how the saved orders did on them, and how recalibrated ones would have. A
// recalibrating shift is shrunk by its standard error, so noise alone seldom moves an order, and no order depends
// on its own demand or a later one. policy.json holds the weights, the encoder and the scale of demand. Its version
// is 1, and a newer one is refused.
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
