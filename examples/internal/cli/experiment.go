// Package cli is the command line that the examples share. An example describes
// itself as a [Program]; this package reads the flags, solves, scores and reports.
package cli

import (
	"context"
	"flag"
	"io"

	"github.com/csbo/csbo/examples/internal/presets"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/report"
	"github.com/csbo/csbo/solvers"
)

// Program is one example.
type Program struct {
	// Name and About head the usage text.
	Name, About string
	// Flags declares the example's own flags.
	Flags func(*flag.FlagSet)
	// Prepare loads the data, once the flags are read. It returns [WrongCall]
	// for flags that do not fit together.
	Prepare func(Input) (*Experiment, error)
	// Apply, if set, uses the run that the flag -load names on new data, and trains nothing.
	// ApplyFlags names the example's own flags that go with it.
	Apply      func(saved string, in Input, stdout, stderr io.Writer) error
	ApplyFlags []string
}

// Experiment is a problem with its data, ready for any method and seed.
type Experiment struct {
	// Title describes the data in one line. Notes are warnings about it.
	Title   string
	Notes   []string
	Problem model.Problem
	Source  model.Source
	Presets presets.Presets
	// Monitor, if set, chooses when to stop. Its Patience is part of the default budget.
	Monitor solvers.Monitor
	// Folds, if set, replace Source and Monitor. A single run then solves each from
	// the same start, and its x is the mean of theirs. A comparison takes the first.
	Folds []Fold

	// Score measures any x. Its metrics include "objective", which a search lowers.
	Score func(ctx context.Context, x model.Values) (Score, error)
	// Panels are the charts of curves.png, and Figures the pictures of a comparison.
	Panels  []report.Panel
	Figures []Figure
	// Points is how many iterates of each run the paper's figures show.
	Points int

	// Checkpoint, if set, is the file that a single run uses in place of the flag's.
	Checkpoint string
	// Conclude, if set, puts the x of a finished run to use.
	Conclude func(ctx context.Context, x model.Values) (Conclusion, error)
	// Save, if set, adds the example's own files to the -out folder.
	Save func(folder string, x model.Values) error
}

// Figure is one of the paper's figures.
type Figure struct {
	Number  int
	Against report.Axis
	Metrics []string
	// Damping shows Algorithm 2 with and without its level-dependent step, instead of every method.
	Damping bool
	// Detail names a method that squeezes the others. A second picture, figureNb.png, leaves it out.
	Detail string
}

// Score is the quality of one x.
type Score struct {
	Metrics []report.Metric
	// Yardstick is the measurement behind the metrics, which says whether to trust them.
	Yardstick solvers.Score
}

// Conclusion is what an example measures only once, at the end.
type Conclusion struct {
	// Text follows the summary, and Metrics say the same under "final" in the JSON.
	Text    string
	Metrics []report.Metric
}
