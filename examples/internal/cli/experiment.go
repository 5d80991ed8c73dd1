// Package cli is the command line that the examples share. An example describes
// itself as a [Program]; this package reads the flags, solves, scores and reports.
package cli

import (
	"context"
	"flag"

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
}

// Input is what the shared flags say about the data.
type Input struct {
	// Path is empty for the built-in data.
	Path string
	// Drop lists the columns to leave out.
	Drop []string
	// Workers bounds the goroutines that scoring may use. Zero means GOMAXPROCS.
	Workers int
}

// Experiment is a problem with its data, ready for any method and seed.
type Experiment struct {
	// Title describes the data in one line.
	Title   string
	Problem model.Problem
	Source  model.Source
	// Defaults holds the settings of each method, by its name in -method. Each
	// must set a budget and both step sizes.
	Defaults map[string]solvers.Settings
	// Score measures any x.
	Score func(ctx context.Context, x model.Values) (Score, error)
	// Panels are the charts of curves.png.
	Panels []report.Panel

	// Conclude, if set, puts the x of a finished run to use.
	Conclude func(ctx context.Context, x model.Values) (Conclusion, error)
	// Save, if set, adds the example's own files to the -out folder.
	Save func(folder string, x model.Values) error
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
