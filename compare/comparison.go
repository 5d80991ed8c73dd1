package compare

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/internal/ranks"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/report"
)

// comparison works in three steps that share only jobs and records: prepare lists
// the jobs, perform or divide does those that are missing, and assemble makes the result.
type comparison struct {
	problem model.Problem
	source  model.Source
	entries []Entry
	options Options
	scores  *scores
	// transport is nil for a lone process, and store without a folder or on a rank other than 0.
	transport ranks.Transport
	store     *store
	identity  identity
	warnings  []string
	// earlier are the stored runs that have the name and seed of a job, but are not its run.
	earlier []record
	// jobs go seed by seed, so that a comparison cut short treats the entries alike.
	jobs []job
}

// job is one entry on one seed.
type job struct {
	// key identifies the run. With a store, it covers all that the run depends on but the fingerprint.
	key   string
	entry int
	seed  uint64
	start scored
}

type scored struct {
	x       model.Values
	metrics []report.Metric
}

// prepare takes any error in the options, of which the other ranks must hear.
func (c *comparison) prepare(ctx context.Context, err error) error {
	if !ranks.Leads(c.transport) {
		c.options.Progress = nil
	}
	if err == nil {
		c.scores, err = newScores(c.problem, c.source, c.options)
	}
	if err == nil && (c.options.Folder != "" || c.transport != nil) {
		c.identity, err = c.identify(ctx)
	}
	if err == nil && c.options.Folder != "" && ranks.Leads(c.transport) {
		c.store, err = openStore(c.options.Folder, c.identity.fingerprint)
	}
	if err = c.agree(c.identity, err); err != nil {
		return err
	}
	starts, err := c.starts(ctx)
	if err = c.shareStarts(starts, err); err != nil {
		return err
	}
	for i, start := range starts {
		for entry := range c.entries {
			j := job{key: fmt.Sprint(entry, "/", i), entry: entry, seed: c.options.FirstSeed + uint64(i), start: start}
			if c.options.Folder != "" {
				j.key = j.keyWith(c.options, c.identity.settings[entry])
			}
			c.jobs = append(c.jobs, j)
		}
	}
	return nil
}

// start returns a seed's first x, in the order of the problem's variables.
func (c *comparison) start(seed uint64) (model.Values, error) {
	layout, x, err := program.InitialX(c.problem, seed)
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

// starts scores the first x of each seed, unless that falls to another rank.
func (c *comparison) starts(ctx context.Context) ([]scored, error) {
	if c.options.Progress != nil {
		c.options.Progress(0, "scoring the starts")
	}
	starts, errs := make([]scored, c.options.Seeds), make([]error, c.options.Seeds)
	c.inParallel(ctx, len(starts), func(i int) {
		s, seed := &starts[i], c.options.FirstSeed+uint64(i)
		if s.x, errs[i] = c.start(seed); errs[i] != nil || !c.scoresStart(i) {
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

// load returns the runs that the store has, and the numbers of the jobs that are left.
func (c *comparison) load() (stored []record, missing []int) {
	seen, migrated := map[string]bool{}, c.migration()
	for i, j := range c.jobs {
		if seen[j.key] { // Two entries have the same settings.
			continue
		}
		seen[j.key] = true
		r, ok := c.store.load(j.key)
		if !ok && c.store != nil {
			r, ok = migrated(j)
		}
		if ok {
			stored = append(stored, r)
		} else {
			missing = append(missing, i)
		}
	}
	if c.store != nil {
		c.warnings, c.earlier = c.store.warnings, c.unused(stored)
	}
	return stored, missing
}

// unused returns the stored runs that have a job's name and seed, and are neither in use nor migrated.
func (c *comparison) unused(used []record) []record {
	return slices.DeleteFunc(slices.Clone(c.store.runs), func(r record) bool {
		return slices.ContainsFunc(used, func(u record) bool { return u.file == r.file || u.MigratedFrom == r.Key }) ||
			!slices.ContainsFunc(c.jobs, func(j job) bool { return j.seed == r.Seed && c.entries[j.entry].Name == r.Entry })
	})
}

// perform does the missing jobs in this process, and returns all the runs that have ended.
func (c *comparison) perform(ctx context.Context) ([]record, error) {
	l, missing := c.newLedger()
	if c.do(ctx, missing, l) {
		return l.records, l.unsaved
	}
	return l.records, errors.Join(ctx.Err(), l.unsaved)
}

// do runs the numbered jobs, and reports false if ctx cut any short.
func (c *comparison) do(ctx context.Context, jobs []int, o observer) bool {
	var count atomic.Int64
	c.inParallel(ctx, len(jobs), func(i int) {
		if r, ended := c.run(ctx, c.jobs[jobs[i]], func(share float64) { o.update(jobs[i], share) }); ended {
			o.end(jobs[i], r)
			count.Add(1)
		}
	})
	return int(count.Load()) == len(jobs)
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
