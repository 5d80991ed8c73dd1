package draw_test

import (
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/internal/draw"
	"github.com/csbo/csbo/internal/layout"
	"github.com/csbo/csbo/internal/testcases"
	"github.com/csbo/csbo/model"
)

// lanes returns drawers that have drawn their contexts, and the frame that they draw into.
func lanes(t *testing.T, source model.Source, count int) ([]*draw.Drawer, draw.Frame, []float64) {
	t.Helper()
	s, err := layout.NewSignature(nil, nil, source.Schema().Eta, source.Schema().Xi)
	if err != nil {
		t.Fatal(err)
	}
	frame := draw.NewFrame(s.Eta, count, nil)
	memory, drawers := make([]float64, frame.Size), make([]*draw.Drawer, count)
	for lane := range drawers {
		eta := s.Eta.View(s.Eta.New())
		for i, p := range frame.Places {
			eta[i].Data = memory[p.Offset+lane*p.Stride:][:p.Stride]
		}
		drawers[lane] = draw.NewDrawer(source, s, s.Xi.View(s.Xi.New()), eta)
		drawers[lane].Seek(1, draw.ForContext, 0, lane)
		if err := drawers[lane].DrawContext(); err != nil {
			t.Fatal(err)
		}
	}
	return drawers, frame, memory
}

func TestABlockDrawsWhatSingleStepsDraw(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	sources := []model.Source{testcases.Normals(nil, []model.Field{{Name: "a", Shape: []int{3}}, {Name: "b"}})}
	for _, width := range []int{1, 2, 7, 40, 3000} {
		for _, contexts := range [][]int{make([]int, 8), {0, 1, 1, 0, 1, 1, 1, 0}} {
			columns := model.Values{testcases.Draw(rng, "a", 1, 8, width), testcases.Draw(rng, "b", 1, 8)}
			more := model.Values{testcases.Draw(rng, "c", 1, 24, width)}
			table, err := datasets.NewTable(datasets.TableSpec{Parts: []datasets.Part{
				{Columns: columns, Contexts: contexts, Batch: 3}, {Columns: more, Contexts: slices.Repeat(contexts, 3), RowID: "row"}}})
			if err != nil {
				t.Fatal(err)
			}
			sources = append(sources, table)
		}
	}
	for i, source := range sources {
		single, _, want := lanes(t, source, 3)
		together, frame, got := lanes(t, source, 3)
		block := draw.NewBlock(frame)
		for _, steps := range []int{5, 1, 9} {
			err := block.Draw(together, steps, new(atomic.Bool))
			for step := range steps {
				for _, d := range single {
					err = errors.Join(err, d.DrawSample())
				}
				if block.Load(&frame, got, step); err != nil || !slices.Equal(got, want) {
					t.Fatalf("source %d differs in step %d of %d, with the error %v", i, step, steps, err)
				}
			}
		}
		if draw.AllTabular(together) != (i > 0) || together[0].Uint64() != single[0].Uint64() {
			t.Errorf("source %d is misjudged, or leaves its stream elsewhere", i)
		}
	}
}

func TestABlockReportsABadSample(t *testing.T) {
	for want, spoil := range map[string]func(model.Values) error{
		`drew +Inf as element 1 of eta "a"`: func(eta model.Values) error { eta[0].Data[1] = math.Inf(1); return nil },
		`replaced the Data of eta "a"`:      func(eta model.Values) error { eta[0].Data = []float64{1, 2}; return nil },
		"unsupported":                       func(model.Values) error { return errors.ErrUnsupported },
		"broken":                            func(model.Values) error { panic("broken") },
	} {
		draws := 0
		drawers, frame, _ := lanes(t, datasets.FromSampler([]model.Field{{Name: "a", Shape: []int{2}}}, func(_ *rand.Rand, eta model.Values) error {
			if draws++; draws == 9 {
				return spoil(eta)
			}
			return nil
		}), 2)
		if err := draw.NewBlock(frame).Draw(drawers, 6, new(atomic.Bool)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got the error %v, want one with %s", err, want)
		}
	}
}
