package datasets

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"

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
	// MaxSampleBytes limits an episode, at 8 bytes a number. Zero means 1 GiB.
	MaxSampleBytes int64
}

// NewEpisodes returns the source whose context is an episode: Ways different
// classes, labelled from 0 in a random order, and Shots + Queries different rows
// of each. Every sample is the whole episode. η holds the columns and "labels"
// for the training rows, and then the same with "val_" before their names. The
// columns are not copied, and must not change while the source is in use.
func NewEpisodes(spec EpisodeSpec) (model.Source, error) {
	spec.Ways = cmp.Or(spec.Ways, 5)
	if spec.Ways < 2 || spec.Ways > len(spec.Classes) {
		return nil, fmt.Errorf("datasets: an episode has %d Ways, and there are %d Classes: it needs at least 2, and no more than there are", spec.Ways, len(spec.Classes))
	}
	e := &episodes{labelled: true}
	if err := e.prepare(spec, "Classes", "class"); err != nil {
		return nil, fmt.Errorf("datasets: %w", err)
	}
	return e, nil
}

// RegressionEpisodeSpec describes K-shot regression.
type RegressionEpisodeSpec struct {
	// Columns are the tensors that each row has, the target among them. Axis 0 counts rows.
	Columns model.Values
	// Tasks lists the rows of each task that episodes may use.
	Tasks Groups
	// Shots is the number of training (support) rows. Zero means 1.
	Shots int
	// Queries is the number of validation rows. Zero means Shots.
	Queries int
	// MaxSampleBytes limits an episode, at 8 bytes a number. Zero means 1 GiB.
	MaxSampleBytes int64
}

// NewRegressionEpisodes returns the source whose context is an episode: Shots +
// Queries different rows of one task, each task being equally likely. Every
// sample is the whole episode. η holds the columns for the training rows, and
// then the same with "val_" before their names. The columns are not copied, and
// must not change while the source is in use.
func NewRegressionEpisodes(spec RegressionEpisodeSpec) (model.Source, error) {
	if len(spec.Tasks) == 0 {
		return nil, errors.New("datasets: the episodes have no tasks: set Tasks")
	}
	e := &episodes{}
	oneWay := EpisodeSpec{Columns: spec.Columns, Classes: spec.Tasks, Ways: 1, Shots: spec.Shots, Queries: spec.Queries, MaxSampleBytes: spec.MaxSampleBytes}
	if err := e.prepare(oneWay, "Tasks", "task"); err != nil {
		return nil, fmt.Errorf("datasets: %w", err)
	}
	return e, nil
}

// episodes serves regression as one class with no labels.
type episodes struct {
	schema   model.Schema
	sizes    []int
	columns  []column
	classes  [][]int
	ways     int
	labelled bool
	// each is the number of training and of validation rows from one class.
	each [2]int
}

// prepare checks spec and lays out η. Errors call the groups field, and one of them noun.
func (e *episodes) prepare(spec EpisodeSpec, field, noun string) (err error) {
	if len(spec.Columns) == 0 {
		return errors.New("the episodes have no columns: set Columns")
	}
	if err := checkColumns(spec.Columns); err != nil {
		return err
	}
	shots := cmp.Or(spec.Shots, 1)
	queries := cmp.Or(spec.Queries, shots)
	if min(shots, queries) < 1 {
		return fmt.Errorf("an episode has %d Shots and %d Queries: use at least 1 of each", shots, queries)
	}
	for _, class := range spec.Classes {
		if len(class.Rows)-shots < queries {
			return fmt.Errorf("%s %q has %d rows, too few for %d Shots and %d Queries: ask for fewer, or leave it out", noun, class.Name, len(class.Rows), shots, queries)
		}
	}
	e.ways, e.each = spec.Ways, [2]int{shots, queries}
	for _, c := range spec.Columns {
		e.columns = append(e.columns, columnOf(c))
	}
	for side, prefix := range []string{"", "val_"} {
		rows := e.ways * e.each[side]
		for i, c := range spec.Columns {
			e.schema.Eta = append(e.schema.Eta, model.Field{Name: prefix + c.Name, Shape: append(tensor.Shape{rows}, c.Shape[1:]...), Sparse: c.Sparse})
			e.sizes = append(e.sizes, rows*e.columns[i].Width)
		}
		if e.labelled {
			e.schema.Eta = append(e.schema.Eta, model.Field{Name: prefix + "labels", Shape: tensor.Shape{rows}})
			e.sizes = append(e.sizes, rows)
		}
	}
	if err := checkSample(e.sizes, spec.MaxSampleBytes, fmt.Sprintf("%d Shots and %d Queries of %d %s", shots, queries, e.ways, field)); err != nil {
		return err
	}
	if e.classes, err = spec.Classes.sorted(spec.Columns[0].Shape[0]); err != nil {
		return fmt.Errorf("in %s: %w", field, err)
	}
	if e.labelled {
		return checkNames(`η, where an episode makes its own "labels",`, e.schema.Eta)
	}
	return checkNames("η", e.schema.Eta)
}

// FixedSamples tells the solver that all the samples of a context are the same.
func (*episodes) FixedSamples() {}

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
	taken := make(map[int]bool, len(chosen))
	for i := range chosen {
		top := n - len(chosen) + i
		if chosen[i] = rng.IntN(top + 1); taken[chosen[i]] {
			chosen[i] = top
		}
		taken[chosen[i]] = true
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
				copy(eta[i].Data[b*c.Width:], c.Row(row))
			}
			if e.labelled {
				eta[len(e.columns)].Data[b] = float64(b / e.each[side])
			}
		}
		eta = eta[len(e.sizes)/2:]
	}
	return nil
}
