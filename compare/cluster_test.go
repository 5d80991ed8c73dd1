package compare_test

import (
	"context"
	"errors"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/csbo/csbo/compare"
	"github.com/csbo/csbo/internal/ranks/rankstest"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/report"
	"github.com/csbo/csbo/solvers"
)

// rankCall is one rank's arguments.
type rankCall struct {
	ctx     context.Context
	problem model.Problem
	entries []compare.Entry
	compare.Options
}

func newRankCall(t *testing.T) rankCall {
	entries := []compare.Entry{
		{Name: "auto"}, {Name: "clipped", Settings: solvers.Settings{Clip: 0.1}},
		{Name: "diverges", Settings: solvers.Settings{Method: solvers.Hessian{HessianStep: 1e9}}},
	}
	return rankCall{t.Context(), leader, entries, compare.Options{Iterations: 20, Seeds: 4, Points: 4, Score: scoreWith(identity)}}
}

func (c rankCall) run() (*compare.Result, error) {
	return compare.Run(c.ctx, c.problem, nil, c.entries, c.Options)
}

func onRanks(t *testing.T, size int, edit func(rank int, c *rankCall)) ([]*compare.Result, []error) {
	t.Helper()
	results, errs := make([]*compare.Result, size), make([]error, size)
	aborted := rankstest.Run(t, size, func(r *rankstest.Rank) {
		c := newRankCall(t)
		c.Cluster = r
		edit(r.Rank(), &c)
		results[r.Rank()], errs[r.Rank()] = c.run()
	})
	if aborted != nil {
		t.Fatal(aborted)
	}
	return results, errs
}

// untimed lists the trials of each entry, without their seconds.
func untimed(r *compare.Result) (trials [][]compare.Trial) {
	for _, o := range r.Outcomes {
		for _, trial := range o.Trials {
			for i := range trial.History {
				trial.History[i].Seconds = 0
			}
		}
		trials = append(trials, o.Trials)
	}
	return trials
}

func TestRanksDivideTheRunsAndAllGetTheResult(t *testing.T) {
	want := untimed(must(newRankCall(t).run()))
	for _, size := range []int{1, 2, 3, 13} {
		scored, shown := make([]atomic.Int64, size), make([][]float64, size)
		results, errs := onRanks(t, size, func(rank int, c *rankCall) {
			c.Progress = func(fraction float64, _ string) { shown[rank] = append(shown[rank], fraction) }
			c.Score = scoreWith(func(x float64) float64 {
				scored[rank].Add(1)
				return x
			})
		})
		for rank, r := range results {
			if errs[rank] != nil || !reflect.DeepEqual(untimed(r), want) {
				t.Errorf("rank %d of %d has %v and\n%v", rank, size, errs[rank], r)
			}
			// Of 12 runs with 4 points each, and 4 starts.
			if most := int64(4*((12+size-1)/size) + 4); scored[rank].Load() > most || rank > 0 && shown[rank] != nil {
				t.Errorf("rank %d of %d made %d scores, and showed %v", rank, size, scored[rank].Load(), shown[rank])
			}
		}
		if last := shown[0][len(shown[0])-1]; last != 1 {
			t.Errorf("with %d ranks, the progress ended at %v", size, last)
		}
	}
}

func TestRanksWithDifferentComparisonsAreRefused(t *testing.T) {
	for words, edit := range map[string]func(*rankCall){
		"another model":      func(c *rankCall) { c.problem.F = c.problem.G },
		"other Seeds":        func(c *rankCall) { c.Seeds++ },
		"another FirstSeed":  func(c *rankCall) { c.FirstSeed = 9 },
		"another budget":     func(c *rankCall) { c.Iterations++ },
		"other entries":      func(c *rankCall) { c.entries[1].Settings.Clip = 0.2 },
		"another Score":      func(c *rankCall) { c.Score = scoreWith(math.Exp) },
		"another start of x": func(c *rankCall) { c.Start = model.Values{{Name: "x", Data: []float64{1}}} },
		"no entries":         func(c *rankCall) { c.entries = nil },
		"gave no metrics": func(c *rankCall) {
			c.Score = func(context.Context, model.Values) ([]report.Metric, error) { return nil, nil }
		},
	} {
		results, errs := onRanks(t, 3, func(rank int, c *rankCall) {
			if rank == 1 {
				edit(c)
			}
		})
		for rank, err := range errs {
			if results[rank] != nil || err == nil || !strings.Contains(err.Error(), words) || rank != 1 && !strings.Contains(err.Error(), "rank 1") {
				t.Errorf("rank %d got %v, want %q", rank, err, words)
			}
		}
	}
}

func TestRankZeroStoresRunsAsTheyEndAndAnyRankCanInterrupt(t *testing.T) {
	folder, unused := t.TempDir(), filepath.Join(t.TempDir(), "unused")
	files := func() int { return len(must(os.ReadDir(folder))) }
	results, errs := onRanks(t, 3, func(rank int, c *rankCall) {
		c.Folder, c.Parallel = []string{folder, unused, unused}[rank], 1
		ctx, cancel := context.WithCancel(c.ctx)
		t.Cleanup(cancel)
		calls := 0
		// Ranks 0 and 1 stay in their first runs, so only rank 2 has any to store.
		c.ctx, c.Score = ctx, func(ctx context.Context, x model.Values) ([]report.Metric, error) {
			if calls++; rank < 2 && calls > 2 {
				for rank == 1 && files() < 4 {
					time.Sleep(time.Millisecond)
				}
				if rank == 1 {
					cancel()
				}
				<-ctx.Done()
				return nil, ctx.Err()
			}
			return scoreWith(identity)(ctx, x)
		}
	})
	for rank, err := range errs {
		if !errors.Is(err, context.Canceled) || len(slices.Concat(untimed(results[rank])...)) != 4 {
			t.Errorf("rank %d has %v and\n%v", rank, err, results[rank])
		}
	}
	if _, err := os.Stat(unused); err == nil || files() != 4 {
		t.Errorf("rank 0 has %d files, and the others' folder gives %v", files(), err)
	}

	want := untimed(must(newRankCall(t).run()))
	results, errs = onRanks(t, 2, func(_ int, c *rankCall) { c.Folder = folder })
	if err := errors.Join(errs...); err != nil || files() != 12 || !reflect.DeepEqual(untimed(results[1]), want) {
		t.Errorf("going on gave %v, %d files and\n%v", err, files(), results[1])
	}
	alone := newRankCall(t)
	alone.Folder = folder
	if got := untimed(must(alone.run())); files() != 12 || !reflect.DeepEqual(got, want) {
		t.Errorf("a lone process did not use the folder: it now has %d files", files())
	}
}

func TestEveryRankHearsOfAFolderThatFails(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "runs")
	results, errs := onRanks(t, 2, func(_ int, c *rankCall) {
		c.Folder, c.Progress = folder, func(float64, string) { _ = os.RemoveAll(folder) }
	})
	for rank, err := range errs {
		if err == nil || !strings.Contains(err.Error(), "could not be stored") || len(slices.Concat(untimed(results[rank])...)) != 12 {
			t.Errorf("rank %d has %v and\n%v", rank, err, results[rank])
		}
	}
}
