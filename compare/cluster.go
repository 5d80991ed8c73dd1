package compare

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/csbo/csbo/internal/fingerprint"
	"github.com/csbo/csbo/internal/ranks"
)

// agree refuses ranks that hold different comparisons.
func (c *comparison) agree(id identity, err error) error {
	o := c.options
	var names []string
	for _, e := range c.entries {
		names = append(names, e.Name)
	}
	var traits []ranks.Trait
	if err == nil && c.transport != nil {
		id.problem.Digests(func(words, digest string) { traits = append(traits, ranks.Trait{Words: words, Digest: digest}) })
	}
	return ranks.Agree(c.transport, "the start of a comparison", append(traits, []ranks.Trait{
		{Words: "other Seeds or another FirstSeed", Digest: fmt.Sprint(o.Seeds, o.FirstSeed)},
		{Words: "another budget, Points or Folder", Digest: fmt.Sprint(o.Iterations, o.Time, o.Points, o.EqualSpacing, o.Folder != "")},
		{Words: "other entries", Digest: fmt.Sprintf("%q %q", names, id.settings)},
	}...), err)
}

// scoresStart deals out the seeds' starts. All score the first, to show that they score alike.
func (c *comparison) scoresStart(i int) bool {
	return c.transport == nil || i == 0 || i%c.transport.Size() == c.transport.Rank()
}

// shareStarts fills in the scores that the other ranks made.
func (c *comparison) shareStarts(starts []scored, err error) error {
	if c.transport == nil {
		return err
	}
	x, score, own := fingerprint.New(), fingerprint.New(), make([][]metric, len(starts))
	for i, start := range starts {
		x.Values(start.x)
		own[i] = storedMetrics(start.metrics)
	}
	for i := 0; err == nil && i < len(own[0]); i++ {
		score.Add(own[0][i].Name)
		score.Rounded(float64(own[0][i].Value))
	}
	traits := []ranks.Trait{{Words: "another start of x", Digest: x.Sum()}, {Words: "another Score", Digest: score.Sum()}}
	if err := ranks.Agree(c.transport, "the starts of a comparison", traits, err); err != nil {
		return err
	}
	all, err := meet(c.transport, "the scores of the starts", own, nil)
	if err != nil {
		return err
	}
	for i := range starts {
		starts[i].metrics = reportedMetrics(all[i%len(all)][i])
	}
	return nil
}

// meet passes values as JSON, as they are stored, which keeps every bit of a record.
func meet[T any](t ranks.Transport, place string, value T, err error) ([]T, error) {
	message, unsent := json.Marshal(value)
	messages, err := ranks.Meet(t, place, message, errors.Join(err, unsent))
	values := make([]T, t.Size())
	for rank, message := range messages {
		err = errors.Join(err, json.Unmarshal(message, &values[rank]))
	}
	return values, err
}

// divide is perform on a cluster. Rank 0 keeps the ledger, and the others report to it.
func (c *comparison) divide(ctx context.Context) ([]record, error) {
	l, missing := c.newLedger()
	lists, err := ranks.Meet(c.transport, "the list of runs", missing, nil)
	if err != nil {
		return l.records, err
	}

	work, stop := context.WithCancel(ctx)
	defer stop()
	watch := ranks.NewWatch(c.transport)
	watch.Start(ctx, ranks.Handlers{Alarm: func(int) { stop() }, Report: l.take})
	var o observer = reporter{watch}
	if ranks.Leads(c.transport) {
		o = l
	}
	done, err := ranks.Meet(c.transport, "the end of the runs", c.do(work, c.deal(lists[0]), o), nil)
	err = errors.Join(err, watch.Close())
	if slices.Contains(done, false) {
		err = errors.Join(ctx.Err(), err)
	}

	type outcome struct {
		Records, Earlier []record
		Warnings         []string
	}
	outcomes, err := meet(c.transport, "the result of a comparison", outcome{l.records, c.earlier, c.warnings}, errors.Join(err, l.unsaved))
	if !ranks.Leads(c.transport) {
		l.records, c.earlier, c.warnings = outcomes[0].Records, outcomes[0].Earlier, outcomes[0].Warnings
	}
	return l.records, err
}

// deal returns this rank's jobs. Entries may differ in cost, so it deals entry by entry.
func (c *comparison) deal(jobs []int) (own []int) {
	slices.SortStableFunc(jobs, func(a, b int) int { return c.jobs[a].entry - c.jobs[b].entry })
	for i := c.transport.Rank(); i < len(jobs); i += c.transport.Size() {
		own = append(own, jobs[i])
	}
	slices.Sort(own)
	return own
}

// news is how far a job has come, or its record.
type news struct {
	Job    int
	Share  number
	Record *record
}

// reporter passes what it observes on to rank 0.
type reporter struct{ watch *ranks.Watch }

func (r reporter) update(job int, share float64) { r.send(news{Job: job, Share: number(share)}) }
func (r reporter) end(job int, ended record)     { r.send(news{Job: job, Record: &ended}) }

func (r reporter) send(n news) {
	message, _ := json.Marshal(n) // A failure shows as one to read it.
	r.watch.Report(message)
}

func (l *ledger) take(message []byte) error {
	var n news
	switch err := json.Unmarshal(message, &n); {
	case err != nil:
		return fmt.Errorf("another rank's run cannot be read: %w", err)
	case n.Record != nil:
		l.end(n.Job, *n.Record)
	default:
		l.update(n.Job, float64(n.Share))
	}
	return nil
}
