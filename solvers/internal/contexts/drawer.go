package contexts

import (
	"github.com/csbo/csbo/internal/draw"
	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/solvers/internal/outer"
)

// drawer makes a context of a source that has no list: its samples become the rows of one part.
type drawer struct {
	*draw.Drawer
	data   *Data
	halt   *outer.Halt
	sample model.Values
}

func newDrawer(d *Data, halt *outer.Halt) *drawer {
	m := d.sample
	sample := m.Eta.View(m.Eta.New())
	return &drawer{draw.NewDrawer(d.source, m.Signature, m.Xi.View(m.Xi.New()), sample), d, halt, sample}
}

// draw fills a context's own memory from the stream's present place. probe also looks for elements that the source never sets.
func (d *drawer) draw(c *view, index, samples int, probe bool) (err error) {
	if d.data.Access == OneSample {
		samples = 1
	}
	if probe {
		err = d.Probe()
	} else if err = d.DrawContext(); err == nil {
		err = d.DrawSample()
	}
	for i := range c.columns {
		c.columns[i] = c.columns[i][:0]
	}
	for j := 1; err == nil; j++ {
		for i, t := range d.sample {
			c.columns[i] = append(c.columns[i], t.Data...)
		}
		if j == samples {
			break
		}
		if d.halt.Flag.Load() {
			return program.ErrHalted
		}
		err = d.DrawSample()
	}
	for i, t := range d.Xi() {
		c.xi[i] = append(c.xi[i][:0], t.Data...)
	}
	c.id, c.first, c.total[0], c.used[0] = index, 0, samples, samples
	c.shape = d.data.shapeOf(c)
	if lister, ok := d.Sampler().(draw.Lister); ok && probe {
		if table := lister.List(d.data.source); table.Context != nil {
			c.id = table.Own
		}
	}
	return err
}
