package compare

import (
	"cmp"
	"context"
	"fmt"

	"github.com/csbo/csbo/internal/engine"
	"github.com/csbo/csbo/internal/fingerprint"
)

// fingerprintJobs gives each job a key made of all that its run depends on. Any
// change to what goes into a key makes users' stored runs go unused.
func (c *comparison) fingerprintJobs(ctx context.Context) error {
	source, schema, err := engine.Open(c.source)
	if err != nil {
		return err
	}
	m, err := engine.NewModel(c.problem, schema, engine.Options{})
	if err != nil {
		return err
	}
	data, errData := fingerprint.Data(m, source)
	formulas, errModel := fingerprint.Model(m, source)
	if err := cmp.Or(errData, errModel); err != nil {
		return err
	}

	settings := make([]string, len(c.entries))
	for i, e := range c.entries {
		if settings[i], err = fingerprint.Setting(m, "Settings", c.options.settings(e)); err != nil {
			return fmt.Errorf("the runs of %q cannot be told from others: %w", e.Name, err)
		}
	}
	for i, j := range c.jobs {
		d := fingerprint.New()
		d.Add(c.options.Points, data, formulas, settings[j.entry], j.seed)
		d.Values(j.start.x)
		for _, m := range j.start.metrics {
			d.Add(m.Name)
			d.Rounded(m.Value)
		}
		c.jobs[i].key = d.Sum()
	}
	return ctx.Err()
}
