package exec

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/kernel"
	"github.com/csbo/csbo/internal/compiler/passes"
	"github.com/csbo/csbo/internal/compiler/prim"
	"github.com/csbo/csbo/internal/parallel"
)

var build = ir.Build

func entryOf(slot string, n *ir.Node) ir.Entry {
	return ir.Entry{Outputs: []ir.Output{{Slot: slot, Node: n}}}
}

func shared(data ...float64) Buffer { return Buffer{Data: data} }

func normals(rng *rand.Rand, n int) []float64 {
	data := kernel.Alloc(n)
	for i := range data {
		data[i] = rng.NormFloat64()
	}
	return data
}

func run(t testing.TB, m *Machine, entry int) {
	t.Helper()
	if err := m.Run(entry); err != nil {
		t.Fatal(err)
	}
}

func TestEveryFamilyOfKernelsHasALowering(t *testing.T) {
	if i := slices.IndexFunc(lowerings[1:], func(l lowering) bool { return l == nil }); i >= 0 {
		t.Errorf("family %d has none", i+1)
	}
}

func TestAValueIsComputedOnlyWhenItsStageChanges(t *testing.T) {
	calls := 0
	counted := prim.Op{Kind: prim.Custom, Function: prim.NewFunction("counted", func(a float64) float64 { calls++; return a })}
	x, xi, y := ir.NewInput("x", nil, ir.Outer, false), ir.NewInput("xi", nil, ir.Context, false), ir.NewInput("y", nil, ir.Inner, false)
	both := build.Do(prim.Square, build.Apply(counted, x))
	slots := map[string]Buffer{"x": shared(2), "xi": shared(3), "y": shared(5), "out": shared(0)}
	m := New(ir.Program{
		entryOf("out", build.Do(prim.Add, build.Do(prim.Neg, build.Do(prim.Mul, both, xi)), y)),
		entryOf("out", build.Do(prim.Neg, build.Do(prim.Add, both, x))),
	}, Config{ISA: kernel.Best(), Lanes: 1, Slots: slots})
	want := func(entry int, value float64, count int) {
		t.Helper()
		if run(t, m, entry); slots["out"].Data[0] != value || calls != count {
			t.Errorf("got %v after %d calls, want %v after %d", slots["out"].Data[0], calls, value, count)
		}
	}
	want(1, -6, 1)
	want(0, -7, 1)
	slots["xi"].Data[0] = 1
	m.Changed(ir.Context)
	want(0, 1, 1)
	want(1, -6, 1)
	slots["x"].Data[0] = 3
	m.Changed(ir.Outer)
	want(0, -4, 2)
	want(1, -12, 2)
}

func TestOutputsAreComputedFromTheOldInputs(t *testing.T) {
	a, b := ir.NewInput("a", prim.Shape{2, 2}, ir.Inner, false), ir.NewInput("b", prim.Shape{2, 2}, ir.Inner, false)
	slots := map[string]Buffer{"a": shared(1, 2, 3, 4), "b": shared(0, 1, 1, 0)}
	run(t, New(ir.Program{{Outputs: []ir.Output{
		{Slot: "a", Node: build.Product(a, false, b, false)}, {Slot: "b", Node: build.Transpose(a, 1, 0)},
	}}}, Config{ISA: kernel.Best(), Lanes: 1, Slots: slots}), 0)
	if got := slices.Concat(slots["a"].Data, slots["b"].Data); !slices.Equal(got, []float64{2, 1, 4, 3, 1, 3, 2, 4}) {
		t.Errorf("got %v", got)
	}
}

func TestARunRecoversFromAnError(t *testing.T) {
	slots := map[string]Buffer{"label": shared(2), "out": shared(0, 0)}
	oneHot := build.Apply(prim.Op{Kind: prim.OneHot, Length: 2}, ir.NewInput("label", prim.Shape{1}, ir.Context, false))
	m := New(ir.Program{entryOf("out", oneHot)}, Config{ISA: kernel.Best(), Lanes: 1, Slots: slots})
	for range 2 {
		if err := m.Run(0); err == nil || !strings.Contains(err.Error(), "class label 2") {
			t.Errorf("got the error %v", err)
		}
	}
	slots["label"].Data[0] = 1
	if run(t, m, 0); !slices.Equal(slots["out"].Data, []float64{0, 1}) {
		t.Errorf("got %v", slots["out"].Data)
	}
}

// The batch is large enough to be split.
func TestAConvolutionalNetworkOnLanes(t *testing.T) {
	same, halving := prim.Span{Size: 3, Stride: 1, Dilation: 1, Before: 1, After: 1}, prim.Span{Size: 2, Stride: 2, Dilation: 1}
	images, filters := ir.NewInput("images", prim.Shape{6, 4, 76, 75}, ir.Context, true), ir.NewInput("filters", prim.Shape{4, 4, 3, 3}, ir.Outer, false)
	h := images
	for range 2 {
		h = build.Convolve(h, filters, prim.Window{Rows: same, Cols: same})
		h = build.Do(prim.Div, h, build.Do(prim.Sqrt, build.Along(prim.Sum, 3, build.Do(prim.Square, h))))
		h = build.Do(prim.Sub, h, build.Scale(0.01, build.Along(prim.Sum, 0, build.Along(prim.Sum, 2, h))))
		h = build.MaxPool(build.MeanPool(build.Do(prim.ReLU, h), prim.Window{Rows: same, Cols: same}), prim.Window{Rows: halving, Cols: halving})
	}
	gradients, _ := ir.Gradients(build.Reduce(prim.Sum, build.Do(prim.Square, h), 0, 1, 2, 3), []*ir.Node{filters})
	data := normals(rand.New(rand.NewPCG(1, 2)), 2*images.Size())
	lastLane := func(skip passes.Skip, lanes, cores int) []float64 {
		program, err := skip.Optimise(ir.Program{entryOf("out", gradients[0])})
		if err != nil {
			t.Fatal(err)
		}
		out := Buffer{Data: make([]float64, lanes*filters.Size()), Stride: filters.Size()}
		m := New(program, Config{ISA: kernel.Best(), Lanes: lanes, Crew: parallel.NewCrew(cores), Slots: map[string]Buffer{
			"images": {Data: data[(2-lanes)*images.Size():], Stride: images.Size()}, "filters": shared(data...), "out": out,
		}})
		// The count is of the whole process, so it may hold a stray allocation. Its mean over runs is rounded down.
		if allocations := testing.AllocsPerRun(3, func() { m.Changed(ir.Outer); run(t, m, 0) }); allocations > 0 && cores == 1 {
			t.Errorf("a run allocates %v times", allocations)
		}
		return out.Lane(lanes-1, filters.Size())
	}
	got := lastLane(nil, 1, 1)
	if !slices.Equal(lastLane(nil, 2, 1), got) || !slices.Equal(lastLane(nil, 1, 2), got) {
		t.Error("two lanes or two cores differ from one")
	}
	if want := lastLane(passes.Names(), 1, 1); !(floats.Distance(got, want, 2) < 1e-10*floats.Norm(want, 2)) {
		t.Errorf("got %v, and with no passes %v", got[:3], want[:3])
	}
}
