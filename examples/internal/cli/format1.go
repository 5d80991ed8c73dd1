package cli

import (
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/csbo/csbo/compare"
	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/solvers"
)

// A checkpoint or a kept run belongs to the settings that made it. So a command whose
// files are the first release's gets that release's defaults, here and in each example's format1.go.

// defaultsMark is the array that a checkpoint's history has if it was made under later defaults.
const defaultsMark = "defaults"

// marked adds the mark to a history, which ignores arrays that it does not know.
type marked struct{ solvers.History }

func (m marked) Arrays() model.Values {
	return append(m.History.Arrays(), datasets.Vector(defaultsMark, []int{2}))
}

// format1File returns the checkpoint or the folder of runs that the first release wrote, or nothing.
// A file that cannot be read is left to the solver or the comparison to explain.
func (o options) format1File() string {
	if o.checkpoint != "" {
		arrays, err := datasets.LoadNPZ(o.checkpoint, datasets.NPZOptions{})
		if err == nil && arrays.Get("csbo_checkpoint_version") != nil && arrays.Get("history/"+defaultsMark) == nil {
			return o.checkpoint
		}
	}
	if o.out == "" || !o.compare && !o.search {
		return ""
	}
	runs := os.DirFS(o.runsFolder())
	names, _ := fs.Glob(runs, "*.json")
	if slices.ContainsFunc(names, func(name string) bool {
		var file struct{ Run map[string]json.RawMessage }
		content, _ := fs.ReadFile(runs, name)
		return json.Unmarshal(content, &file) == nil && file.Run["key"] != nil && file.Run["lower_solver"] == nil
	}) {
		return filepath.Clean(o.runsFolder())
	}
	return ""
}

// The first release compared short runs on a geometric grid, and searched a fixed grid for the lowest final F.
var (
	format1Comparison = compare.Options{Time: 2 * time.Second, Points: 30}
	format1Search     = compare.Search{Grid: slices.Repeat([][]float64{{0.25, 0.5, 1, 2, 4}}, 2)}
)
