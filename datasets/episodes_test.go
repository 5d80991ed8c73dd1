package datasets

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/csbo/csbo/model"
)

func TestEpisodes(t *testing.T) {
	// Row r is in class r mod 4, and the classes differ in size.
	rows, classes := upTo(22), make([]int, 22)
	for r := range classes {
		classes[r] = r % 4
	}
	spec := EpisodeSpec{Columns: model.Values{Vector("row", rows)}, Classes: GroupBy(classes), Ways: 3, Shots: 2, Queries: 3}
	source := must(NewEpisodes(spec))
	rng, firsts := seeded(), make([]float64, 4)
	xi, eta := buffers(source)
	for range 2000 {
		wantEqual(t, must(source.DrawContext(rng, xi)).DrawSample(rng, eta), nil)
		drawn, labels := slices.Concat(eta.Get("row"), eta.Get("val_row")), slices.Concat(eta.Get("labels"), eta.Get("val_labels"))
		wantEqual(t, labels, []float64{0, 0, 1, 1, 2, 2, 0, 0, 0, 1, 1, 1, 2, 2, 2})
		labelOf := map[int]float64{}
		for i, row := range drawn {
			labelOf[classes[int(row)]] = labels[i]
		}
		for i, row := range drawn {
			wantEqual(t, labelOf[classes[int(row)]], labels[i])
		}
		wantEqual(t, []int{len(labelOf), len(GroupBy(drawn))}, []int{3, 15})
		firsts[classes[int(drawn[0])]]++
	}
	for _, count := range firsts {
		wantNear(t, "episodes with a class as label 0", count, 500, 80)
	}
	episode := must(source.DrawContext(rng, xi))
	wantEqual(t, testing.AllocsPerRun(10, func() { _ = episode.DrawSample(rng, eta) }), 0)

	spec.Queries = 4
	_, err := NewEpisodes(spec)
	wantError(t, err, `class "2" has 5 rows`)
	spec.Ways = 0
	_, err = NewEpisodes(spec)
	wantError(t, err, "5 Ways", "4 Classes")
}

// Checkpoints fingerprint a source by its draws.
func TestEpisodesKeepTheirDraws(t *testing.T) {
	classes := make([]int, 40)
	for r := range classes {
		classes[r] = r % 5
	}
	source := must(NewEpisodes(EpisodeSpec{Columns: model.Values{Vector("row", upTo(40))}, Classes: GroupBy(classes), Ways: 3, Shots: 2, Queries: 4}))
	xi, eta := buffers(source)
	wantEqual(t, must(source.DrawContext(rand.New(rand.NewPCG(1, 2)), xi)).DrawSample(nil, eta), nil)
	wantEqual(t, slices.Concat(eta.Get("row"), eta.Get("val_row")), []float64{0, 35, 32, 37, 33, 3, 25, 5, 30, 10, 7, 2, 12, 17, 23, 38, 18, 13})
}

func TestRegressionEpisodes(t *testing.T) {
	rows := Vector("row", upTo(25))
	spec := RegressionEpisodeSpec{
		Columns: model.Values{rows, {Name: "labels", Shape: rows.Shape, Data: rows.Data}},
		Tasks:   Groups{{"small", upTo(5)}, {"large", upTo(25)[5:]}}, Shots: 2, Queries: 3,
	}
	source := must(NewRegressionEpisodes(spec))
	source.(interface{ FixedSamples() }).FixedSamples()
	rng, asSupport := seeded(), make([]float64, 25)
	xi, eta := buffers(source)
	for range 2000 {
		wantEqual(t, must(source.DrawContext(rng, xi)).DrawSample(rng, eta), nil)
		drawn := slices.Concat(eta.Get("row"), eta.Get("val_row"))
		wantEqual(t, slices.Concat(eta.Get("labels"), eta.Get("val_labels")), drawn)
		wantEqual(t, len(GroupBy(drawn)), 5)
		wantEqual(t, slices.Min(drawn) < 5, slices.Max(drawn) < 5)
		for _, row := range eta.Get("row") {
			asSupport[int(row)]++
		}
	}
	wantNear(t, "draws of a row of the small task", asSupport[0], 400, 60)
	wantNear(t, "draws of a row of the large task", asSupport[24], 100, 35)

	spec.Queries = 4
	_, err := NewRegressionEpisodes(spec)
	wantError(t, err, `task "small" has 5 rows`)
	_, err = NewRegressionEpisodes(RegressionEpisodeSpec{Columns: spec.Columns})
	wantError(t, err, "set Tasks")
}

func TestAHugeSampleIsRefusedBeforeItIsAllocated(t *testing.T) {
	columns := model.Values{matrix("a", 100, make([]float64, 100*1000)...)}
	part := Part{Columns: columns, Batch: 1_000_000}
	twice := TableSpec{Parts: []Part{part, {Columns: columns, Batch: part.Batch, Prefix: "val_"}}}
	wantRefusedCheaply(t, "Batch of 1000000, one sample takes 1600000000 bytes", func() (any, error) { return NewTable(twice) })
	twice.MaxSampleBytes = 1_600_000_000
	must(NewTable(twice))

	classes := slices.Repeat(OneGroup(1000), 5000)
	wantRefusedCheaply(t, "MaxSampleBytes", func() (any, error) {
		return NewEpisodes(EpisodeSpec{Columns: columns, Classes: classes, Ways: 5000, Shots: 500})
	})
}
