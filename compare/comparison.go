package compare

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/csbo/csbo/internal/engine"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/report"
)

// comparison works in three steps that share only jobs and records: load lists
// the missing jobs, perform does any of them, and assemble makes the result.
type comparison struct {
	problem model.Problem
	source  model.Source
	entries []Entry
	options Options
	scores  *scores
	// store is nil without a folder.
	store *store
	// jobs go seed by seed, so that a comparison cut short treats the entries alike.
	jobs []job
}

// job is one entry on one seed.
type job struct {
	// key identifies the run. With a store, it covers all that the run depends on.
	key   string
	entry int
	seed  uint64
	start scored
}

type scored struct {
	x       model.Values
	metrics []report.Metric
}

func newComparison(ctx context.Context, problem model.Problem, source model.Source, entries []Entry, options Options) (*comparison, error) {
	c := &comparison{problem: problem, source: source, entries: entries, options: options}
	var err error
	if c.scores, err = newScores(problem, source, options); err != nil {
		return nil, err
	}
	if options.Folder != "" {
		if c.store, err = openStore(options.Folder); err != nil {
			return nil, err
		}
	}
	starts, err := c.starts(ctx)
	if err != nil {
		return nil, err
	}
	for i, start := range starts {
		for entry := range entries {
			c.jobs = append(c.jobs, job{key: fmt.Sprint(entry, "/", i), entry: entry, seed: options.FirstSeed + uint64(i), start: start})
		}
	}
	if c.store != nil {
		err = c.fingerprintJobs(ctx)
	}
	return c, err
}

// start returns a seed's first x, in the order of the problem's variables.
func (c *comparison) start(seed uint64) (model.Values, error) {
	layout, x, err := engine.InitialX(c.problem, seed)
	if err == nil && c.options.Start != nil {
		if err = layout.Pack(x, c.options.Start); err != nil {
			err = fmt.Errorf("the option Start: %w", err)
		}
	}
	if err != nil {
		return nil, err
	}
	return layout.View(x), nil
}

// starts scores the first x of each seed.
func (c *comparison) starts(ctx context.Context) ([]scored, error) {
	if c.options.Progress != nil {
		c.options.Progress(0, "scoring the starts")
	}
	starts, errs := make([]scored, c.options.Seeds), make([]error, c.options.Seeds)
	c.inParallel(ctx, len(starts), func(i int) {
		s, seed := &starts[i], c.options.FirstSeed+uint64(i)
		if s.x, errs[i] = c.start(seed); errs[i] != nil {
			return
		}
		if s.metrics, errs[i] = c.scores.of(ctx, s.x); errs[i] != nil {
			errs[i] = fmt.Errorf("scoring the start of seed %d: %w", seed, errs[i])
		}
	})
	for _, err := range append([]error{ctx.Err()}, errs...) {
		if err != nil {
			return nil, err
		}
	}
	return starts, nil
}

// load returns the runs that the store has, and the jobs that are left.
func (c *comparison) load() (stored []record, missing []job) {
	seen := map[string]bool{}
	for _, j := range c.jobs {
		if seen[j.key] { // Two entries have the same settings.
			continue
		}
		seen[j.key] = true
		if r, ok := c.store.load(j.key); ok {
			stored = append(stored, r)
		} else {
			missing = append(missing, j)
		}
	}
	return stored, missing
}

// perform does and stores the jobs, and returns the records of those that ended.
func (c *comparison) perform(ctx context.Context, jobs []job) ([]record, error) {
	var (
		mutex   sync.Mutex
		records []record
		unsaved error
	)
	meter := newMeter(c.options.Progress, len(c.jobs), len(jobs))
	c.inParallel(ctx, len(jobs), func(i int) {
		r, ended := c.run(ctx, jobs[i], func(share float64) { meter.update(i, share) })
		if !ended {
			return
		}
		mutex.Lock()
		defer mutex.Unlock()
		records = append(records, r)
		// A failure may pass, as when a disk comes back, so it is tried again next time.
		if r.Status != Failed {
			if err := c.store.save(r); unsaved == nil {
				unsaved = err
			}
		}
		meter.finish(i)
	})
	if len(records) < len(jobs) {
		return records, errors.Join(ctx.Err(), unsaved)
	}
	return records, unsaved
}

// inParallel begins the indices in order, until ctx ends.
func (c *comparison) inParallel(ctx context.Context, count int, do func(i int)) {
	var next atomic.Int64
	var group sync.WaitGroup
	for range min(c.options.Parallel, count) {
		group.Go(func() {
			for i := int(next.Add(1)) - 1; i < count && ctx.Err() == nil; i = int(next.Add(1)) - 1 {
				do(i)
			}
		})
	}
	group.Wait()
}
