// Metalearning learns the classifier from which every task's own is fitted: the
// paper's Eq. 9, on rotated handwritten digits or on a file of one's own.
//
// x is one matrix w, of features × classes, that starts at zero.
//
// The digits' pixels are divided by 16. The five tasks are rotations from −30° to 30°, each with three training
// images of each digit. Six other rotations are held out, and no image has two roles. No tasks are left to say when
// to stop, so auto adds a weight decay of 5·10⁻⁵ to f, picked from a few values on these digits.
//
// A table's other columns are standardised by the rows that train x, text is one-hot encoded, and a constant 1 is
// appended as a bias. An .npz is used as it is, with no bias, no scaling and no test rows. A task that is held out
// adapts on its training rows, and is measured on all of its others.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/csbo/csbo/examples/internal/cli"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/solvers"
)

func main() { newProgram().Main() }

type options struct {
	task, label string
	gamma       float64
	// held is nil where the data decides how many tasks to hold out.
	held *int
}

func newProgram() cli.Program {
	o := &options{gamma: 2}
	return cli.Program{
		Name: "metalearning",
		About: "Learns the linear classifier from which each task's own is fitted. The built-in tasks are\n" +
			"rotations of handwritten digits. -data takes a CSV file with -task and -label, or an .npz\n" +
			"with the arrays features, labels, task and validation.",
		Flags: func(flags *flag.FlagSet) {
			flags.StringVar(&o.task, "task", "", "the `column` of a CSV file that names each row's task")
			flags.StringVar(&o.label, "label", "", "the `column` of a CSV file that names each row's class")
			flags.Var(cli.Positive(&o.gamma), "gamma", "the `strength` γ that holds a task's classifier near x")
			flags.Func("hold-out", "the `number` of a file's tasks to hold out, with as many again to choose when to stop\n"+
				"(default: a fifth of a CSV file's, and none of an .npz's)", o.setHeld)
		},
		Prepare: o.prepare,
	}
}

func (o *options) setHeld(text string) error {
	count, err := strconv.ParseUint(text, 10, 30)
	if err != nil {
		return errors.New("give a whole number of tasks, or 0 for none")
	}
	held := int(count)
	o.held = &held
	return nil
}

func (o *options) heldOr(usual int) int {
	if o.held == nil {
		return usual
	}
	return *o.held
}

func (o *options) prepare(in cli.Input) (*cli.Experiment, error) {
	data, err := o.load(in)
	if err != nil {
		return nil, err
	}
	source, err := data.source()
	if err != nil {
		return nil, err
	}
	problem := newProblem(data.width(), data.classes, o.gamma)
	e := &cli.Experiment{
		Title:   fmt.Sprintf("Meta-learning on %s: %d tasks, %d features, %d classes", data.name, source.Len(), data.width(), data.classes),
		Problem: problem, Source: source, Notes: data.notes, Panels: panels(data), Figures: figures(), Points: 100,
	}
	if e.Presets, err = defaults(data, source, o.gamma); err != nil {
		return nil, err
	}
	if e.Score, err = newScorer(problem, source, data, in); err != nil {
		return nil, err
	}
	if data.encoder != nil {
		e.Save = func(folder string, _ model.Values) error {
			return data.encoder.Save(filepath.Join(folder, "encoder.json"))
		}
	}

	if count := len(data.held.test); count > 0 {
		held, err := heldOutScorer(problem, data, data.held)
		if err != nil {
			return nil, err
		}
		if in.OnlyAuto && len(data.stopping.test) == 0 {
			// With no tasks to say when to stop, Auto would reach F's minimiser, which overfits so few rows.
			const weightDecay = 5e-5
			e.Problem = withWeightDecay(problem, weightDecay)
			e.Title += fmt.Sprintf("; x has a weight decay of %g", weightDecay)
		}
		e.Conclude = func(ctx context.Context, x model.Values) (cli.Conclusion, error) {
			return conclude(ctx, held, count, x)
		}
	}
	if count := len(data.stopping.test); count > 0 {
		stopping, err := heldOutScorer(problem, data, data.stopping)
		if err != nil {
			return nil, err
		}
		e.Monitor = solvers.Monitor{Metric: stopping.Objective, Patience: 20}
		e.Title += fmt.Sprintf("; %d more tasks choose when to stop, and %d are held out", count, len(data.held.test))
	}
	return e, nil
}

func (o *options) load(in cli.Input) (*tasks, error) {
	isCSV := in.Path != "" && !strings.HasSuffix(strings.TrimSuffix(strings.ToLower(in.Path), ".gz"), ".npz")
	switch {
	case isCSV && (o.task == "" || o.label == ""):
		return nil, cli.WrongCall("a CSV file needs -task COLUMN and -label COLUMN (the name of a NumPy archive must end in .npz)")
	case isCSV && strings.EqualFold(o.task, o.label):
		return nil, cli.WrongCall("-task and -label are both %q: name two columns", o.task)
	case isCSV:
		return o.loadCSV(in)
	case o.task != "" || o.label != "":
		return nil, cli.WrongCall("-task and -label name columns of a CSV file: give one with -data, or leave them out")
	case in.ColumnFlag != "":
		return nil, cli.WrongCall("%s describes a CSV file: leave it out for an .npz", in.ColumnFlag)
	case in.Path == "" && o.held != nil:
		return nil, cli.WrongCall("-hold-out is for a file: the built-in data has its own held-out tasks")
	case in.Path == "":
		return loadDigits()
	}
	data, err := loadNPZ(in.Path, in.CSV.MaxBytes)
	if err != nil {
		return nil, err
	}
	return data, data.holdOut(o.heldOr(0))
}
