package cli_test

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/examples/internal/cli"
	"github.com/csbo/csbo/examples/internal/clitest"
	"github.com/csbo/csbo/examples/internal/presets"
	"github.com/csbo/csbo/losses"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/report"
	"github.com/csbo/csbo/solvers"
)

const defaultIterations = 100

// toy has y*(x) = x and F = ½x². It calls onScore, if set, with each score.
func toy(onScore func(*cli.Score)) cli.Program {
	source, _ := datasets.NewTable(datasets.TableSpec{ContextID: presets.ContextID, Parts: []datasets.Part{
		{Columns: model.Values{datasets.Vector("unused", []int{0, 0})}, Contexts: []int{0, 1}},
	}})
	searches := map[string]presets.Search{}
	for _, method := range presets.Tuned {
		searches[method] = presets.Search{Iterations: defaultIterations, Centre: presets.Steps{Outer: 0.1, Inner: 0.5}, Best: presets.Steps{Outer: 1, Inner: 1}}
	}
	printed := presets.Printed{Outer: 0.01, Inner: 0.1, Iterations: 7}
	e := &cli.Experiment{
		Title: "A toy",
		Problem: model.Problem{
			X: []model.Var{{Name: "v", Init: model.Uniform(1, 2)}},
			Y: []model.Var{{Name: "v", Init: model.FromX("v")}},
			F: func(_, y, _, _ model.Inputs) *gorgonia.Node { return losses.L2(y.Get("v")) },
			G: func(x, y, _, _ model.Inputs) *gorgonia.Node { return losses.Proximal(y.Get("v"), x.Get("v")) },
		},
		Source: source,
		Presets: presets.Presets{
			Least: 1, Greatest: 1, OuterUnit: 1, Contexts: 2, Levels: solvers.RTMLMC{MaxLevel: 4, Threshold: 3},
			Table: source, Chebyshev: solvers.Chebyshev{Degree: 1, High: 1}, Searches: searches, AutoSteps: 20_000,
			Paper: presets.Paper{Penalty: printed, RTMLMC: printed, Hessian: printed, Reduction: printed, Contexts: 1, SeriesStep: 0.1},
		},
		Figures: []cli.Figure{{Number: 3, Metrics: []string{"x"}}, {Number: 4, Metrics: []string{"x"}, Damping: true}},
		Score: func(ctx context.Context, x model.Values) (cli.Score, error) {
			v := x.Get("v")[0]
			score := cli.Score{Metrics: []report.Metric{{Name: "x", Value: v}, {Name: "objective", Value: v * v / 2}}}
			err := ctx.Err()
			if onScore != nil {
				onScore(&score)
			}
			return score, err
		},
	}
	return cli.Program{Name: "toy", Prepare: func(cli.Input) (*cli.Experiment, error) { return e, nil }}
}

// checkFiles compares the -out folder with the report, and returns the lines of the history.
func checkFiles(t *testing.T, folder string, r clitest.Report) []string {
	t.Helper()
	x, err := datasets.LoadNPZ(filepath.Join(folder, "x.npz"), datasets.NPZOptions{})
	if err != nil {
		t.Fatal(err)
	}
	v := x.Get("v")[0]
	if sum := sha256.Sum256(binary.LittleEndian.AppendUint64(nil, math.Float64bits(v))); v != r.Final["x"] || fmt.Sprintf("%x", sum) != r.XSHA256 {
		t.Errorf("x.npz holds %v, but the report is %+v", v, r)
	}
	if entries, _ := os.ReadDir(folder); len(entries) != 3 || entries[0].Name() != "curves.png" {
		t.Errorf("the folder holds %v", entries)
	}
	history := clitest.Lines(t, filepath.Join(folder, "history.csv"))
	if !strings.HasPrefix(history[1], "0,") || !strings.HasPrefix(history[len(history)-1], fmt.Sprint(r.Iterations, ",")) {
		t.Errorf("the history does not run from 0 to %d: %q", r.Iterations, history)
	}
	return history
}

func TestWrongCallsExitWithTwo(t *testing.T) {
	for args, want := range map[string]string{
		"-method newton":                  "penalty, rtmlmc",
		"-preset best":                    "default or paper",
		"-preset paper -method auto":      "another -method",
		"-compare -method penalty":        "-method has no use with -compare",
		"-compare -time 1s -iterations 5": "one budget",
		"-search -checkpoint a":           "-checkpoint has no use with -search",
		"-seeds 3":                        "without -compare",
		"-decimal ,":                      "-data",
		"-data a -separator ab":           "one character",
		"-engine gpu":                     "compiled",
		"-iterations 0":                   "at least 1",
		"-workers -1":                     "at least 1",
		"-contexts many":                  "at least 1",
		"-time 5":                         "with its unit",
		"-time -1s":                       "positive",
		"-seed -1":                        "-seed",
		"-outer-step NaN":                 "above 0",
		"-inner-step Inf":                 "above 0",
		"-drop a":                         "-data",
		"-nonsense":                       "-nonsense",
		"file.csv":                        "after -data",
	} {
		clitest.Refuses(t, toy(nil), 2, want, strings.Fields(args)...)
	}
	clitest.Refuses(t, toy(nil), 0, "-outer-step", "-h")
}

func TestJSONHasItsKeysAndNullForNaN(t *testing.T) {
	_, stdout, _ := clitest.Run(t, toy(func(s *cli.Score) { s.Metrics[0].Value = math.NaN() }), "-json")
	var object map[string]json.RawMessage
	if err := json.Unmarshal([]byte(stdout), &object); err != nil {
		t.Fatal(err)
	}
	want := []string{"final", "initial", "inner_steps", "iterations", "method", "seconds", "x_sha256"}
	if !slices.Equal(slices.Sorted(maps.Keys(object)), want) || !strings.HasSuffix(string(object["final"]), `"x":null}`) {
		t.Errorf("got %s", stdout)
	}
}

func TestWithoutOutOnlyTheEndsAreScored(t *testing.T) {
	t.Chdir(t.TempDir())
	scores := 0
	code, stdout, stderr := clitest.Run(t, toy(func(s *cli.Score) {
		scores++
		s.Yardstick = solvers.Score{Stalled: 2, Contexts: 7}
	}))
	if files, _ := os.ReadDir("."); code != 0 || scores != 2 || len(files) > 0 {
		t.Errorf("exit code %d, %d scores, files %v", code, scores, files)
	}
	if !strings.Contains(stdout, "-out DIR") || !strings.Contains(stdout, "auto: ") || !strings.Contains(stdout, "the exact way") || !strings.Contains(stderr, "2 of 7 lower solves stalled") {
		t.Errorf("got %q and %q", stdout, stderr)
	}
	if _, stdout, _ := clitest.Run(t, toy(func(*cli.Score) {}), "-inner-step", "0.5"); !strings.Contains(stdout, "λ = ") {
		t.Errorf("the sampled way printed %q", stdout)
	}
}

func TestOutLeavesTheRunAsItIs(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "new", "folder")
	r := clitest.Solve(t, toy(nil), "-method", "rtmlmc", "-out", folder)
	if history := checkFiles(t, folder, r); len(history) != 52 {
		t.Errorf("the history has %d lines, want a header and 51 points", len(history))
	}
	if clitest.Solve(t, toy(nil), "-method", "rtmlmc").XSHA256 != r.XSHA256 {
		t.Error("-out changed x")
	}
	if clitest.Solve(t, toy(nil), "-method", "rtmlmc", "-seed", "2").XSHA256 == r.XSHA256 {
		t.Error("-seed did not change x")
	}
}

func TestBadFolderFailsBeforeTheRun(t *testing.T) {
	p := toy(func(*cli.Score) { t.Error("the run started") })
	clitest.Refuses(t, p, 1, "-out folder", "-out", clitest.File(t, "file", ""))
}

func TestBudgets(t *testing.T) {
	folder := t.TempDir()
	timed := clitest.Solve(t, toy(nil), "-method", "rtmlmc", "-time", "300ms", "-out", folder)
	if history := checkFiles(t, folder, timed); timed.Iterations <= defaultIterations || len(history) < 4 || len(history) > 52 {
		t.Errorf("-time alone gave %d iterations and %d lines of history", timed.Iterations, len(history))
	}
	if both := clitest.Solve(t, toy(nil), "-method", "rtmlmc", "-time", "1h", "-iterations", "7"); both.Iterations != 7 {
		t.Errorf("got %d iterations, want 7", both.Iterations)
	}
}

func TestStepFlagsSetTheFirstSteps(t *testing.T) {
	// One inner step leaves y at x and z at x − βx/λ, so x moves by αλ(y − z) = αβx, with α = α₀/√2.
	r := clitest.Solve(t, toy(nil), "-method", "penalty", "-iterations", "1", "-outer-step", "0.5", "-inner-step", "0.2")
	if want := (1 - 0.1/math.Sqrt2) * r.Initial["x"]; math.Abs(r.Final["x"]-want) > 1e-12 {
		t.Errorf("x is %v, want %v", r.Final["x"], want)
	}
}

func TestDivergenceNamesItsFlagAndKeepsX(t *testing.T) {
	for _, name := range []string{"-outer-step", "-inner-step"} {
		folder := t.TempDir()
		code, stdout, stderr := clitest.Run(t, toy(nil), "-method", "penalty", name, "100", "-out", folder, "-json")
		if code != 1 || !strings.Contains(stderr, name+" below 100") {
			t.Errorf("%s: exit code %d: %s", name, code, stderr)
		}
		checkFiles(t, folder, clitest.Parse(t, stdout))
	}
}

func TestInterruptKeepsX(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	scores := 0
	p := toy(func(*cli.Score) {
		if scores++; scores == 3 {
			interrupt()
		}
	})
	var stdout, stderr strings.Builder
	folder := t.TempDir()
	if code := p.Run(ctx, []string{"-json", "-iterations", "100", "-out", folder}, &stdout, &stderr); code != 1 || !strings.Contains(stderr.String(), "interrupted after 4") {
		t.Errorf("exit code %d: %s", code, &stderr)
	}
	checkFiles(t, folder, clitest.Parse(t, stdout.String()))
}
