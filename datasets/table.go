package datasets

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sort"

	"github.com/csbo/csbo/internal/compiler/kernel"
	"github.com/csbo/csbo/internal/draw"
	"github.com/csbo/csbo/model"
)

// Table is a source over rows in memory, grouped by context. It implements
// [model.Finite] and is safe for concurrent use. Make one with [NewTable].
type Table struct {
	schema  model.Schema
	groups  []*group
	weights []float64
	// cumulative is nil where the contexts are equally likely.
	cumulative []float64
}

var _ model.Finite = (*Table)(nil)

// Schema gives the names and shapes of ξ and η. ξ holds the tensors of
// [TableSpec.Xi] and then the context id. η holds, for each part in turn, its
// columns and then its row ids.
func (t *Table) Schema() model.Schema {
	return cloneSchema(t.schema)
}

// Len returns the number of contexts.
func (t *Table) Len() int { return len(t.groups) }

// Weights gives the relative probability of each context.
func (t *Table) Weights() []float64 { return slices.Clone(t.weights) }

// DrawContext draws a context by its weight and sets xi. Neither it nor the
// sampler that it returns allocates.
func (t *Table) DrawContext(rng *rand.Rand, xi model.Values) (model.Sampler, error) {
	if len(t.groups) == 0 {
		return nil, errors.New("datasets: the table is empty: make it with NewTable")
	}
	g := t.groups[t.drawIndex(rng)]
	if !fits(xi, g.xiSizes) {
		return nil, errBuffers("ξ", "Xi")
	}
	for i := range g.xi {
		copy(xi[i].Data, g.xi[i].Row(g.id))
	}
	return g, nil
}

func (t *Table) drawIndex(rng *rand.Rand) int {
	if t.cumulative == nil {
		return rng.IntN(len(t.groups))
	}
	// The strict comparison never picks a context of weight zero.
	u := rng.Float64()
	return sort.Search(len(t.cumulative), func(i int) bool { return t.cumulative[i] > u })
}

// Context returns ξ and all the rows of η for context i, in the order of the
// columns. They may share memory with the table, and must not be modified.
func (t *Table) Context(i int) (xi, eta model.Values, err error) {
	if err := t.checkIndex(i); err != nil {
		return nil, nil, err
	}
	g := t.groups[i]
	for k, field := range t.schema.Xi {
		xi = append(xi, model.Tensor{Name: field.Name, Shape: slices.Clone(field.Shape), Data: g.xi[k].Row(g.id), Sparse: field.Sparse})
	}
	for p, part := range g.parts {
		for _, c := range part.Columns {
			field := t.schema.Eta[len(eta)]
			shape := slices.Clone(field.Shape)
			shape[0] = len(g.rows[p])
			eta = append(eta, model.Tensor{Name: field.Name, Shape: shape, Data: gather(c, g.rows[p]), Sparse: field.Sparse})
		}
	}
	return xi, eta, nil
}

// Only returns the table whose one context is context i of t, as for adapting
// to one task. It copies no rows, and the ids in ξ and η stay those of t.
func (t *Table) Only(i int) (*Table, error) {
	if err := t.checkIndex(i); err != nil {
		return nil, err
	}
	return &Table{schema: t.schema, groups: t.groups[i : i+1], weights: []float64{1}}, nil
}

func (t *Table) checkIndex(i int) error {
	if i < 0 || i >= len(t.groups) {
		return fmt.Errorf("datasets: there is no context %d: the table has %d, numbered from 0", i, len(t.groups))
	}
	return nil
}

// storage is what all the contexts of a table share.
type storage struct {
	xi                []column
	parts             []draw.Part
	xiSizes, etaSizes []int
}

type column = draw.Column

// gather returns the given rows, which ascend. Adjacent rows are not copied.
func gather(c column, rows []int) []float64 {
	if first, end := rows[0], rows[len(rows)-1]+1; end-first == len(rows) {
		return slices.Clip(c.Data[first*c.Width : end*c.Width])
	}
	data := make([]float64, 0, len(rows)*c.Width)
	for _, row := range rows {
		data = append(data, c.Row(row)...)
	}
	return data
}

// group is one context, and its sampler.
type group struct {
	*storage
	id int
	// rows lists the context's rows in each part.
	rows [][]int
}

// AlwaysFinite spares the solver its check of every sample: NewTable made it once.
func (*group) AlwaysFinite() {}

// Rows lets the solver draw many samples at once, just as DrawSample would.
func (g *group) Rows() ([]draw.Part, [][]int) { return g.parts, g.rows }

// DrawSample draws each part's batch uniformly, with replacement.
func (g *group) DrawSample(rng *rand.Rand, eta model.Values) error {
	if !fits(eta, g.etaSizes) {
		return errBuffers("η", "Eta")
	}
	for p, rows := range g.rows {
		part := &g.parts[p]
		// Each row is drawn one early, so that fetching it overlaps copying the last.
		next := rows[rng.IntN(len(rows))]
		for b := range part.Batch {
			row := next
			if b+1 < part.Batch {
				next = rows[rng.IntN(len(rows))]
			}
			for i, c := range part.Columns {
				if c.Width == 1 { // A call to copy would cost more than the number.
					eta[i].Data[b] = c.Data[row]
				} else {
					kernel.Best().Copy(eta[i].Data[b*c.Width:], c.Row(row), c.Row(next))
				}
			}
		}
		eta = eta[len(part.Columns):]
	}
	return nil
}

func fits(values model.Values, sizes []int) bool {
	if len(values) != len(sizes) {
		return false
	}
	for i, size := range sizes {
		if len(values[i].Data) != size {
			return false
		}
	}
	return true
}

func errBuffers(role, field string) error {
	return fmt.Errorf("datasets: the tensors given for %s do not match the table: make them with model.NewValues(table.Schema().%s...)", role, field)
}
