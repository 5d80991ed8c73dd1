package compare

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/csbo/csbo/report"
)

// assemble takes records in any order, and does without those that are missing.
func (c *comparison) assemble(records []record) *Result {
	result := &Result{seeds: c.options.Seeds, grid: c.options.grid(), Warnings: c.warnings}
	for _, e := range c.entries {
		result.Outcomes = append(result.Outcomes, Outcome{Entry: e})
	}
	byKey := map[string]record{}
	for _, r := range records {
		byKey[r.Key] = r
	}
	for _, j := range c.jobs {
		result.noteMetrics(j.start.metrics)
		if r, ok := byKey[j.key]; ok {
			result.addTrial(j.entry, r)
		}
	}
	if len(c.earlier) > 0 {
		result.Earlier = c.assembleEarlier()
		result.Warnings = append(result.Warnings, fmt.Sprintf("%d runs in %s have these names and seeds, but another release, other settings "+
			"or another model made them: they are kept, and not shown here", len(c.earlier), c.options.Folder))
	}
	return result
}

// assembleEarlier gives a name as many outcomes as it has runs of one seed.
func (c *comparison) assembleEarlier() *Result {
	result, count := &Result{seeds: c.options.Seeds, grid: c.options.grid()}, map[string]int{}
	slices.SortStableFunc(c.earlier, func(a, b record) int { return cmp.Or(cmp.Compare(a.Entry, b.Entry), cmp.Compare(a.Seed, b.Seed)) })
	for _, r := range c.earlier {
		run := fmt.Sprint(r.Seed, "/", r.Entry)
		count[run]++
		name := fmt.Sprintf("%s (earlier %d)", r.Entry, count[run])
		i := slices.IndexFunc(result.Outcomes, func(o Outcome) bool { return o.Name == name })
		if i < 0 {
			i, result.Outcomes = len(result.Outcomes), append(result.Outcomes, Outcome{Entry: Entry{Name: name}})
		}
		result.addTrial(i, r)
	}
	return result
}

func (r *Result) addTrial(outcome int, run record) {
	trial := run.trial()
	r.Outcomes[outcome].Trials = append(r.Outcomes[outcome].Trials, trial)
	for _, p := range trial.History {
		r.noteMetrics(p.Metrics)
	}
}

func (r *Result) noteMetrics(metrics []report.Metric) {
	for _, m := range metrics {
		if !slices.Contains(r.Metrics, m.Name) {
			r.Metrics = append(r.Metrics, m.Name)
		}
	}
}
