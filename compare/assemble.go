package compare

import (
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
	note := func(metrics []report.Metric) {
		for _, m := range metrics {
			if !slices.Contains(result.Metrics, m.Name) {
				result.Metrics = append(result.Metrics, m.Name)
			}
		}
	}
	for _, j := range c.jobs {
		note(j.start.metrics)
		if r, ok := byKey[j.key]; ok {
			trial := r.trial()
			result.Outcomes[j.entry].Trials = append(result.Outcomes[j.entry].Trials, trial)
			for _, p := range trial.History {
				note(p.Metrics)
			}
		}
	}
	return result
}
