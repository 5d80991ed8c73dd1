package solvers_test

import (
	"bytes"
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/internal/testcases"
	"github.com/csbo/csbo/losses"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/ops"
	"github.com/csbo/csbo/solvers"
)

// job is a call of Minimize.
type job struct {
	problem model.Problem
	source  model.Source
	solvers.Settings
}

// newJob has exact data, and a y that the compiler stores transposed.
func newJob(path string) job {
	const rows, features = 12, 40
	inputs, labels := model.NewValues(model.Field{Name: "features", Shape: []int{rows, features}})[0], make([]int, rows)
	for i := range inputs.Data {
		inputs.Data[i], labels[i%rows] = float64(i*i%17-8)/32, i%3
	}
	columns := model.Values{inputs, datasets.Vector("labels", labels)}
	source := must(datasets.NewTable(datasets.TableSpec{Parts: []datasets.Part{{Columns: columns}, {Columns: columns, Prefix: "val_"}}}))
	problem := testcases.Meta(features, 3)
	problem.X[0].Init = model.Constant(0.25)
	return job{problem, source, solvers.Settings{Iterations: 5, Seed: 3, Checkpoint: solvers.Checkpoint{Path: path}}}
}

func (j job) run(ctx context.Context) (solvers.Result, error) {
	result, err := solvers.Minimize(ctx, j.problem, j.source, j.Settings)
	result.Elapsed = 0
	return result, err
}

func firstNumber(_ context.Context, x model.Values) (float64, error) { return x[0].Data[0], nil }

func TestAResumedRunHasTheBitsOfAnUnbrokenOne(t *testing.T) {
	t.Parallel()
	for i, method := range methods {
		j := newJob("")
		j.Method, j.Optimiser = method, []solvers.Optimiser{solvers.Momentum{}, solvers.Adam{}, nil}[(i+1)%3]
		if i%2 == 1 {
			j.Monitor = solvers.Monitor{Metric: firstNumber, Every: 3}
		}
		for _, total := range []int{10, 90} {
			j.Iterations, j.Checkpoint.Path = total, ""
			want := must(j.run(t.Context()))
			j.Iterations, j.Checkpoint.Path = total/2, filepath.Join(t.TempDir(), "run.npz")
			must(j.run(t.Context()))
			j.Iterations, j.Workers = total, 1
			for range 2 { // The second time, the budget is already spent.
				if got := must(j.run(t.Context())); !reflect.DeepEqual(got, want) {
					t.Errorf("%+v: got %+v after %d iterations, want %+v", method, got.Counts, got.Iterations, want.Counts)
				}
			}
		}
	}
}

// tripwire cancels a run at a chosen draw.
type tripwire struct {
	model.Source
	left   atomic.Int64
	cancel func()
}

func (w *tripwire) DrawContext(rng *rand.Rand, xi model.Values) (model.Sampler, error) {
	sampler, err := w.Source.DrawContext(rng, xi)
	return model.SamplerFunc(func(rng *rand.Rand, eta model.Values) error {
		if w.left.Add(-1) == 0 {
			w.cancel()
		}
		return sampler.DrawSample(rng, eta)
	}), err
}

func TestInterruptsInsideIterationsChangeNoBit(t *testing.T) {
	t.Parallel()
	for _, method := range methods {
		j, wire := newJob(""), &tripwire{}
		wire.Source, j.source, j.Method, j.Iterations, j.Workers = j.source, wire, method, 60, 1
		want := must(j.run(t.Context()))
		draws := -wire.left.Load()
		// The fingerprint draws too, before the first iteration.
		counted := j
		counted.Checkpoint.Path = filepath.Join(t.TempDir(), "counted.npz")
		must(counted.run(t.Context()))
		before := -wire.left.Load() - 2*draws
		j.Checkpoint.Path = filepath.Join(t.TempDir(), "run.npz")
		for try := int64(1); ; try++ {
			ctx, cancel := context.WithCancel(t.Context())
			wire.cancel = cancel
			wire.left.Store(before + try*draws/17)
			got, err := j.run(ctx)
			if cancel(); !errors.Is(err, context.Canceled) {
				if err != nil || !reflect.DeepEqual(got, want) {
					t.Errorf("%+v: after %d tries got %+v, %v", method, try, got.Counts, err)
				}
				break
			}
		}
	}
}

func TestABadCheckpointIsRefusedAndLeftUntouched(t *testing.T) {
	path := filepath.Join(t.TempDir(), "run.npz")
	must(newJob(path).run(t.Context()))
	good := must(os.ReadFile(path))
	write := func(content []byte) func(*job) { return func(*job) { must(0, os.WriteFile(path, content, 0o600)) } }
	edit := func(change func(model.Values) model.Values) func(*job) {
		return func(*job) {
			must(0, datasets.SaveNPZ(path, change(must(datasets.LoadNPZ(path, datasets.NPZOptions{})))))
		}
	}
	flipped := bytes.Clone(good)
	flipped[700] ^= 1
	for want, spoil := range map[string]func(*job){
		"cut short":            write(good[:len(good)/2]),
		"damaged":              write(flipped),
		"cannot read":          write(nil),
		"format version 4":     edit(func(v model.Values) model.Values { v.Get("csbo_checkpoint_version")[0] = 4; return v }),
		"not a checkpoint":     edit(func(v model.Values) model.Values { return v[1:] }),
		"which is not a count": edit(func(v model.Values) model.Values { v.Get("iteration")[0] = 0.5; return v }),
		"numbers instead":      edit(func(v model.Values) model.Values { return v[:len(v)-1] }),
		"other variables":      func(j *job) { j.problem.X = append(j.problem.X, model.Var{Name: "more"}) },
		"another model":        func(j *job) { j.problem = testcases.Scaled(j.problem, 1, 1.001) },
		"other data":           func(j *job) { j.source = &tripwire{Source: j.source} },
		"another Method":       func(j *job) { j.Method = solvers.Auto{Steps: 16} },
		"another Seed":         func(j *job) { j.Seed++ },
		"another OuterStep":    func(j *job) { j.OuterStep = solvers.Constant(0.1) },
	} {
		j := newJob(path)
		write(good)(nil)
		spoil(&j)
		before := must(os.ReadFile(path))
		result, err := j.run(t.Context())
		if refused(t, err, want, "run.npz"); !bytes.Equal(must(os.ReadFile(path)), before) || result.Iterations != 0 {
			t.Errorf("%s: the file changed, or the run went on", want)
		}
	}
}

type notes struct{ model.Values }

func (n *notes) Arrays() model.Values { return n.Values }

func (n *notes) SetArrays(arrays model.Values) error {
	n.Values = arrays
	return nil
}

func TestAFailedSaveKeepsThePreviousOneAndHistorySurvives(t *testing.T) {
	j, history := newJob(filepath.Join(t.TempDir(), "run.npz")), &notes{}
	j.Checkpoint.Every, j.Checkpoint.History = 1, history
	j.Callback = func(p solvers.Progress) error {
		if history.Values = testcases.Numbers(float64(p.Iteration)); p.Iteration == 4 {
			history.Values[0].Shape = []int{9} // which cannot be written
		}
		history.Values[0].Name = "seen"
		return nil
	}
	result, err := j.run(t.Context())
	if refused(t, err, "saving the checkpoint after iteration 4"); result.Iterations != 4 || result.Status != solvers.Failed {
		t.Errorf("got %+v", result)
	}
	// A run that keeps no history must not lose the one that is there.
	j.Callback, j.Checkpoint.History = nil, nil
	must(j.run(t.Context()))
	j.Checkpoint.History = history
	if must(j.run(t.Context())); !reflect.DeepEqual(history.Get("seen"), []float64{3}) {
		t.Errorf("the history is %v", history)
	}
	_, err = newJob(filepath.Join(t.TempDir(), "no folder", "run.npz")).run(t.Context())
	refused(t, err, "saving the checkpoint after iteration 0")
}

func TestVersion1CheckpointsOpen(t *testing.T) {
	for name, settings := range map[string]solvers.Settings{
		"auto":    {Monitor: solvers.Monitor{Metric: firstNumber}},
		"stocbio": {Method: solvers.StocBiO{}, Optimiser: solvers.Momentum{}, OuterStep: solvers.Constant(0.125)},
	} {
		stored, history := "../testdata/checkpoint-v1-"+name+".npz", &notes{}
		j := newJob("")
		j.Settings, j.Iterations = settings, 8
		want := must(j.run(t.Context()))
		j.Checkpoint = solvers.Checkpoint{Path: filepath.Join(t.TempDir(), "run.npz"), History: history}
		must(0, os.WriteFile(j.Checkpoint.Path, must(os.ReadFile(stored)), 0o600))
		first := 0
		j.Callback = func(p solvers.Progress) error {
			if first == 0 {
				first = p.Iteration
			}
			return nil
		}
		got := must(j.run(t.Context()))
		if settings.Method != nil {
			testcases.Near(t, name, got.X, want.X, 1e-6)
		}
		if !bytes.Equal(must(os.ReadFile(j.Checkpoint.Path+".v1")), must(os.ReadFile(stored))) || got.Findings[len(got.Findings)-1].Kind != solvers.CheckpointNotice {
			t.Errorf("%s: the original was not kept, or the findings are %v", name, got.Findings)
		}
		if first != 6 || history.Get("seen")[0] != 5 || len(must(solvers.LoadX(stored)).Get("w")) != 120 {
			t.Errorf("%s went on at iteration %d with the history %v", name, first, history)
		}
	}
}

// Auto's steps are other than those of format 1, so it goes on from that run's answer.
func TestAutoMigratesAVersion1Checkpoint(t *testing.T) {
	const stored = "../testdata/checkpoint-v1-auto.npz"
	j, last := newJob(filepath.Join(t.TempDir(), "run.npz")), model.Values(nil)
	j.Seed, j.Monitor = 0, solvers.Monitor{Metric: firstNumber}
	must(0, os.WriteFile(j.Checkpoint.Path, must(os.ReadFile(stored)), 0o600))
	average := must(datasets.LoadNPZ(stored, datasets.NPZOptions{})).Get("auto/average/w")
	testcases.Near(t, "the stored answer", testcases.Numbers(must(j.run(t.Context())).X[0].Data...), testcases.Numbers(average...), 0)

	j.Callback = func(p solvers.Progress) error { last = p.X.Clone(); return nil }
	j.Iterations = 6
	must(j.run(t.Context()))
	testcases.Near(t, "the first x", testcases.Numbers(last[0].Data...), testcases.Numbers(average...), 0)

	before := objective(j.problem, j.source, last)
	j.Iterations = 20
	if must(j.run(t.Context())); !(objective(j.problem, j.source, last) < before) {
		t.Errorf("F did not fall from %v", before)
	}

	// It goes on under any settings, but the migrated file is as strict as any.
	j.Method, j.Optimiser = sampled, solvers.SGD{}
	_, err := j.run(t.Context())
	refused(t, err, "another Method")
	must(0, os.WriteFile(j.Checkpoint.Path, must(os.ReadFile(stored)), 0o600))
	if result := must(j.run(t.Context())); result.Choices.Way != solvers.Sampled || !(objective(j.problem, j.source, last) < before) {
		t.Errorf("got %+v", result.Choices)
	}
}

// scalar has y* = x, and the leader's f of y and of a draw v.
func scalar(f func(y, v node) node, draw func(*rand.Rand) float64) job {
	one := []int{1}
	problem := model.Problem{X: []model.Var{{Name: "x", Shape: one}}, Y: []model.Var{{Name: "y", Shape: one}},
		F: func(_, y, eta, _ model.Inputs) node { return ops.Sum(f(y.Get("y"), eta.Get("v"))) },
		G: func(x, y, _, _ model.Inputs) node { return losses.Proximal(y.Get("y"), x.Get("x")) }}
	return job{problem, datasets.FromSampler([]model.Field{{Name: "v", Shape: one}}, func(rng *rand.Rand, eta model.Values) error {
		eta[0].Data[0] = draw(rng)
		return nil
	}), solvers.Settings{Iterations: 100}}
}

func TestAChangedRunIsNeverTakenForTheOldOne(t *testing.T) {
	always := func(v float64) func(*rand.Rand) float64 { return func(*rand.Rand) float64 { return v } }
	above := func(y node, limit float64) node { return ops.ReLU(ops.Sub(y, ops.Scalar(limit))) }
	for name, with := range map[string]func(c float64) job{
		"a limit": func(c float64) job {
			return scalar(func(y, v node) node { return ops.Add(losses.Proximal(y, v), losses.L2(above(y, c))) }, always(10))
		},
		"a bump at the answer": func(c float64) job {
			return scalar(func(y, v node) node {
				return ops.Add(losses.Proximal(y, v), ops.Scale(c/100, ops.Exp(ops.Scale(-100, losses.L2(ops.Sub(y, v))))))
			}, always(7))
		},
		"a small term beside a large constant": func(c float64) job {
			return scalar(func(y, v node) node { return ops.Add(ops.Scalar(1e9), losses.Proximal(y, ops.Scale(1+c/1000, v))) }, always(1))
		},
		"a rare draw": func(c float64) job {
			return scalar(func(y, v node) node { return losses.Proximal(y, v) }, func(rng *rand.Rand) float64 { return c * math.Floor(rng.Float64()+0.001) })
		},
	} {
		path := filepath.Join(t.TempDir(), "run.npz")
		for i, c := range []float64{2, 2, 5} {
			j := with(c)
			j.Checkpoint.Path = path
			if _, err := j.run(t.Context()); (err != nil) != (i == 2) {
				t.Errorf("%s, run %d: got the error %v", name, i, err)
			}
		}
	}
}

// rewrite changes a checkpoint's arrays, as another release might have written them.
func rewrite(path string, change func(*model.Tensor)) {
	arrays := must(datasets.LoadNPZ(path, datasets.NPZOptions{}))
	for i := range arrays {
		change(&arrays[i])
	}
	must(0, datasets.SaveNPZ(path, arrays))
}

func TestAStoredVerdictIsCheckedAgain(t *testing.T) {
	j := scalar(func(y, _ node) node { return y }, nil)
	j.source, j.Checkpoint.Path = nil, filepath.Join(t.TempDir(), "run.npz")
	j.problem.F = func(_, y, _, _ model.Inputs) node { return losses.L2(ops.Sub(y.Get("y"), ops.Scalar(3))) }
	must(j.run(t.Context()))
	// With x elsewhere and a fingerprint that can tell nothing, only measuring shows that the verdict is wrong.
	rewrite(j.Checkpoint.Path, func(a *model.Tensor) {
		if a.Name == "fingerprint/model/answer" {
			floats.Scale(math.NaN(), a.Data)
		} else if a.Name == "x/x" || strings.HasSuffix(a.Name, "best/x") {
			a.Data[0] = 1
		}
	})
	if r := must(j.run(t.Context())); r.Status != solvers.Converged || math.Abs(r.X[0].Data[0]-3) > 1e-6 {
		t.Errorf("got %v at %v", r.Status, r.X)
	}
}

func TestPrivateStateOfAnotherVersionIsLearnedAgain(t *testing.T) {
	t.Parallel()
	for _, method := range methods {
		j := newJob(filepath.Join(t.TempDir(), "run.npz"))
		j.Method = method
		want := must(j.run(t.Context()))
		rewrite(j.Checkpoint.Path, func(a *model.Tensor) {
			if strings.HasPrefix(a.Name, "private/") {
				a.Name = strings.Replace(a.Name, "/1/", "/999/", 1) + " and more"
			}
		})
		if got := must(j.run(t.Context())); !reflect.DeepEqual(got.X, want.X) || got.Counts != want.Counts || got.Iterations != want.Iterations {
			t.Errorf("%T opened as %+v", method, got)
		}
		j.Iterations = 40
		if got := must(j.run(t.Context())); !(objective(j.problem, j.source, got.X) < objective(j.problem, j.source, want.X)) {
			t.Errorf("%T gained nothing", method)
		}
	}
}

func TestAFileSuppliesTheLibrarysDefaults(t *testing.T) {
	j := newJob("")
	j.Method, j.Optimiser, j.OuterStep, j.Contexts, j.Iterations = solvers.Penalty{Lambda0: 3}, solvers.Adam{Beta1: 0.5}, solvers.Constant(0.01), 2, 9
	want := must(j.run(t.Context()))
	j.Iterations, j.Checkpoint.Path = 4, filepath.Join(t.TempDir(), "run.npz")
	must(j.run(t.Context()))
	rewrite(j.Checkpoint.Path, func(a *model.Tensor) {
		if name, _ := strings.CutPrefix(a.Name, "settings/"); slices.Contains([]string{"Method.Lambda0", "Optimiser", "Optimiser.Beta1", "OuterStep", "Contexts"}, name) {
			a.Name = "defaults/" + name
		}
	})
	j.Method, j.Optimiser, j.OuterStep, j.Contexts, j.Iterations = solvers.Penalty{}, nil, nil, 0, 9
	if got := must(j.run(t.Context())); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got.Counts, want.Counts)
	}
}

func TestAPresetOutlivesAChangeOfItsSettings(t *testing.T) {
	j := newJob(filepath.Join(t.TempDir(), "run.npz"))
	j.Method, j.Optimiser, j.Checkpoint.Preset = sampled, solvers.SGD{}, "usual"
	first := must(j.run(t.Context()))
	j.Method, j.Optimiser, j.Monitor = nil, nil, solvers.Monitor{Metric: firstNumber}
	opened := must(j.run(t.Context()))
	if !reflect.DeepEqual(opened.X, first.X) || opened.Choices.Way != solvers.Sampled || opened.Findings[len(opened.Findings)-1].Kind != solvers.CheckpointNotice {
		t.Errorf("it opened with %+v and the findings %v", opened.Choices, opened.Findings)
	}
	if j.Iterations = 8; must(j.run(t.Context())).Iterations != 8 {
		t.Error("it did not go on")
	}
	j.Checkpoint.Preset = "other"
	_, err := j.run(t.Context())
	refused(t, err, "another Preset")
}

func TestSavingAndLoadingCopyNoState(t *testing.T) {
	const size = 1 << 19 // Beside this, what the race detector makes pools drop is no copy.
	j := job{problem: model.Problem{X: []model.Var{{Name: "x", Shape: []int{size}}},
		F: func(x, _, _, _ model.Inputs) node { return losses.L2(ops.Sub(x.Get("x"), ops.Scalar(1))) }}, Settings: solvers.Settings{Iterations: 3, Workers: 1}}
	copies := func() float64 {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		must(j.run(t.Context()))
		runtime.ReadMemStats(&after)
		return float64(after.TotalAlloc-before.TotalAlloc) / (8 * size)
	}
	plain := copies()
	j.Checkpoint.Path = filepath.Join(t.TempDir(), "run.npz")
	if saving, loading := copies(), copies(); max(saving, loading) > plain+8 {
		t.Errorf("a run allocates %.1f copies of x, but %.1f if it saves and %.1f if it loads", plain, saving, loading)
	}
}

func TestASavedXAdaptsFromManyGoroutines(t *testing.T) {
	j, path := newJob(filepath.Join(t.TempDir(), "run.npz")), filepath.Join(t.TempDir(), "x.npz")
	trained := must(j.run(t.Context())).X
	must(0, solvers.SaveX(path, trained))
	_, eta, _ := j.source.(model.Finite).Context(0)
	adapter := must(solvers.NewAdapter(j.problem, solvers.LowerSettings{}))
	want := must(adapter.Adapt(t.Context(), trained, nil, eta))
	var group sync.WaitGroup
	for i := range 8 {
		group.Go(func() {
			x := must(solvers.LoadX([]string{path, j.Checkpoint.Path}[i%2]))
			if got := must(adapter.Adapt(t.Context(), x, nil, eta)); !reflect.DeepEqual(got, want) {
				t.Errorf("goroutine %d got another y", i)
			}
		})
	}
	group.Wait()
}
