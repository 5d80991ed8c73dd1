package compare

import (
	"cmp"
	"fmt"

	"github.com/csbo/csbo/internal/draw"
	"github.com/csbo/csbo/internal/fingerprint"
	"github.com/csbo/csbo/internal/program"
)

// identity holds digests of the data, of f and g, and of each entry's settings.
type identity struct {
	data, formulas string
	settings       []string
}

func (c *comparison) identify() (id identity, err error) {
	source, schema, err := draw.Open(c.source)
	if err != nil {
		return id, err
	}
	m, err := program.NewModel(c.problem, schema, program.Options{})
	if err != nil {
		return id, err
	}
	data, errData := fingerprint.Data(m, source)
	formulas, errModel := fingerprint.Model(m, source)
	if err := cmp.Or(errData, errModel); err != nil {
		return id, err
	}

	id = identity{data, formulas, make([]string, len(c.entries))}
	for i, e := range c.entries {
		if id.settings[i], err = fingerprint.Setting(m, "Settings", c.options.settings(e)); err != nil {
			return id, fmt.Errorf("the runs of %q cannot be told from others: %w", e.Name, err)
		}
	}
	return id, nil
}

// key is made of all that a job's run depends on. Any change to what goes into
// it makes users' stored runs go unused.
func (id identity) key(j job, options Options) string {
	d := fingerprint.New()
	if d.Add(options.Points, id.data, id.formulas, id.settings[j.entry], j.seed); options.EqualSpacing {
		d.Add("equal spacing")
	}
	d.Values(j.start.x)
	for _, m := range j.start.metrics {
		d.Add(m.Name)
		d.Rounded(m.Value)
	}
	return d.Sum()
}
