package contexts

import (
	"fmt"
	"slices"
	"sort"
	"sync/atomic"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/compiler/kernel"
	"github.com/csbo/csbo/internal/draw"
	"github.com/csbo/csbo/internal/protect"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/solvers/internal/outer"
)

// findListing lists the source's contexts, if it has a list and all of a context's rows can be taken at once.
func (d *Data) findListing() error {
	m := d.sample
	if m.Xi.Size+m.Eta.Size == 0 {
		d.Weights, d.list = []float64{1}, func(*view, int) error { return nil }
		return nil
	}
	finite, ok := d.source.(model.Finite)
	if !ok {
		return nil
	}
	drawer := draw.NewDrawer(d.source, m.Signature, m.Xi.View(m.Xi.New()), nil)
	drawer.Seek(0, draw.ForChecks, 0, 0)
	if err := drawer.DrawContext(); err != nil {
		return err
	}
	var table draw.Listing
	if lister, ok := drawer.Sampler().(draw.Lister); ok {
		table = lister.List(d.source)
	}
	if table.Context == nil {
		return d.listFinite(finite, table.Parts)
	}
	if d.Access == ManySamples && !d.useRows(table.Parts) {
		return nil
	}
	d.ownTable = true
	d.Weights, d.list = table.Weights, func(c *view, id int) error {
		columns, parts := table.Context(id, c.xi)
		copy(c.columns, columns)
		for p, rows := range parts {
			c.rows[p], c.total[p] = rows, len(rows)
		}
		return nil
	}
	return d.measureRows()
}

// listFinite lists a user's own source, and asks it for each context as that is needed.
// If parts is nil, tensors that always have equally many rows count as one part.
func (d *Data) listFinite(source model.Finite, parts []int) error {
	var weights []float64
	if err := protect.Call(func() error { weights = slices.Clone(source.Weights()); return nil }); err != nil {
		return fmt.Errorf("the source failed to give its weights: %w", err)
	}
	if !outer.Positive(floats.Sum(weights)) || slices.Min(weights) < 0 {
		return fmt.Errorf("the source's %d weights must be finite, not negative and not all 0", len(weights))
	}
	c, fields := d.newView(), d.sample.Eta.Fields
	if parts == nil {
		kinds := make([][2]int, len(fields))
		for t := range kinds {
			kinds[t][1] = d.batch(t)
		}
		oneEach := true
		for id := range weights {
			parts = number(kinds)
			if err := d.readFinite(source, c, id, func(t, rows int) { kinds[t], oneEach = [2]int{parts[t], rows}, oneEach && rows == d.batch(t) }); err != nil {
				return err
			}
		}
		if parts = number(kinds); oneEach && d.repeatsItsSample() {
			d.Access = OneSample
		}
	}
	if d.Access == ManySamples && !d.useRows(parts) {
		return nil
	}
	d.Weights, d.list = weights, func(c *view, id int) error {
		return d.readFinite(source, c, id, func(t, rows int) {
			if c.total[d.parts[t]] = rows; d.Access == OneSample {
				c.total[0] = 1
			}
		})
	}
	return d.measureRows()
}

// repeatsItsSample tells a source whose contexts are one sample each from one that draws as many rows as it has.
func (d *Data) repeatsItsSample() bool {
	const draws = 32
	m := d.sample
	eta, first := m.Eta.New(), m.Eta.New()
	drawer := draw.NewDrawer(d.source, m.Signature, m.Xi.View(m.Xi.New()), m.Eta.View(eta))
	drawer.Seek(0, draw.ForChecks, 0, 0)
	same := drawer.Probe() == nil // An error shows again when the source is used.
	copy(first, eta)
	for range draws {
		same = same && drawer.DrawSample() == nil && slices.Equal(eta, first)
	}
	return same
}

// number gives equal kinds equal numbers, from 0 up.
func number(kinds [][2]int) []int {
	var seen [][2]int
	numbers := make([]int, len(kinds))
	for i, kind := range kinds {
		if !slices.Contains(seen, kind) {
			seen = append(seen, kind)
		}
		numbers[i] = slices.Index(seen, kind)
	}
	return numbers
}

// batch is the number of rows that a sample has of tensor t. A scalar is one row.
func (d *Data) batch(t int) int {
	if shape := d.sample.Eta.Shape(t); len(shape) > 0 {
		return shape[0]
	}
	return 1
}

// readFinite checks a context of a user's source, and tells the number of rows of each tensor.
func (d *Data) readFinite(source model.Finite, c *view, id int, count func(t, rows int)) error {
	m := d.sample
	var xi, eta model.Values
	if err := protect.Call(func() (err error) { xi, eta, err = source.Context(id); return err }); err != nil {
		return fmt.Errorf("the source failed: %w", err)
	}
	if err := m.Xi.Check(xi); err != nil {
		return fmt.Errorf("context %d: %w", id, err)
	}
	for i, field := range m.Xi.Fields {
		c.xi[i] = xi.Get(field.Name)
	}
	for t, field := range m.Eta.Fields {
		data, width := eta.Get(field.Name), m.Eta.Shape(t).Size()/d.batch(t)
		if len(data) == 0 || len(data)%width != 0 || kernel.Best().FirstNonFinite(data) >= 0 {
			return fmt.Errorf("eta %q of context %d must be whole rows of %d finite numbers", field.Name, id, width)
		}
		given := eta[slices.IndexFunc(eta, func(t model.Tensor) bool { return t.Name == field.Name })]
		if err := m.Eta.CheckMatrix(t, given); err != nil {
			return fmt.Errorf("context %d: %w", id, err)
		}
		c.columns[t] = data
		count(t, len(data)/width)
	}
	return nil
}

func (d *Data) newView() *view {
	return &view{xi: make([][]float64, len(d.sample.Xi.Fields)), columns: make([][]float64, len(d.sample.Eta.Fields))}
}

func (d *Data) measureRows() error {
	c := d.newView()
	for id := 0; id < len(d.Weights) && d.Access == AllRows; id++ {
		last := c.total
		if err := d.list(c, id); err != nil {
			return err
		}
		d.Longest, d.uneven = max(d.Longest, slices.Max(c.total[:d.partCount])), d.uneven || id > 0 && c.total != last
	}
	return nil
}

// lookUp finds a listed context, of which g is to use at most so many rows of each part, or all for 0.
func (d *Data) lookUp(c *view, id, rows int, halt *atomic.Bool) error {
	const ofF = 4 // times as many, since f is evaluated far less often than g
	c.id = id
	if err := d.list(c, id); err != nil {
		return err
	}
	c.used = c.total
	for p := 0; p < d.partCount && rows > 0; p++ {
		if c.used[p] = min(c.total[p], rows); !d.byG[p] {
			c.used[p] = min(c.total[p], ofF*rows)
		}
	}
	if err := d.condense(c, halt); err != nil {
		return err
	}
	c.shape = d.shapeOf(c)
	return nil
}

// Weighted lists the contexts whose weight is not 0.
func (d *Data) Weighted() (ids []int) {
	for id, weight := range d.Weights {
		if weight > 0 {
			ids = append(ids, id)
		}
	}
	return ids
}

func (d *Data) accumulate() []float64 {
	return floats.CumSum(make([]float64, len(d.Weights)), d.Weights)
}

// pick turns a uniform number into a context, by the weights.
func (d *Data) pick(u float64) int {
	sums := d.cumulative()
	return min(sort.Search(len(sums), func(i int) bool { return sums[i] > u*sums[len(sums)-1] }), len(sums)-1)
}
