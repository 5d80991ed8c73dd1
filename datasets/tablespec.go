package datasets

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gorgonia.org/tensor"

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
		store.xi, store.xiSizes = append(store.xi, c), append(store.xiSizes, c.width)
		t.schema.Xi = append(t.schema.Xi, model.Field{Name: xi.Name, Shape: slices.Clone(xi.Shape[1:])})
	}
	for p, given := range spec.Parts {
		stored := part{batch: max(given.Batch, 1)}
		for _, eta := range withIDs(given.Columns, given.RowID, given.rows()) {
			c := columnOf(eta)
			stored.columns, store.etaSizes = append(stored.columns, c), append(store.etaSizes, stored.batch*c.width)
			shape := append(tensor.Shape{stored.batch}, eta.Shape[1:]...)
			t.schema.Eta = append(t.schema.Eta, model.Field{Name: eta.Name, Shape: shape})
		}
		store.parts = append(store.parts, stored)
		for row := range given.rows() {
			g := t.groups[given.contextOf(row)]
			g.rows[p] = append(g.rows[p], row)
		}
	}
	if err := errors.Join(checkNames("ξ", t.schema.Xi), checkNames("η", t.schema.Eta)); err != nil {
		return nil, err
	}
	return t, t.setWeights(spec.Weights)
}

func columnOf(t model.Tensor) column {
	return column{data: t.Data, width: len(t.Data) / t.Shape[0]}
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

func (p Part) contextOf(row int) int {
	if p.Contexts == nil {
		return 0
	}
	return p.Contexts[row]
}

// check returns the number of contexts.
func (s TableSpec) check() (int, error) {
	if len(s.Parts) == 0 && len(s.Xi) == 0 {
		return 0, errors.New("the table has no data: set Parts or Xi")
	}
	if err := checkColumns(s.Xi); err != nil {
		return 0, fmt.Errorf("in Xi: %w", err)
	}
	last := 0
	for i, p := range s.Parts {
		if err := p.check(); err != nil {
			return 0, fmt.Errorf("part %d: %w", i, err)
		}
		if p.Contexts != nil {
			last = max(last, slices.Max(p.Contexts))
		}
	}
	if len(s.Xi) > 0 {
		described := s.Xi[0].Shape[0]
		if last >= described {
			return 0, fmt.Errorf("a row is in context %d, but %q in Xi has %d contexts on axis 0: number them from 0", last, s.Xi[0].Name, described)
		}
		last = described - 1
	}
	for i, p := range s.Parts {
		if p.Contexts == nil && last > 0 {
			return 0, fmt.Errorf("part %d has no Contexts, but the table has contexts 0 to %d: give the context of each row", i, last)
		}
		if empty := p.firstEmptyContext(); empty <= last {
			return 0, fmt.Errorf("part %d has no rows in context %d: each of contexts 0 to %d needs a row in every part", i, empty, last)
		}
	}
	return last + 1, nil
}

// maxSample bounds the numbers in one tensor of a sample, so that a wild batch
// size is an error and not an overflow.
const maxSample = math.MaxInt32

func (p Part) check() error {
	if len(p.Columns) == 0 {
		return errors.New("it has no columns: set Columns")
	}
	if err := checkColumns(p.Columns); err != nil {
		return err
	}
	for _, c := range p.Columns {
		if most := maxSample / columnOf(c).width; p.Batch < 0 || p.Batch > most {
			return fmt.Errorf("its Batch is %d: use 1 to %d rows, or 0 for 1", p.Batch, most)
		}
	}
	if p.Contexts != nil && len(p.Contexts) != p.rows() {
		return fmt.Errorf("it has %d rows but %d Contexts: give one context for each row", p.rows(), len(p.Contexts))
	}
	for row, context := range p.Contexts {
		if context < 0 {
			return fmt.Errorf("row %d is in context %d: number contexts from 0", row, context)
		}
	}
	return nil
}

// firstEmptyContext is at most the number of rows, so a wild id costs no memory.
func (p Part) firstEmptyContext() int {
	used := make([]bool, p.rows()+1)
	for row := range p.rows() {
		if context := p.contextOf(row); context < len(used) {
			used[context] = true
		}
	}
	return slices.Index(used, false)
}

func checkColumns(columns model.Values) error {
	for _, c := range columns {
		if len(c.Shape) == 0 {
			return fmt.Errorf("column %q has no shape: give it one whose axis 0 counts its rows, such as (%d)", c.Name, len(c.Data))
		}
		if err := checkSize(c); err != nil {
			return err
		}
		if len(c.Data) == 0 {
			return fmt.Errorf("column %q has shape %v: it needs at least one row of at least one number", c.Name, c.Shape)
		}
		if first := columns[0]; c.Shape[0] != first.Shape[0] {
			return fmt.Errorf("column %q has %d rows, but %q has %d: they must agree on axis 0", c.Name, c.Shape[0], first.Name, first.Shape[0])
		}
		if i := slices.IndexFunc(c.Data, notFinite); i >= 0 {
			return fmt.Errorf("column %q holds %v in row %d: fill it in or leave the row out", c.Name, c.Data[i], i/columnOf(c).width)
		}
	}
	return nil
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
