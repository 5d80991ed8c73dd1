package solvers

import (
	"time"

	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/solvers/internal/checkpoint"
)

// Checkpoint keeps a run in one .npz file, from which the same call of
// [Minimize] goes on with the same bits as an unbroken run. Budgets include the
// work that the file holds.
//
// A file that is damaged, of a newer format, or of a run with another model,
// data or settings is refused and left untouched. A save that fails ends the
// run with an error, and leaves the previous file. While one run uses a file,
// any other is refused.
//
// A file supplies the defaults that it was made with. One of an older format is
// migrated if its variables and seed agree, and the original is kept beside it.
//
// The file is also saved at the start, but not after a divergence. A run locks .NAME.lock beside it, which a kill
// releases. If another program holds the file open, as NumPy may on Windows, saves go to NAME.pending until it can
// be replaced, and [Minimize] and [LoadX] read whichever is newer.
//
// A run is recognised by the following, and a change that none of them shows goes unnoticed, as does one inside a
// monitor's metric. A stored [Converged] or [Stuck] is therefore measured again.
//
//   - A model, by f, g, the constraints and each variable's gradient: on both sides of the stored answer, and at 20
//     points of sizes from 0.1 to 1,000.
//   - A table, by all of its rows.
//   - A simulator, by 16,384 draws, or for large samples as many as make two million numbers, and at least 32.
//   - A schedule, by its sizes at every step up to 200, and then half a percent apart. One that the file supplies
//     is interpolated between those.
//
// The file cannot supply a monitor, a basis, the initialisers of x, or a schedule where [Auto] now has none or had
// none. If one of those has changed under a Preset, the run goes on with today's.
type Checkpoint struct {
	Path string
	// Every is the time between saves, 2 s by default. A save comes only between
	// iterations, and also when the run ends or is cancelled.
	Every time.Duration
	// History, if set, is saved and restored with the run. *report.History is one.
	History History
	// Preset is for a program that derives its Settings from a few choices, such as flags, and
	// spells those out here. All settings but Seed and Start then count as the program's
	// defaults, so that its files still go on after it changes them. Another Preset is refused.
	Preset string
}

// History is a caller's own record of a run.
type History interface {
	Arrays() model.Values
	SetArrays(model.Values) error
}

// SaveX writes a trained x as an .npz file, with one array for each variable. If
// it fails, any file that was at path stays as it was.
func SaveX(path string, x model.Values) error { return datasets.SaveNPZ(path, x) }

// LoadX reads the x of a file that [SaveX] or a [Checkpoint] wrote.
func LoadX(path string) (model.Values, error) { return checkpoint.LoadX(path) }
