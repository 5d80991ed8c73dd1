package datasets

import (
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gorgonia.org/tensor"

	"github.com/csbo/csbo/internal/draw"
	"github.com/csbo/csbo/model"
)

// TableSpec describes a [Table]. Contexts are numbered from 0.
type TableSpec struct {
	// Parts hold the rows of η: say, the training rows that g reads and the
	// validation rows that f reads. They are drawn independently.
	Parts []Part
	// Xi holds the tensors of ξ, if any. Axis 0 counts contexts, so a tensor of
	// shape (M, d) gives a ξ of shape (d).
	Xi model.Values
	// Weights gives the relative probability of each context. Nil means equal.
	Weights []float64
	// ContextID, if set, is the name of a scalar in ξ that holds the number of
	// the context.
	ContextID string
	// MaxSampleBytes limits one sample of all the parts, at 8 bytes a number.
	// Zero means 1 GiB.
	MaxSampleBytes int64
}

// Part is a set of rows that are drawn uniformly, with replacement, inside a
// context.
type Part struct {
	// Columns are the tensors that each row has. Axis 0 counts rows, so a column
	// of shape (n) gives an η of shape (Batch), and (n, d) gives (Batch, d).
	Columns model.Values
	// Contexts gives the context of each row. Every context needs at least one
	// row. Nil puts all the rows in context 0.
	Contexts []int
	// Groups, in place of Contexts, gives the rows of each context. Contexts may
	// then share rows, and need not use them all.
	Groups Groups
	// Prefix, such as "val_", goes before the names of Columns in η, so that two
	// parts can draw different rows of the same columns.
	Prefix string
	// Batch is the number of rows in one sample. Zero means 1.
	Batch int
	// RowID, if set, is the name of a tensor in η, of shape (Batch), that holds
	// the index in Columns of each row drawn.
	RowID string
}

// NewTable checks spec and returns its table. The numbers of the columns and of
// Xi are not copied, and must not change while the table is in use.
func NewTable(spec TableSpec) (*Table, error) {
	table, err := newTable(spec)
	if err != nil {
		return nil, fmt.Errorf("datasets: %w", err)
	}
	return table, nil
}

func newTable(spec TableSpec) (*Table, error) {
	contexts, err := spec.check()
	if err != nil {
		return nil, err
	}
	t, store := &Table{}, &storage{}
	for id := range contexts {
		t.groups = append(t.groups, &group{storage: store, id: id, rows: make([][]int, len(spec.Parts))})
	}
	for _, xi := range withIDs(spec.Xi, spec.ContextID, contexts) {
		c := columnOf(xi)
		store.xi, store.xiSizes = append(store.xi, c), append(store.xiSizes, c.Width)
		t.schema.Xi = append(t.schema.Xi, fieldOf(xi, slices.Clone(xi.Shape[1:])))
	}
	largest := 0
	for p, given := range spec.Parts {
		stored := draw.Part{Batch: max(given.Batch, 1)}
		largest = max(largest, stored.Batch)
		for _, eta := range withIDs(given.prefixed(), given.RowID, given.rows()) {
			c := columnOf(eta)
			stored.Columns, store.etaSizes = append(stored.Columns, c), append(store.etaSizes, stored.Batch*c.Width)
			shape := append(tensor.Shape{stored.Batch}, eta.Shape[1:]...)
			t.schema.Eta = append(t.schema.Eta, fieldOf(eta, shape))
		}
		store.parts = append(store.parts, stored)
		members, err := given.members(contexts)
		if err != nil {
			return nil, fmt.Errorf("part %d: %w", p, err)
		}
		for id, rows := range members {
			t.groups[id].rows[p] = rows
		}
	}
	if err := checkSample(store.etaSizes, spec.MaxSampleBytes, fmt.Sprintf("a Batch of %d", largest)); err != nil {
		return nil, err
	}
	if err := errors.Join(checkNames("ξ", t.schema.Xi), checkNames("η", t.schema.Eta)); err != nil {
		return nil, err
	}
	return t, t.setWeights(spec.Weights)
}

func columnOf(t model.Tensor) column {
	return column{Data: t.Data, Width: len(t.Data) / t.Shape[0]}
}

// withIDs adds a column of 0…n-1 to values if it has a name.
func withIDs(values model.Values, name string, n int) model.Values {
	if name == "" {
		return values
	}
	ids := make([]float64, n)
	for i := range ids {
		ids[i] = float64(i)
	}
	return append(slices.Clip(values), model.Tensor{Name: name, Shape: tensor.Shape{n}, Data: ids})
}

func (p Part) rows() int { return p.Columns[0].Shape[0] }

func (p Part) prefixed() model.Values {
	columns := slices.Clone(p.Columns)
	for i := range columns {
		columns[i].Name = p.Prefix + columns[i].Name
	}
	return columns
}

// members returns the rows of each context, in ascending order.
func (p Part) members(contexts int) ([][]int, error) {
	if p.Groups != nil {
		return p.Groups.sorted(p.rows())
	}
	members := make([][]int, contexts)
	for row := range p.rows() {
		members[p.contextOf(row)] = append(members[p.contextOf(row)], row)
	}
	return members, nil
}

func (p Part) contextOf(row int) int {
	if p.Contexts == nil {
		return 0
	}
	return p.Contexts[row]
}

func (t *Table) setWeights(weights []float64) error {
	if weights == nil {
		t.weights = slices.Repeat([]float64{1}, len(t.groups))
		return nil
	}
	if len(weights) != len(t.groups) {
		return fmt.Errorf("there are %d Weights for %d contexts: give one for each, or none", len(weights), len(t.groups))
	}
	for i, w := range weights {
		if w < 0 || notFinite(w) {
			return fmt.Errorf("the weight of context %d is %v: it must be finite and not negative", i, w)
		}
	}
	t.weights = slices.Clone(weights)
	t.cumulative = floats.CumSum(make([]float64, len(weights)), weights)
	total := t.cumulative[len(weights)-1]
	if total == 0 || notFinite(total) {
		return fmt.Errorf("the Weights sum to %v: the sum must be positive and finite", total)
	}
	// Dividing makes the last entry exactly 1, above every draw.
	for i := range t.cumulative {
		t.cumulative[i] /= total
	}
	return nil
}

// OneRowContexts counts the contexts that have a single row in some part. Where
// the lower problem must estimate a mean inside each context, as in
// instrumental-variable regression, such a context gives the row itself, and the
// fit silently becomes least squares: warn, and group rows with [Neighbours].
func (t *Table) OneRowContexts() int {
	n := 0
	for _, g := range t.groups {
		if slices.ContainsFunc(g.rows, func(rows []int) bool { return len(rows) == 1 }) {
			n++
		}
	}
	return n
}
