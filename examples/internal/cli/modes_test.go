package cli_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/csbo/csbo/examples/internal/clitest"
	"github.com/csbo/csbo/examples/internal/presets"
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

func TestSearchFindsTheLongestStepOfAShortRun(t *testing.T) {
	var got map[string]struct {
		Outer  float64 `json:"outer_factor"`
		OnEdge bool    `json:"on_edge"`
	}
	decode(t, &got, "-search", "-method", "penalty", "-iterations", "2")
	if w := got["penalty"]; len(got) != 1 || w.Outer != 4 || !w.OnEdge {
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
