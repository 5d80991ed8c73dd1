package solvers_test

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/csbo/csbo/autodiff"
	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/internal/ranks"
	"github.com/csbo/csbo/internal/ranks/rankstest"
	"github.com/csbo/csbo/losses"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/ops"
	"github.com/csbo/csbo/solvers"
)

// rankCall is one rank's call of Minimize, on g = ½‖y − x − η‖² and f = ½‖y‖².
type rankCall struct {
	solvers.Settings
	ctx     context.Context
	cancel  func()
	problem model.Problem
	// source, if set, replaces the draws of η.
	source model.Source
	// spoil sees every sample that is drawn after the third iteration.
	spoil  func(eta []float64) error
	spread float64
	rank   *rankstest.Rank
}

// rankOutcome has no Elapsed, so that it can be compared.
type rankOutcome struct {
	solvers.Result
	err error
}

func newRankCall(t *testing.T, method solvers.Method) *rankCall {
	c := &rankCall{Settings: solvers.Settings{Method: method, Iterations: 12, Contexts: 5, Workers: 1, Seed: 3}, spread: 1}
	c.ctx, c.cancel = context.WithCancel(t.Context())
	c.problem = model.Problem{
		X: []model.Var{{Name: "x", Shape: []int{3}, Init: model.Normal(0, 1)}},
		Y: []model.Var{{Name: "y", Shape: []int{3}}},
		F: func(_, y, _, _ model.Inputs) node { return losses.L2(y.Get("y")) },
		G: func(x, y, eta, _ model.Inputs) node {
			return losses.Proximal(y.Get("y"), ops.Add(x.Get("x"), eta.Get("noise")))
		},
	}
	return c
}

func (c *rankCall) run() rankOutcome {
	var late atomic.Bool
	source := datasets.FromSampler([]model.Field{{Name: "noise", Shape: []int{3}}}, func(rng *rand.Rand, eta model.Values) error {
		for i := range eta[0].Data {
			eta[0].Data[i] = c.spread * rng.NormFloat64()
		}
		if c.spoil != nil && late.Load() {
			return c.spoil(eta[0].Data)
		}
		return nil
	})
	settings := c.Settings
	settings.Callback = func(p solvers.Progress) error {
		if late.Store(p.Iteration >= 3); c.Callback != nil {
			return c.Callback(p)
		}
		return nil
	}
	result, err := solvers.Minimize(c.ctx, c.problem, cmp.Or(c.source, source), settings)
	result.Elapsed = 0
	return rankOutcome{result, err}
}

// runRanks also returns the reason of an abort.
func runRanks(t *testing.T, size int, method solvers.Method, edit func(rank int, c *rankCall)) ([]rankOutcome, error) {
	outcomes := make([]rankOutcome, size)
	return outcomes, rankstest.Run(t, size, func(r *rankstest.Rank) {
		c := newRankCall(t, method)
		c.Cluster, c.rank = r, r
		edit(r.Rank(), c)
		outcomes[r.Rank()] = c.run()
	})
}

func runAlone(t *testing.T, method solvers.Method, edit func(rank int, c *rankCall)) rankOutcome {
	c := newRankCall(t, method)
	edit(0, c)
	return c.run()
}

func sameOnAllRanks(t *testing.T, name string, outcomes []rankOutcome, want rankOutcome) {
	t.Helper()
	for rank, got := range outcomes {
		// As text, a NaN equals itself.
		if fmt.Sprint(got.Result) != fmt.Sprint(want.Result) || (got.err == nil) != (want.err == nil) {
			t.Errorf("%s: rank %d of %d has\n%+v, %v; want\n%+v, %v", name, rank, len(outcomes), got.Result, got.err, want.Result, want.err)
		}
	}
}

var dividedMethods = []solvers.Method{solvers.Auto{}, solvers.Penalty{}, solvers.RTMLMC{}, solvers.Hessian{}}

func firstOfX(_ context.Context, x model.Values) (float64, error) { return math.Abs(x[0].Data[0]), nil }

func TestRanksNeverChangeABit(t *testing.T) {
	t.Parallel()
	for _, method := range dividedMethods {
		for _, contexts := range []int{1, 4, 11} {
			edit := func(rank int, c *rankCall) {
				if c.Contexts, c.Workers = contexts, 1+(rank+contexts)%3; contexts == 4 {
					c.Monitor = solvers.Monitor{Metric: firstOfX, Every: 5}
				}
			}
			want := runAlone(t, method, edit)
			if want.err != nil {
				t.Fatal(want.err)
			}
			for size := 1; size <= 5; size++ {
				sameOnAllRanks(t, fmt.Sprintf("%T on %d contexts", method, contexts), must(runRanks(t, size, method, edit)), want)
			}
		}
	}
}

func TestRanksThatDifferAreRefused(t *testing.T) {
	for words, edit := range map[string]func(*rankCall){
		"another model":              func(c *rankCall) { c.problem.F = c.problem.G },
		"other data":                 func(c *rankCall) { c.spread = 2 },
		"another Seed":               func(c *rankCall) { c.Seed++ },
		"another Method":             func(c *rankCall) { c.Method = solvers.Penalty{Symmetric: true} },
		"another number of Contexts": func(c *rankCall) { c.Contexts++ },
		"another OuterStep":          func(c *rankCall) { c.OuterStep = solvers.Constant(0.1) },
		"another Engine":             func(c *rankCall) { c.Engine = autodiff.Tape },
		"another budget":             func(c *rankCall) { c.Iterations++ },
		"Workers is negative":        func(c *rankCall) { c.Workers = -1 },
		"is at the start of a run":   func(c *rankCall) { c.rank.Edit = func([]byte) []byte { return []byte("other") } },
		"another instruction set": func(c *rankCall) {
			c.rank.Edit = func(m []byte) []byte {
				return bytes.Replace(m, []byte(runtime.GOARCH), []byte(strings.ToUpper(runtime.GOARCH)), 1)
			}
		},
	} {
		outcomes := must(runRanks(t, 3, solvers.Penalty{}, func(rank int, c *rankCall) {
			if rank == 2 {
				edit(c)
			}
		}))
		refused(t, outcomes[0].err, "rank 2", words)
		refused(t, outcomes[1].err, "rank 2", words)
		refused(t, outcomes[2].err, words)
	}
	for _, method := range []solvers.Method{solvers.StocBiO{}, solvers.Reduction{Basis: solvers.Monomial{}}} {
		for _, o := range must(runRanks(t, 2, method, func(int, *rankCall) {})) {
			refused(t, o.err, "cannot be divided")
		}
	}
}

func afterThird(do func() error) func(solvers.Progress) error {
	return func(p solvers.Progress) error {
		if p.Iteration == 3 {
			return do()
		}
		return nil
	}
}

func TestOneRankEndsAll(t *testing.T) {
	t.Parallel()
	broken := errors.New("the disk is on fire")
	for _, test := range []struct {
		name   string
		edit   func(*rankCall)
		status solvers.Status
		words  string
	}{
		{"source", func(c *rankCall) { c.spoil = func([]float64) error { return broken } }, solvers.Failed, "on fire"},
		{"panic", func(c *rankCall) { c.spoil = func([]float64) error { panic("on fire") } }, solvers.Failed, "on fire"},
		{"NaN", func(c *rankCall) { c.spoil = func(eta []float64) error { eta[0] = math.NaN(); return nil } }, solvers.Failed, "NaN"},
		{"callback", func(c *rankCall) { c.Callback = afterThird(func() error { return broken }) }, solvers.Failed, "on fire"},
		{"stop", func(c *rankCall) { c.Callback = afterThird(func() error { return solvers.ErrStop }) }, solvers.Stopped, ""},
		{"cancel", func(c *rankCall) { c.Callback = afterThird(func() error { c.cancel(); return nil }) }, solvers.Cancelled, "canceled"},
		{"monitor", func(c *rankCall) {
			calls := 0
			c.Monitor.Metric = func(context.Context, model.Values) (float64, error) {
				if calls++; calls == 2 {
					return 0, broken
				}
				return math.NaN(), nil
			}
		}, solvers.Failed, "on fire"},
	} {
		want := runAlone(t, solvers.Penalty{}, func(_ int, c *rankCall) { c.Iterations = 3 })
		for culprit := range 3 {
			outcomes := must(runRanks(t, 3, solvers.Penalty{}, func(rank int, c *rankCall) {
				c.Monitor = solvers.Monitor{Every: 3, Metric: func(context.Context, model.Values) (float64, error) { return math.NaN(), nil }}
				if rank == culprit {
					test.edit(c)
				}
			}))
			for rank, o := range outcomes {
				if o.Status != test.status || o.Iterations != 3 || !reflect.DeepEqual(o.X, want.X) ||
					(o.err == nil) != (test.words == "") || errors.Is(o.err, context.Canceled) != (o.Status == solvers.Cancelled) {
					t.Errorf("%s on rank %d: rank %d has %+v, %v", test.name, culprit, rank, o.Result, o.err)
				} else if o.err != nil && rank != culprit {
					refused(t, o.err, fmt.Sprint("rank ", culprit, ": "), test.words)
				}
			}
		}
	}
}

func TestRanksDivergeAndBackOffAsOneProcessDoes(t *testing.T) {
	for _, test := range []struct {
		method solvers.Method
		edit   func(int, *rankCall)
	}{
		{solvers.Penalty{}, func(_ int, c *rankCall) { c.OuterStep = solvers.Constant(1e3) }},
		{solvers.RTMLMC{}, func(_ int, c *rankCall) { c.InnerStep = solvers.Constant(50) }},
		{solvers.Hessian{HessianStep: 1e9}, func(_ int, c *rankCall) { c.Contexts = 2 }},
		{solvers.Auto{}, func(_ int, c *rankCall) { c.InnerStep = solvers.Constant(50) }},
		{solvers.Auto{}, func(_ int, c *rankCall) {
			c.OuterStep, c.Optimiser, c.Clip = solvers.Constant(1e3), solvers.SGD{}, 1e300
		}},
	} {
		want := runAlone(t, test.method, test.edit)
		if want.Status != solvers.Diverged && want.Choices.BackOffs == 0 {
			t.Errorf("%T does not diverge: %+v", test.method, want)
		}
		outcomes := must(runRanks(t, 3, test.method, test.edit))
		sameOnAllRanks(t, fmt.Sprintf("%T", test.method), outcomes, want)
		var alone, divided *solvers.DivergenceError
		for _, o := range outcomes {
			if errors.As(want.err, &alone) && (!errors.As(o.err, &divided) || *divided != *alone) {
				t.Errorf("got %v, want %v", o.err, want.err)
			}
		}
	}
}

func TestAllRanksHearOfOneStiffContext(t *testing.T) {
	for _, method := range []solvers.Method{solvers.Auto{}, solvers.Penalty{}} {
		unstable := 0
		for seed := range uint64(4) {
			stiff := func(_ int, c *rankCall) {
				c.Seed, c.Iterations, c.InnerStep = seed, 30, solvers.Constant(0.5)
				// One context in twenty is a hundred times as stiff.
				c.source = datasets.FromFunc(model.Schema{Xi: []model.Field{{Name: "stiffness"}}}, func(rng *rand.Rand, xi model.Values) (model.Sampler, error) {
					xi[0].Data[0] = 1 + 99*float64(rng.IntN(20)/19)
					return nil, nil
				})
				c.problem.G = func(x, y, _, xi model.Inputs) node {
					return ops.Mul(xi.Get("stiffness"), losses.Proximal(y.Get("y"), x.Get("x")))
				}
			}
			want := runAlone(t, method, stiff)
			var divergence *solvers.DivergenceError
			if want.Choices.BackOffs > 0 || errors.As(want.err, &divergence) && divergence.Setting == "InnerStep" {
				unstable++
			}
			sameOnAllRanks(t, fmt.Sprintf("%T", method), must(runRanks(t, 5, method, stiff)), want)
		}
		if unstable == 0 {
			t.Errorf("%T is never unstable", method)
		}
	}
}

// endless makes the first iteration last for hours.
func endless(c *rankCall) {
	c.Method, c.Contexts, c.Iterations = solvers.Auto{Steps: 1 << 40}, 3, 2
}

func TestRanksStopInsideALongIteration(t *testing.T) {
	for status, edit := range map[solvers.Status]func(rank int, c *rankCall){
		solvers.TimeLimit: func(_ int, c *rankCall) { c.Time = 30 * time.Millisecond },
		solvers.Cancelled: func(rank int, c *rankCall) {
			if rank == 3 { // It has no context, and only waits.
				time.AfterFunc(100*time.Millisecond, c.cancel)
			}
		},
	} {
		for rank, o := range must(runRanks(t, 4, nil, func(rank int, c *rankCall) { endless(c); edit(rank, c) })) {
			if o.Status != status || o.Iterations != 0 {
				t.Errorf("rank %d has %+v, %v; want the status %v", rank, o.Result, o.err, status)
			}
		}
	}
}

func TestACancelInOneRanksSetUpCancelsAll(t *testing.T) {
	for rank, o := range must(runRanks(t, 4, nil, func(rank int, c *rankCall) {
		if rank == 3 {
			c.cancel()
		}
	})) {
		if o.Status != solvers.Cancelled || !errors.Is(o.err, context.Canceled) || o.X == nil {
			t.Errorf("rank %d has %+v, %v", rank, o.Result, o.err)
		}
	}
}

func TestTheTimeRunsOutWhileRankZeroWaits(t *testing.T) {
	for rank, o := range must(runRanks(t, 2, solvers.Auto{Steps: 1 << 14}, func(rank int, c *rankCall) {
		if c.Contexts, c.Time = 2, 300*time.Millisecond; rank == 1 {
			c.spoil = func([]float64) error { time.Sleep(10 * time.Millisecond); return nil }
		}
	})) {
		if o.Status != solvers.TimeLimit || o.err != nil || o.Iterations > 3 {
			t.Errorf("rank %d has %+v, %v", rank, o.Result, o.err)
		}
	}
}

func TestAFailedRankDoesNotWaitForEver(t *testing.T) {
	defer func(patience time.Duration) { ranks.Patience = patience }(ranks.Patience)
	ranks.Patience = 50 * time.Millisecond
	_, aborted := runRanks(t, 2, solvers.Penalty{}, func(rank int, c *rankCall) {
		c.Callback = afterThird(func() error {
			if rank == 0 {
				<-c.rank.Aborted()
			}
			return errors.New("the disk is on fire")
		})
	})
	refused(t, aborted, "on fire", "did not stop")
}

func TestAnyNumberOfRanksResumes(t *testing.T) {
	t.Parallel()
	for _, method := range dividedMethods {
		monitored := func(_ int, c *rankCall) { c.Monitor = solvers.Monitor{Metric: firstOfX, Every: 2} }
		folder := t.TempDir()
		var outcomes []rankOutcome
		for i, size := range []int{3, 1, 7, 2} {
			outcomes = must(runRanks(t, size, method, func(rank int, c *rankCall) {
				monitored(rank, c)
				c.Checkpoint.Path = filepath.Join(folder, fmt.Sprint(rank, ".npz"))
				c.Callback = func(p solvers.Progress) error {
					if p.Iteration < 3*i {
						t.Errorf("%T: rank %d of %d repeats iteration %d", method, rank, size, p.Iteration)
					}
					if rank == size-1 && p.Iteration == 3*(i+1) && i < 3 {
						c.cancel()
					}
					return nil
				}
			}))
		}
		sameOnAllRanks(t, fmt.Sprintf("%T", method), outcomes, runAlone(t, method, monitored))
		if files := must(os.ReadDir(folder)); len(files) != 1 {
			t.Errorf("the ranks saved %v", files)
		}
	}
}

func TestEveryRankHearsOfACheckpointThatFails(t *testing.T) {
	for _, every := range []time.Duration{time.Nanosecond, time.Hour} {
		folder := t.TempDir()
		for _, o := range must(runRanks(t, 3, solvers.Penalty{}, func(rank int, c *rankCall) {
			if c.Checkpoint = (solvers.Checkpoint{Path: filepath.Join(folder, "run.npz"), Every: every}); rank == 0 {
				c.Callback = afterThird(func() error { return os.RemoveAll(folder) })
			}
		})) {
			if refused(t, o.err, "saving the checkpoint"); o.Status != solvers.Failed {
				t.Errorf("the status is %v", o.Status)
			}
		}
	}
	damaged := filepath.Join(t.TempDir(), "run.npz")
	if err := os.WriteFile(damaged, []byte("text"), 0o666); err != nil {
		t.Fatal(err)
	}
	for _, o := range must(runRanks(t, 2, solvers.Penalty{}, func(_ int, c *rankCall) { c.Checkpoint.Path = damaged })) {
		refused(t, o.err, "cannot read the checkpoint")
	}
}
