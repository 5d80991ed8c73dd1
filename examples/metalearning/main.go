// Metalearning learns the classifier from which every task's own is fitted: the
// paper's Eq. 9, on rotated handwritten digits or on a file of one's own.
package main

import (
	"flag"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/csbo/csbo/examples/internal/cli"
)

func main() { newProgram().Main() }

type options struct {
	task, label string
	gamma       float64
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
		},
		Prepare: o.prepare,
	}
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
	problem := newProblem(data.training.width, data.classes, o.gamma)
	e := &cli.Experiment{
		Title:   fmt.Sprintf("Meta-learning on %s: %d tasks, %d features, %d classes", data.name, len(data.names), data.training.width, data.classes),
		Problem: problem, Source: source, Panels: panels(data),
	}
	if e.Defaults, err = defaults(data, o.gamma); err != nil {
		return nil, err
	}
	if data.newTraining.len() > 0 {
		e.Conclude = newTasks{problem, data.newTraining, data.newTest}.compare
	}
	e.Score, err = newScorer(problem, source, data.test, in.Workers)
	return e, err
}

func (o *options) load(in cli.Input) (*tasks, error) {
	isCSV := in.Path != "" && !strings.EqualFold(filepath.Ext(in.Path), ".npz")
	switch {
	case isCSV && (o.task == "" || o.label == ""):
		return nil, cli.WrongCall("a CSV file needs -task COLUMN and -label COLUMN (the name of a NumPy archive must end in .npz)")
	case isCSV && strings.EqualFold(o.task, o.label):
		return nil, cli.WrongCall("-task and -label are both %q: name two columns", o.task)
	case isCSV:
		return loadCSV(in.Path, o.task, o.label, in.Drop)
	case o.task != "" || o.label != "" || len(in.Drop) > 0:
		return nil, cli.WrongCall("-task, -label and -drop name columns of a CSV file: give one with -data, or leave them out")
	case in.Path != "":
		return loadNPZ(in.Path)
	}
	return loadDigits()
}
