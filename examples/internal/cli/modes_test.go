package cli_test

import (
	"context"
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/csbo/csbo/examples/internal/cli"
	"github.com/csbo/csbo/examples/internal/clitest"
	"github.com/csbo/csbo/examples/internal/presets"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/solvers"
)

func decode(t *testing.T, into any, args ...string) {
	t.Helper()
	code, stdout, stderr := clitest.Run(t, toy(nil), append(args, "-json")...)
	if err := json.Unmarshal([]byte(stdout), into); code != 0 || err != nil {
		t.Fatalf("exit code %d, %v: %s", code, err, stderr)
	}
}

func TestComparisonWritesItsFilesAndGoesOn(t *testing.T) {
	folder := t.TempDir()
	var got struct {
		Entries []struct {
			Name string
			Runs map[string]int
			Mean map[string]float64
		}
	}
	args := []string{"-compare", "-iterations", "30", "-seeds", "2", "-out", folder}
	decode(t, &got, args...)
	if len(got.Entries) != len(presets.Tuned)+2 {
		t.Errorf("the entries are %+v", got.Entries)
	}
	for _, e := range got.Entries {
		if e.Runs["finished"] != 2 || e.Mean["objective"] == 0 {
			t.Errorf("got %+v", e)
		}
	}
	for _, name := range []string{"figure3.png", "figure4.png", "table.txt"} {
		if _, err := os.Stat(filepath.Join(folder, name)); err != nil {
			t.Error(err)
		}
	}
	// Runs done anew would have other times.
	first := clitest.Lines(t, filepath.Join(folder, "comparison.csv"))
	if decode(t, &got, args...); !slices.Equal(first, clitest.Lines(t, filepath.Join(folder, "comparison.csv"))) {
		t.Error("the second call did its runs again")
	}
}

func TestComparisonNeedsNoFolder(t *testing.T) {
	t.Chdir(t.TempDir())
	code, stdout, stderr := clitest.Run(t, toy(nil), "-compare", "-preset", "paper", "-iterations", "2", "-seeds", "1")
	if files, _ := os.ReadDir("."); code != 0 || len(files) > 0 || !strings.Contains(stdout, "Reduction, one-hot") {
		t.Errorf("exit code %d, files %v: %s%s", code, files, stdout, stderr)
	}
}

func TestSearchWidensItsGridForTheLongStepsOfAShortRun(t *testing.T) {
	var got map[string]struct {
		Outer  float64 `json:"outer_factor"`
		OnEdge bool    `json:"on_edge"`
	}
	decode(t, &got, "-search", "-method", "penalty", "-iterations", "2")
	if w := got["penalty"]; len(got) != 1 || w.Outer <= 2 || w.OnEdge {
		t.Errorf("got %+v", got)
	}
}

func TestPaperPresetRunsAlgorithm2(t *testing.T) {
	if r := clitest.Solve(t, toy(nil), "-preset", "paper"); r.Method != "rtmlmc" || r.Iterations != 7 {
		t.Errorf("got %+v", r)
	}
}

func TestCheckpointKeepsTheHistoryAndRefusesAnotherRun(t *testing.T) {
	folder := t.TempDir()
	checkpoint := []string{"-checkpoint", filepath.Join(t.TempDir(), "run.npz")}
	clitest.Solve(t, toy(nil), append(checkpoint, "-iterations", "5")...)
	args := append(checkpoint, "-iterations", "10", "-out", folder)
	r := clitest.Solve(t, toy(nil), args...)
	if history := checkFiles(t, folder, r); r.XSHA256 != clitest.Solve(t, toy(nil), "-iterations", "10").XSHA256 || !strings.HasPrefix(history[2], "1,") {
		t.Errorf("got %+v and %q", r, history)
	}
	clitest.Refuses(t, toy(nil), 1, "another Seed", append(args, "-seed", "2")...)
	checkFiles(t, folder, r)
}

func TestACheckpointSuppliesTheDefaultsThatItWasMadeWith(t *testing.T) {
	args := []string{"-method", "rtmlmc", "-checkpoint", filepath.Join(t.TempDir(), "run.npz"), "-iterations"}
	clitest.Solve(t, toy(nil), append(args, "4")...)
	later := toy(nil)
	e, _ := later.Prepare(cli.Input{})
	e.Presets.OuterUnit, e.Presets.Least, e.Presets.Contexts, e.Presets.Levels.MaxLevel = e.Presets.OuterUnit/2, 2*e.Presets.Least, 3, e.Presets.Levels.MaxLevel+1
	later.Prepare = func(cli.Input) (*cli.Experiment, error) { return e, nil }
	got, want := clitest.Solve(t, later, append(args, "9")...), clitest.Solve(t, toy(nil), "-method", "rtmlmc", "-iterations", "9")
	if got.XSHA256 != want.XSHA256 || got.XSHA256 == clitest.Solve(t, later, "-method", "rtmlmc", "-iterations", "9").XSHA256 {
		t.Errorf("got %+v, want %+v", got, want)
	}
	clitest.Refuses(t, later, 1, "another -method", append(args, "9", "-outer-step", "0.01")...)
}

func TestFoldsAreAveragedAndGoOn(t *testing.T) {
	p := toy(nil)
	e, _ := p.Prepare(cli.Input{})
	// x falls from above 1 towards 0, and each fold keeps the x nearest to its own goal.
	for _, goal := range []float64{0.2, 0.8} {
		e.Folds = append(e.Folds, cli.Fold{Source: e.Source, Monitor: solvers.Monitor{Every: 1,
			Metric: func(_ context.Context, x model.Values) (float64, error) { return math.Abs(x.Get("v")[0] - goal), nil }}})
	}
	folder := t.TempDir()
	args := []string{"-method", "hessian-dl", "-iterations", "200"}
	whole := clitest.Solve(t, p, args...)
	if math.Abs(whole.Final["x"]-0.5) > 0.03 || whole.Final["validation_loss"] > 0.03 || whole.Iterations != 200 {
		t.Errorf("got %+v", whole)
	}
	args = append(args, "-checkpoint", filepath.Join(folder, "run.npz"))
	clitest.Solve(t, p, append(args, "-iterations", "5")...)
	if _, err := os.Stat(filepath.Join(folder, "run.fold2.npz")); err != nil {
		t.Error(err)
	}
	if resumed := clitest.Solve(t, p, args...); resumed.XSHA256 != whole.XSHA256 || resumed.InnerSteps != whole.InnerSteps {
		t.Errorf("resumed: %+v\nunbroken: %+v", resumed, whole)
	}
}
