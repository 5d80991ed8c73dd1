package compare_test

import (
	"bytes"
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/compare"
	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/losses"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/ops"
	"github.com/csbo/csbo/solvers"
)

// call is the arguments of one comparison.
type call struct {
	problem model.Problem
	source  model.Source
	entries []compare.Entry
	compare.Options
}

func newCall(folder string) call {
	problem := leader
	problem.X = []model.Var{{Name: "x"}}
	return call{problem, nil, []compare.Entry{penalty("a", 0.5)}, compare.Options{Iterations: 4, Seeds: 1, Folder: folder, Score: scoreWith(identity)}}
}

// run also counts the runs that were done, not loaded.
func (c call) run(t *testing.T) (*compare.Result, int) {
	t.Helper()
	statuses := map[string]bool{}
	c.Progress = func(_ float64, status string) { statuses[status] = true }
	r, err := compare.Run(t.Context(), c.problem, c.source, c.entries, c.Options)
	if err != nil {
		t.Fatal(err)
	}
	return r, max(len(statuses)-2, 0) // Less the starts, and the count before any run ends.
}

func files(folder string) []string { return must(filepath.Glob(filepath.Join(folder, "*"))) }

func TestACancelledComparisonGoesOn(t *testing.T) {
	c := newCall(t.TempDir())
	c.entries, c.Seeds, c.Parallel = append(c.entries, penalty("diverges", 1e9)), 2, 1
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	c.Progress = func(_ float64, status string) {
		if status == "3 of 4 runs" {
			cancel()
		}
	}
	before, err := compare.Run(ctx, c.problem, nil, c.entries, c.Options)
	if !errors.Is(err, context.Canceled) || !strings.Contains(before.String(), "1 of 2 diverged, 1 of 2 not run") {
		t.Fatalf("got %v and\n%v", err, before)
	}
	after, done := c.run(t)
	if done != 1 || !reflect.DeepEqual(after.Outcomes[0].Trials, before.Outcomes[0].Trials) {
		t.Errorf("%d runs were done, and %v became %v", done, before.Outcomes[0].Trials, after.Outcomes[0].Trials)
	}
	c.entries, c.Seeds = []compare.Entry{penalty("new", 0.2), penalty("renamed", 0.5), penalty("twin", 0.2)}, 3
	if r, done := c.run(t); done != 4 || len(files(c.Folder)) != 8 || len(r.Outcomes[2].Trials) != 3 {
		t.Errorf("%d runs were done for a new entry and seed, and the files are %q", done, files(c.Folder))
	}
}

func noise(size float64) model.Source {
	return datasets.FromFunc(model.Schema{Eta: []model.Field{{Name: "e"}}}, func(*rand.Rand, model.Values) (model.Sampler, error) {
		return model.SamplerFunc(func(rng *rand.Rand, eta model.Values) error {
			eta[0].Data[0] = size * rng.Float64()
			return nil
		}), nil
	})
}

func table(last float64) model.Source {
	rows := model.Values{{Name: "e", Shape: []int{5000}, Data: append(make([]float64, 4999), last)}}
	return must(datasets.NewTable(datasets.TableSpec{Parts: []datasets.Part{{Columns: rows}}}))
}

func TestAnotherRunIsNeverTakenForThisOne(t *testing.T) {
	changes := map[string]func(c *call, s *solvers.Settings){
		"nothing":    func(*call, *solvers.Settings) {},
		"method":     func(_ *call, s *solvers.Settings) { s.Method = solvers.RTMLMC{} },
		"field":      func(_ *call, s *solvers.Settings) { s.Method = &solvers.Penalty{Lambda0: 3} },
		"inner step": func(_ *call, s *solvers.Settings) { s.InnerStep = solvers.Constant(0.26) },
		"late steps": func(_ *call, s *solvers.Settings) {
			s.OuterStep = func(k int) float64 { return 0.5 / float64(1+k/5000) }
		},
		"contexts":   func(_ *call, s *solvers.Settings) { s.Contexts = 2 },
		"iterations": func(c *call, _ *solvers.Settings) { c.Iterations = 5 },
		"time":       func(c *call, _ *solvers.Settings) { c.Iterations, c.Time = 0, time.Millisecond },
		"points":     func(c *call, _ *solvers.Settings) { c.Points = 2 },
		"seed":       func(c *call, _ *solvers.Settings) { c.FirstSeed = 2 },
		"start":      func(c *call, _ *solvers.Settings) { c.Start = model.Values{{Name: "x", Data: []float64{1}}} },
		"score":      func(c *call, _ *solvers.Settings) { c.Score = scoreWith(math.Exp) },
		"simulator":  func(c *call, _ *solvers.Settings) { c.source = noise(1) },
		"its noise":  func(c *call, _ *solvers.Settings) { c.source = noise(2) },
		"table":      func(c *call, _ *solvers.Settings) { c.source = table(1) },
		"one row":    func(c *call, _ *solvers.Settings) { c.source = table(2) },
		"y's start":  func(c *call, _ *solvers.Settings) { c.problem.Y = []model.Var{{Name: "y", Init: model.Constant(1)}} },
		"a far limit": func(c *call, _ *solvers.Settings) {
			c.problem.F = func(x, y, eta, xi model.Inputs) *gorgonia.Node {
				return ops.Add(leader.F(x, y, eta, xi), ops.ReLU(ops.Sub(y.Get("y"), ops.Scalar(20))))
			}
		},
		"regulariser": func(c *call, _ *solvers.Settings) {
			c.problem.F = func(x, y, eta, xi model.Inputs) *gorgonia.Node {
				return ops.Add(leader.F(x, y, eta, xi), ops.Scale(1e-3, losses.L2(x.Get("x"))))
			}
		},
	}
	folder := t.TempDir()
	for _, wantRun := range []bool{true, false} {
		for name, change := range changes {
			c := newCall(folder)
			change(&c, &c.entries[0].Settings)
			before := len(files(folder))
			if _, done := c.run(t); wantRun != (len(files(folder)) == before+1) || !wantRun && done > 0 {
				t.Errorf("%s: %d runs were done, and %d files became %d", name, done, before, len(files(folder)))
			}
		}
	}
}

func TestAFileThatCannotBeUsedIsLeftAlone(t *testing.T) {
	for want, spoil := range map[string]func([]byte) []byte{
		"damaged":   func(b []byte) []byte { return b[:len(b)/2] },
		"checksum":  func(b []byte) []byte { return bytes.Replace(b, []byte(`"iteration":4`), []byte(`"iteration":5`), 1) },
		"version 4": func(b []byte) []byte { return bytes.Replace(b, []byte(`version":3`), []byte(`version":4`), 1) },
	} {
		c := newCall(t.TempDir())
		c.run(t)
		path := files(c.Folder)[0]
		spoilt := spoil(must(os.ReadFile(path)))
		if err := os.WriteFile(path, spoilt, 0o666); err != nil {
			t.Fatal(err)
		}
		r, done := c.run(t)
		if done != 1 || len(r.Warnings) != 1 || !strings.Contains(r.String(), want) || !bytes.Equal(must(os.ReadFile(path)), spoilt) {
			t.Errorf("%s: %d runs were done, and the table is\n%s", want, done, r)
		}
		if _, done := c.run(t); done != 0 {
			t.Errorf("%s: the redone run was not kept", want)
		}
	}
}

func TestAFailedRunIsTriedAgain(t *testing.T) {
	c := newCall(t.TempDir())
	c.Score = scoreWith(func(x float64) float64 { return []float64{0}[int(math.Ceil(x))] })
	if r, _ := c.run(t); r.Outcomes[0].Trials[0].Status != compare.Failed {
		t.Errorf("got\n%s", r)
	}
	c.Score = scoreWith(identity)
	if r, _ := c.run(t); r.Outcomes[0].Trials[0].Status != compare.Finished {
		t.Errorf("got\n%s", r)
	}
}

func TestARunThatCannotBeStoredIsStillReturned(t *testing.T) {
	c := newCall(filepath.Join(t.TempDir(), "runs"))
	c.Score = scoreWith(func(x float64) float64 {
		_ = os.Remove(c.Folder)
		return x
	})
	r, err := compare.Run(t.Context(), c.problem, nil, c.entries, c.Options)
	if err == nil || !strings.Contains(err.Error(), "could not be stored") || len(r.Outcomes[0].Trials) != 1 {
		t.Errorf("got %v and\n%v", err, r)
	}
}

// The file pins both the format and the key that finds it.
func TestAVersion1FolderIsUsed(t *testing.T) {
	c := newCall(t.TempDir())
	if err := os.CopyFS(c.Folder, os.DirFS("testdata/version1")); err != nil {
		t.Fatal(err)
	}
	c.run(t)
	r, done := c.run(t) // This reads the migrated file.
	fresh, _ := newCall("").run(t)
	got, _, _ := r.Final("a", "m")
	want, _, _ := fresh.Final("a", "m")
	if done != 0 || r.Earlier != nil || len(files(c.Folder)) != 2 || r.Outcomes[0].Trials[0].History[1].Seconds != 0.00006385 ||
		len(r.Outcomes[0].Trials[0].History) != 5 || math.Abs(got-want) > 1e-12 {
		t.Errorf("%d runs were done, and the table is\n%s", done, r)
	}
}

func TestARunThatCannotBeUsedStaysReadable(t *testing.T) {
	c := newCall(t.TempDir())
	if err := os.CopyFS(c.Folder, os.DirFS("testdata/version1")); err != nil {
		t.Fatal(err)
	}
	c.Score = scoreWith(func(x float64) float64 { return x + 0.01 })
	r, done := c.run(t)
	if earlier, _, _ := r.Earlier.Final("a (earlier 1)", "m"); done != 1 || earlier != 1.9392738640843676 || len(files(c.Folder)) != 2 {
		t.Errorf("%d runs were done, and the tables are\n%s%s", done, r, r.Earlier)
	}
}
