package program

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/datasets"
	"github.com/csbo/csbo/internal/compiler/kernel"
	"github.com/csbo/csbo/internal/compiler/passes"
	"github.com/csbo/csbo/internal/draw"
	"github.com/csbo/csbo/internal/testcases"
	"github.com/csbo/csbo/model"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(err error) { must(0, err) }

func agree(t *testing.T, what string, got, want []float64, tolerance float64) {
	t.Helper()
	if distance, size := floats.Distance(got, want, 2), floats.Norm(want, 2); !(distance <= tolerance*size) || size == 0 {
		t.Errorf("%s is off by %.3g of %.3g", what, distance, size)
	}
}

// loop is a penalty method with two chains z, of which the second stops early.
type loop struct {
	*Lanes
	x                        []float64
	lambda                   []*Scalar
	y, keptY, u              *Vector
	start, both, first, last *Rule
}

func newLoop(problem model.Problem, source model.Source, options Options, w Worker, symmetric bool) *loop {
	m := must(NewModel(problem, source.Schema(), options))
	p := New(m)
	l := &loop{y: p.Chain("y"), keptY: p.Chain("kept"), u: p.LikeX("u"),
		start: p.Rule("start"), both: p.Step("both"), first: p.Step("first")}
	z, lambda := []*Vector{p.Chain("z0"), p.Chain("z1")}, []*Scalar{p.Parameter("lambda0"), p.Parameter("lambda1")}
	descend := func(v *Vector, weight *Scalar) *Vector {
		if weight == nil {
			return v.Minus(p.StepSize, Grad(G(v), v))
		}
		return v.Minus(p.StepSize, Grad(G(v).Plus(weight.Times(F(v))), v))
	}
	var ofY *Scalar
	if symmetric {
		ofY = lambda[0].Inverse().Scaled(-1)
	}
	l.start.Set(l.y, Start).Set(z[0], Start).Set(z[1], Start)
	for _, step := range []*Rule{l.first, l.both} {
		step.Set(l.y, descend(l.y, ofY)).Fork().Set(z[0], descend(z[0], lambda[0].Inverse()))
	}
	l.both.Set(z[1], descend(z[1], lambda[1].Inverse()))
	term := func(j int, y *Vector) *Scalar { return F(z[j]).Plus(lambda[j].Times(G(z[j]).Minus(G(y)))) }
	l.last = p.Rule("estimate").Set(l.u, Grad(term(0, l.y).Scaled(1.5).Minus(term(1, l.keptY).Scaled(0.5)), X))
	check(Compile(l.start, l.first, l.both, l.last))
	l.lambda, w.Source = lambda, source
	return l.begin(p, w)
}

func (l *loop) begin(p *Program, w Worker) *loop {
	l.x = must(p.InitialX(1))
	w.X, w.Halt = l.x, new(atomic.Bool)
	l.Lanes = must(p.NewLanes(w))
	l.Set(l.lambda[0], 3)
	l.Set(l.lambda[1], 2)
	return l
}

// again starts the loop afresh on that many lanes, without compiling it again.
func (l *loop) again(lanes int) *loop {
	w := l.worker
	w.Lanes = lanes
	return l.begin(l.program, w)
}

// estimates runs every rule of the loop on three contexts, some lanes at a time.
func estimates(problem model.Problem, source model.Source, options Options, lanes int) []float64 {
	l := newLoop(problem, source, options, Worker{Lanes: lanes}, false)
	return l.estimates(nil)
}

func (l *loop) estimates(steps func(*Rule, []float64) error) (all []float64) {
	lanes := len(l.Drawers)
	if steps == nil {
		steps = l.Steps
	}
	for range 2 { // the second round shows whether what was hoisted follows x
		for first := 0; first < 3; first += lanes {
			for lane, drawer := range l.Drawers {
				drawer.Seek(1, draw.ForContext, 1, first+lane)
				check(drawer.DrawContext())
			}
			l.Begin(lanes)
			check(l.Run(l.start))
			check(steps(l.both, []float64{0.02, 0.01}))
			l.Copy(l.keptY, l.y)
			check(steps(l.first, []float64{0.02}))
			check(l.Draw())
			check(l.Run(l.last))
			for lane := range lanes {
				all = append(all, l.Flat(l.u, lane)...)
			}
		}
		floats.Scale(0.9, l.x)
		l.XChanged()
	}
	return all
}

func TestRulesCountTheirOwnWork(t *testing.T) {
	problem, source := testcases.Random(1, false)
	l := newLoop(problem, source, Options{}, Worker{Lanes: 3}, false)
	l.estimates(nil)
	if want := (Work{Samples: 24, InnerSteps: 18, GradXF: 12, GradXG: 24, GradYF: 30, GradYG: 48}); l.Work != want {
		t.Errorf("got %+v, want %+v", l.Work, want)
	}
}

func randomProblems(t *testing.T, count uint64, test func(*testing.T, uint64, model.Problem, model.Source)) {
	for seed := range count {
		problem, source := testcases.Random(seed, false)
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			test(t, seed, problem, source)
		})
	}
}

func TestCompiledLoopAgreesWithTheTape(t *testing.T) {
	randomProblems(t, 100, func(t *testing.T, _ uint64, problem model.Problem, source model.Source) {
		agree(t, "the estimate", estimates(problem, source, Options{}, 1), estimates(problem, source, Options{Tape: true}, 1), 1e-9)
	})
}

func TestSymmetricLoopAgreesWithTheTape(t *testing.T) {
	randomProblems(t, 20, func(t *testing.T, _ uint64, problem model.Problem, source model.Source) {
		run := func(options Options) []float64 {
			l := newLoop(problem, source, options, Worker{Lanes: 1}, true)
			return l.estimates(nil)
		}
		agree(t, "the estimate", run(Options{}), run(Options{Tape: true}), 1e-9)
	})
}

// The halves of a step are not stacked with each other, so this also shows that stacking changes no bit.
func TestASecondCoreNeverChangesABit(t *testing.T) {
	compare := func(t *testing.T, seed uint64, problem model.Problem, source model.Source) {
		options := Options{ISA: kernel.Available()[int(seed)%len(kernel.Available())]}
		l := newLoop(problem, source, options, Worker{Lanes: 1, SpareCores: 1}, seed%3 == 1)
		run := func(w way) []float64 {
			return l.again(1).estimates(func(step *Rule, sizes []float64) error {
				return l.stepsBy(w, step, slices.Repeat([]float64{sizes[0] / 20}, 20))
			})
		}
		want := run(oneByOne)
		for _, w := range []way{inBlocks, drawingAhead, inHalves} {
			if !slices.Equal(run(w), want) {
				t.Errorf("way %d differs from single steps on %s", w, options.ISA.Name)
			}
		}
	}
	randomProblems(t, 24, compare)
	for seed := range uint64(4) {
		width := 33 + 7*int(seed)
		compare(t, seed, testcases.Meta(2*width, 3), testcases.Normals(nil, metaSample(1+int(seed), 2*width, 3)))
		compare(t, seed, testcases.WDRO(width, 40, width, 1), testcases.Normals([]model.Field{{Name: "context", Shape: []int{width}}}, []model.Field{{Name: "demand"}}))
	}
}

func TestPaddedRowsChangeNoBit(t *testing.T) {
	const rows, features, classes = 9, 128, 3
	rng, fields := rand.New(rand.NewPCG(1, 2)), metaSample(rows, features, classes)
	columns := model.Values{testcases.Draw(rng, "features", 0.1, 50, features), testcases.Draw(rng, "labels", 1, 50, classes)}
	table := must(datasets.NewTable(datasets.TableSpec{Parts: []datasets.Part{{Columns: columns, Batch: rows}, {Columns: columns, Batch: rows, Prefix: "val_"}}}))
	for _, source := range []model.Source{table, testcases.Normals(nil, fields)} {
		run := func(w way, lanes int) []float64 {
			l := newLoop(testcases.Meta(features, classes), source, Options{}, Worker{Lanes: lanes, SpareCores: 1}, false)
			if uses := l.program.usesOfEta((*l.first.compiled.Load().program)[1:2]); !slices.Contains(uses, draw.Padded) {
				t.Errorf("the uses of η are %v", uses)
			}
			return l.estimates(func(step *Rule, sizes []float64) error { return l.stepsBy(w, step, slices.Repeat(sizes, 5)) })
		}
		if want := run(oneByOne, 1); !slices.Equal(run(inBlocks, 3), want) || !slices.Equal(run(inHalves, 1), want) {
			t.Errorf("padded rows of a %T differ", source)
		}
	}
}

func TestLanesNeverChangeABit(t *testing.T) {
	randomProblems(t, 100, func(t *testing.T, seed uint64, problem model.Problem, source model.Source) {
		options := Options{ISA: kernel.Available()[int(seed)%len(kernel.Available())]}
		l := newLoop(problem, source, options, Worker{Lanes: 3}, false)
		if three := l.estimates(nil); !slices.Equal(three, l.again(1).estimates(nil)) {
			t.Errorf("three lanes differ from one on %s", options.ISA.Name)
		}
	})
}

func TestEveryPassMayBeOffOnEveryInstructionSet(t *testing.T) {
	variants := map[string]Options{"all passes": {}, "no hoisting": {NoHoisting: true}, "no joining": {NoJoining: true}}
	for _, name := range passes.Names() {
		variants["no "+name] = Options{Skip: passes.Skip{name}}
	}
	compare := func(t *testing.T, _ uint64, problem model.Problem, source model.Source) {
		plainGo := kernel.Available()[len(kernel.Available())-1]
		want := estimates(problem, source, Options{Skip: passes.Names(), NoHoisting: true, NoJoining: true, ISA: plainGo}, 1)
		for name, options := range variants {
			l := newLoop(problem, source, options, Worker{Lanes: 3}, false)
			for _, isa := range kernel.Available() {
				l.program.options.ISA = isa // Only the machines depend on it.
				agree(t, name+" on "+isa.Name, l.again(3).estimates(nil), want, 1e-9)
			}
		}
	}
	randomProblems(t, 16, compare)
	// Large enough for the layout and stacking passes to act.
	compare(t, 0, testcases.Meta(70, 3), testcases.Normals(nil, metaSample(2, 70, 3)))
	compare(t, 0, testcases.WDRO(40, 33, 20, 1), testcases.Normals([]model.Field{{Name: "context", Shape: []int{40}}}, []model.Field{{Name: "demand"}}))
}

func metaSample(rows, features, classes int) []model.Field {
	return []model.Field{
		{Name: "features", Shape: []int{rows, features}}, {Name: "labels", Shape: []int{rows, classes}},
		{Name: "val_features", Shape: []int{rows, features}}, {Name: "val_labels", Shape: []int{rows, classes}},
	}
}

func TestInnerStepsAllocateNothing(t *testing.T) {
	for seed := range uint64(30) {
		problem, source := testcases.Random(seed, false)
		l := newLoop(problem, source, Options{}, Worker{Lanes: 1}, false)
		sizes := slices.Repeat([]float64{0.001}, 6)
		drawer := l.Drawers[0]
		drawer.Seek(1, draw.ForContext, 1, 0)
		check(drawer.DrawContext())
		if allocations := testing.AllocsPerRun(3, func() {
			l.XChanged()
			check(l.Run(l.start))
			check(l.Steps(l.first, sizes[:1]))
			for range 2 { // The two blocks take turns, and the first run must meet both.
				check(l.stepsBy(inBlocks, l.first, sizes))
			}
			check(l.Draw())
			check(l.Run(l.last))
		}); allocations > 0 {
			t.Errorf("problem %d allocates %v times", seed, allocations)
		}
	}
}

func TestHessianProductsAgreeWithFiniteDifferences(t *testing.T) {
	randomProblems(t, 150, func(t *testing.T, seed uint64, problem model.Problem, source model.Source) {
		m := must(NewModel(problem, source.Schema(), Options{}))
		e := must(m.Somewhere(source, must(m.InitialX(seed)), seed))
		const step = 1e-6
		y := slices.Clone(e.Y)
		for _, c := range []struct {
			second, first Query
			out           []float64
		}{{HessianInY, Lower, e.GradY}, {HessianInX, LowerInX, e.GradX}} {
			at := func(q Query, distance float64) []float64 {
				floats.AddScaledTo(e.Y, y, distance, e.Z)
				check(e.Run(q))
				return slices.Clone(c.out)
			}
			want := at(c.first, step)
			floats.Sub(want, at(c.first, -step))
			floats.Scale(0.5/step, want)
			agree(t, fmt.Sprint("query ", c.second), at(c.second, 0), want, 1e-5)
		}
	})
}

func TestSecondOrderAndStartMatchReference(t *testing.T) {
	testcases.EachReference(t, func(t *testing.T, c testcases.Reference) {
		m := must(NewModel(c.Problem, c.Source().Schema(), Options{}))
		e := m.NewEvaluator()
		check(m.X.Pack(e.X, c.X.Values))
		check(m.Y.Pack(e.Y, c.Oracle.Y.Values))
		check(m.Y.Pack(e.Z, c.Oracle.V.Values))
		check(m.Eta.Pack(e.Eta, c.Eta.Values))
		check(m.Xi.Pack(e.Xi, c.Xi.Values))
		check(e.Run(StartY))
		testcases.Near(t, "y's start", m.Y.View(e.GradY), c.YStart.Values, 0)
		check(e.Run(HessianInY))
		testcases.Near(t, "∇²_yy g·v", m.Y.View(e.GradY), c.Oracle.HessYY.Values, 1e-10)
		check(e.Run(HessianInX))
		testcases.Near(t, "∇²_xy g·v", m.X.View(e.GradX), c.Oracle.HessXY.Values, 1e-10)
	})
}
