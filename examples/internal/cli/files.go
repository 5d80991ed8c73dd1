package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/report"
)

// makeFolder finds out before a run whether its results can be written.
func makeFolder(folder string) error {
	if folder == "" {
		return nil
	}
	err := os.MkdirAll(folder, 0o777)
	if err == nil {
		var probe *os.File
		if probe, err = os.CreateTemp(folder, ".probe"); err == nil {
			err = errors.Join(probe.Close(), os.Remove(probe.Name()))
		}
	}
	if err != nil {
		return fmt.Errorf("cannot write to the -out folder %q: %w; choose another", folder, err)
	}
	return nil
}

// save tries every file, so that one failure does not lose the others.
func (run *outcome) save(folder string, e *Experiment) error {
	if folder == "" {
		return nil
	}
	err := errors.Join(
		datasets.SaveNPZ(filepath.Join(folder, "x.npz"), run.X),
		run.history.SaveCSV(filepath.Join(folder, "history.csv")),
		run.history.SavePNG(filepath.Join(folder, "curves.png"), report.PlotOptions{Panels: e.Panels}),
	)
	if e.Save != nil {
		err = errors.Join(err, e.Save(folder, run.X))
	}
	return err
}
