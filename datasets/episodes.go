package datasets

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	"gorgonia.org/tensor"

	"github.com/csbo/csbo/model"
)

// EpisodeSpec describes N-way K-shot classification.
type EpisodeSpec struct {
	// Columns are the tensors that each row has, such as "features". Axis 0 counts rows.
	Columns model.Values
	// Classes lists the rows of each class that episodes may use.
	Classes Groups
	// Ways is the number of classes in an episode. Zero means 5.
	Ways int
	// Shots is the number of training rows from each class. Zero means 1.
	Shots int
	// Queries is the number of validation rows from each class. Zero means Shots.
	Queries int
}

// NewEpisodes returns the source whose context is an episode: Ways different
// classes, labelled from 0 in a random order, and Shots + Queries different rows
// of each. Every sample is the whole episode. η holds the columns and "labels"
// for the training rows, and then the same with "val_" before their names. The
// columns are not copied, and must not change while the source is in use.
func NewEpisodes(spec EpisodeSpec) (model.Source, error) {
	e, err := newEpisodes(spec)
	if err != nil {
		return nil, fmt.Errorf("datasets: %w", err)
	}
	return e, nil
}

type episodes struct {
	schema  model.Schema
	sizes   []int
	columns []column
	classes [][]int
	ways    int
	// each is the number of training and of validation rows from one class.
	each [2]int
}

func newEpisodes(spec EpisodeSpec) (e *episodes, err error) {
	if len(spec.Columns) == 0 {
		return nil, errors.New("the episodes have no columns: set Columns")
	}
	if err := checkColumns(spec.Columns); err != nil {
		return nil, err
	}
	shots := cmp.Or(spec.Shots, 1)
	e = &episodes{ways: cmp.Or(spec.Ways, 5), each: [2]int{shots, cmp.Or(spec.Queries, shots)}}
	if e.classes, err = spec.Classes.sorted(spec.Columns[0].Shape[0]); err != nil {
		return nil, fmt.Errorf("in Classes: %w", err)
	}
	if err := e.check(spec.Classes); err != nil {
		return nil, err
	}
	for _, c := range spec.Columns {
		e.columns = append(e.columns, columnOf(c))
	}
	for side, prefix := range []string{"", "val_"} {
		rows := e.ways * e.each[side]
		for i, c := range spec.Columns {
			e.schema.Eta = append(e.schema.Eta, model.Field{Name: prefix + c.Name, Shape: append(tensor.Shape{rows}, c.Shape[1:]...)})
			e.sizes = append(e.sizes, rows*e.columns[i].width)
		}
		e.schema.Eta = append(e.schema.Eta, model.Field{Name: prefix + "labels", Shape: tensor.Shape{rows}})
		e.sizes = append(e.sizes, rows)
	}
	return e, checkNames(`η, where an episode makes its own "labels",`, e.schema.Eta)
}

func (e *episodes) check(classes Groups) error {
	if e.ways < 2 || e.ways > len(classes) {
		return fmt.Errorf("an episode has %d Ways, and there are %d Classes: it needs at least 2, and no more than there are", e.ways, len(classes))
	}
	if min(e.each[0], e.each[1]) < 1 {
		return fmt.Errorf("an episode has %d Shots and %d Queries: use at least 1 of each", e.each[0], e.each[1])
	}
	for _, class := range classes {
		if len(class.Rows)-e.each[0] < e.each[1] {
			return fmt.Errorf("class %q has %d rows, too few for %d Shots and %d Queries: ask for fewer, or leave it out", class.Name, len(class.Rows), e.each[0], e.each[1])
		}
	}
	return nil
}

func (e *episodes) Schema() model.Schema { return cloneSchema(e.schema) }

func (e *episodes) DrawContext(rng *rand.Rand, _ model.Values) (model.Sampler, error) {
	drawn := &episode{episodes: e}
	picks := make([]int, e.each[0]+e.each[1])
	for side, n := range e.each {
		drawn.rows[side] = make([]int, 0, e.ways*n)
	}
	for _, class := range choose(rng, len(e.classes), make([]int, e.ways)) {
		for i, pick := range choose(rng, len(e.classes[class]), picks) {
			side := min(i/e.each[0], 1)
			drawn.rows[side] = append(drawn.rows[side], e.classes[class][pick])
		}
	}
	return drawn, nil
}

// choose fills chosen with different numbers below n in a random order, by
// Floyd's method, whose cost does not grow with n.
func choose(rng *rand.Rand, n int, chosen []int) []int {
	for i := range chosen {
		top := n - len(chosen) + i
		if chosen[i] = rng.IntN(top + 1); slices.Contains(chosen[:i], chosen[i]) {
			chosen[i] = top
		}
	}
	rng.Shuffle(len(chosen), func(i, j int) { chosen[i], chosen[j] = chosen[j], chosen[i] })
	return chosen
}

type episode struct {
	*episodes
	// rows holds the training and the validation rows, class by class.
	rows [2][]int
}

func (e *episode) DrawSample(_ *rand.Rand, eta model.Values) error {
	if !fits(eta, e.sizes) {
		return errors.New("datasets: the tensors given for η do not match the episodes: make them with model.NewValues(source.Schema().Eta...)")
	}
	for side, rows := range e.rows {
		for b, row := range rows {
			for i, c := range e.columns {
				copy(eta[i].Data[b*c.width:], c.row(row))
			}
			eta[len(e.columns)].Data[b] = float64(b / e.each[side])
		}
		eta = eta[len(e.columns)+1:]
	}
	return nil
}
