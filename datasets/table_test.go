package datasets

import (
	"errors"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"
	"gorgonia.org/tensor"

	"github.com/csbo/csbo/model"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func wantError(t *testing.T, err error, fragments ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one with %q", fragments)
	}
	for _, fragment := range fragments {
		if !strings.Contains(err.Error(), fragment) {
			t.Errorf("error %q lacks %q", err, fragment)
		}
	}
}

func wantEqual[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %#v\nwant %#v", got, want)
	}
}

func wantNear(t *testing.T, what string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s is %v, want %v ± %v", what, got, want, tolerance)
	}
}

func vector(name string, data ...float64) model.Tensor {
	return model.Tensor{Name: name, Shape: tensor.Shape{len(data)}, Data: data}
}

func matrix(name string, width int, data ...float64) model.Tensor {
	return model.Tensor{Name: name, Shape: tensor.Shape{len(data) / width, width}, Data: data}
}

func seeded() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }

// twoTasks has interleaved groups of different sizes, and rows that show their index.
func twoTasks() TableSpec {
	return TableSpec{
		Parts: []Part{
			{
				Columns:  model.Values{matrix("a", 2, 0, 10, 1, 11, 2, 12, 3, 13, 4, 14), vector("b", 20, 21, 22, 23, 24)},
				Contexts: []int{1, 0, 1, 0, 1}, Batch: 3, RowID: "row",
			},
			{Columns: model.Values{vector("c", 30, 31, 32)}, Contexts: []int{0, 1, 1}},
		},
		Xi:        model.Values{matrix("centre", 2, 0, 0.5, 1, 1.5)},
		Weights:   []float64{1, 3},
		ContextID: "task",
	}
}

func buffers(source model.Source) (xi, eta model.Values) {
	return model.NewValues(source.Schema().Xi...), model.NewValues(source.Schema().Eta...)
}

func TestTableSchema(t *testing.T) {
	wantEqual(t, must(NewTable(twoTasks())).Schema(), model.Schema{
		Xi: []model.Field{{Name: "centre", Shape: tensor.Shape{2}}, {Name: "task", Shape: tensor.Shape{}}},
		Eta: []model.Field{
			{Name: "a", Shape: tensor.Shape{3, 2}}, {Name: "b", Shape: tensor.Shape{3}},
			{Name: "row", Shape: tensor.Shape{3}}, {Name: "c", Shape: tensor.Shape{1}},
		},
	})
}

func TestTableDrawsWholeRowsIndependentlyInsideTheContext(t *testing.T) {
	spec, rng := twoTasks(), seeded()
	table := must(NewTable(spec))
	xi, eta := buffers(table)
	const draws = 40000
	shares := map[[3]float64]float64{}
	for range draws {
		if err := must(table.DrawContext(rng, xi)).DrawSample(rng, eta); err != nil {
			t.Fatal(err)
		}
		task := xi.Get("task")[0]
		if !slices.Equal(xi.Get("centre"), []float64{task, task + 0.5}) {
			t.Fatalf("ξ mixes contexts: %v", xi)
		}
		rows, a := eta.Get("row"), eta.Get("a")
		for i, row := range rows {
			if a[2*i] != row || a[2*i+1] != 10+row || eta.Get("b")[i] != 20+row || spec.Parts[0].Contexts[int(row)] != int(task) {
				t.Fatalf("context %v drew %v", task, eta)
			}
		}
		shares[[3]float64{rows[0], rows[2], eta.Get("c")[0]}] += 1.0 / draws
	}
	wantEqual(t, len(shares), 2*2*1+3*3*2)
	for key, share := range shares {
		want := 0.75 / 18
		if key[2] == 30 {
			want = 0.25 / 4
		}
		wantNear(t, "a share", share, want, 0.005)
	}
}

func TestTableNeverDrawsAContextOfWeightZero(t *testing.T) {
	table, rng := must(NewTable(TableSpec{Xi: model.Values{vector("v", 0, 1, 2, 3, 4)}, Weights: []float64{0, 1, 0, 1, 0}})), seeded()
	xi, _ := buffers(table)
	seen := map[float64]bool{}
	for range 200 {
		must(table.DrawContext(rng, xi))
		seen[xi[0].Data[0]] = true
	}
	wantEqual(t, seen, map[float64]bool{1: true, 3: true})
}

func TestTableListsItsContexts(t *testing.T) {
	spec := twoTasks()
	table := must(NewTable(spec))
	only := must(table.Only(1))
	wantEqual(t, table.Weights(), []float64{1, 3})
	wantEqual(t, only.Weights(), []float64{1})
	for table, i := range map[*Table]int{table: 1, only: 0} {
		xi, eta, err := table.Context(i)
		wantEqual(t, err, nil)
		wantEqual(t, xi, model.Values{vector("centre", 1, 1.5), {Name: "task", Shape: tensor.Shape{}, Data: []float64{1}}})
		wantEqual(t, eta, model.Values{matrix("a", 2, 0, 10, 2, 12, 4, 14), vector("b", 20, 22, 24), vector("row", 0, 2, 4), vector("c", 31, 32)})
		if &eta.Get("c")[0] != &spec.Parts[1].Columns[0].Data[1] {
			t.Error("the column was copied")
		}
	}
	xi, _ := buffers(only)
	must(only.DrawContext(seeded(), xi))
	wantEqual(t, xi.Get("task"), []float64{1})

	_, _, err := table.Context(2)
	wantError(t, err, "no context 2")
	_, err = table.Only(-1)
	wantError(t, err, "no context -1")
}

func TestTableDrawsWithoutAllocating(t *testing.T) {
	table, rng := must(NewTable(twoTasks())), seeded()
	xi, eta := buffers(table)
	wantEqual(t, testing.AllocsPerRun(100, func() { _ = must(table.DrawContext(rng, xi)).DrawSample(rng, eta) }), 0)
}

func TestTableRefusesWrongBuffers(t *testing.T) {
	table := must(NewTable(twoTasks()))
	xi, eta := buffers(table)
	_, err := table.DrawContext(seeded(), nil)
	wantError(t, err, "Schema().Xi")
	eta[0].Data = eta[0].Data[:1]
	wantError(t, must(table.DrawContext(seeded(), xi)).DrawSample(seeded(), eta), "Schema().Eta")
}

func TestNewTableRefusesBadInput(t *testing.T) {
	for want, spoil := range map[string]func(*TableSpec){
		"no data":                       func(s *TableSpec) { *s = TableSpec{} },
		`"a" holds NaN in row 3`:        func(s *TableSpec) { s.Parts[0].Columns[0].Data[7] = math.NaN() },
		`"centre" holds +Inf in row 1`:  func(s *TableSpec) { s.Xi[0].Data[2] = math.Inf(1) },
		`"b" has 2 rows, but "a" has 5`: func(s *TableSpec) { s.Parts[0].Columns[1] = vector("b", 1, 2) },
		"do not fill its shape":         func(s *TableSpec) { s.Parts[0].Columns[0].Shape[1] = 3 },
		`"c" has no shape`:              func(s *TableSpec) { s.Parts[1].Columns[0].Shape = nil },
		"at least one row":              func(s *TableSpec) { s.Parts[1].Columns[0] = vector("c") },
		"part 1: it has no columns":     func(s *TableSpec) { s.Parts[1].Columns = nil },
		"3 rows but 2 Contexts":         func(s *TableSpec) { s.Parts[1].Contexts = []int{0, 1} },
		"part 1 has no Contexts":        func(s *TableSpec) { s.Parts[1].Contexts = nil },
		"1 has no rows in context 0":    func(s *TableSpec) { s.Parts[1].Contexts[0] = 1 },
		"0 has no rows in context 2":    func(s *TableSpec) { s.Xi, s.Parts[0].Contexts[0] = nil, math.MaxInt },
		"row 0 is in context -1":        func(s *TableSpec) { s.Parts[1].Contexts[0] = -1 },
		"in Xi has 2 contexts":          func(s *TableSpec) { s.Parts[1].Contexts[2] = 2 },
		`of η are named "a"`:            func(s *TableSpec) { s.Parts[1].RowID = "a" },
		`of ξ are named "centre"`:       func(s *TableSpec) { s.ContextID = "centre" },
		"has no name":                   func(s *TableSpec) { s.Parts[1].Columns[0].Name = "" },
		"Batch is -1":                   func(s *TableSpec) { s.Parts[0].Batch = -1 },
		"part 0: its Batch":             func(s *TableSpec) { s.Parts[0].Batch = math.MaxInt },
		"1 Weights for 2 contexts":      func(s *TableSpec) { s.Weights = []float64{1} },
		"context 1 is -3":               func(s *TableSpec) { s.Weights[1] = -3 },
		"context 1 is NaN":              func(s *TableSpec) { s.Weights[1] = math.NaN() },
		"sum to 0":                      func(s *TableSpec) { clear(s.Weights) },
	} {
		t.Run(want, func(t *testing.T) {
			spec := twoTasks()
			spoil(&spec)
			_, err := NewTable(spec)
			wantError(t, err, want)
		})
	}
}

func TestFromFuncReportsFailures(t *testing.T) {
	schema := model.Schema{Eta: []model.Field{{Name: "a"}}}
	returning := func(err error) func(*rand.Rand, model.Values) (model.Sampler, error) {
		return func(*rand.Rand, model.Values) (model.Sampler, error) { return nil, err }
	}
	for want, source := range map[string]model.Source{
		"function is nil": FromSampler(schema.Eta, nil),
		"nil sampler":     FromFunc(schema, returning(nil)),
		"out of fuel":     FromFunc(schema, returning(errors.New("out of fuel"))),
	} {
		_, err := source.DrawContext(seeded(), nil)
		wantError(t, err, want)
	}
	withoutEta := must(FromFunc(model.Schema{}, returning(nil)).DrawContext(seeded(), nil))
	wantEqual(t, withoutEta.DrawSample(seeded(), nil), nil)
}

func TestWDROHasThePapersSizesAndCostFloor(t *testing.T) {
	data := must(GenerateWDRO(WDROOptions{}))
	truth := newDemandNetwork(rand.New(rand.NewPCG(0, 0)), 100)
	for _, c := range []struct {
		table          *Table
		contexts, rows int
	}{{data.Train, 50, 100}, {data.Test, 50, 400}, {data.TestNewContexts, 200, 100}} {
		wantEqual(t, c.table.Schema(), model.Schema{
			Xi:  []model.Field{{Name: "context", Shape: tensor.Shape{100}}},
			Eta: []model.Field{{Name: "demand", Shape: tensor.Shape{1}}},
		})
		wantEqual(t, c.table.Len(), c.contexts)
		var costs, means []float64
		for i := range c.contexts {
			xi, eta, _ := c.table.Context(i)
			wantEqual(t, len(eta[0].Data), c.rows)
			means = append(means, truth.meanDemand(xi[0].Data))
			order := means[i] + 0.96742 // The 5/6 quantile of the noise.
			for _, demand := range eta[0].Data {
				costs = append(costs, max(order-demand, 5*(demand-order)))
			}
		}
		wantNear(t, "the best policy's cost", stat.Mean(costs, nil), 1.499, 0.05)
		if spread := stat.StdDev(means, nil); spread < 0.5 {
			t.Errorf("mean demand varies by only %v across contexts", spread)
		}
	}
}

func TestWDROFollowsItsOptions(t *testing.T) {
	options := WDROOptions{Seed: 3, Features: 4, Contexts: 3, Demands: 5, TestPoints: 31}
	data := must(GenerateWDRO(options))
	wantEqual(t, must(GenerateWDRO(options)), data)
	options.Seed++
	train, _, _ := data.Train.Context(0)
	test, _, _ := data.Test.Context(0)
	wantEqual(t, test, train)
	for _, table := range []*Table{data.TestNewContexts, must(GenerateWDRO(options)).Train} {
		if other, _, _ := table.Context(0); reflect.DeepEqual(other, train) {
			t.Error("a training context came again")
		}
	}
	_, err := GenerateWDRO(WDROOptions{Demands: -1})
	wantError(t, err, "Demands:-1")
	_, err = GenerateWDRO(WDROOptions{TestPoints: 10})
	wantError(t, err, "TestPoints is 10")
}

func BenchmarkDrawSample(b *testing.B) {
	for name, width := range map[string]int{"narrow": 1, "wide": 512} {
		b.Run(name, func(b *testing.B) {
			columns := model.Values{matrix("features", width, make([]float64, 100*width)...), vector("labels", make([]float64, 100)...)}
			table, rng := must(NewTable(TableSpec{Parts: []Part{{Columns: columns}}})), seeded()
			xi, eta := buffers(table)
			sampler := must(table.DrawContext(rng, xi))
			for b.Loop() {
				_ = sampler.DrawSample(rng, eta)
			}
		})
	}
}
