package exec

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/kernel"
	"github.com/csbo/csbo/internal/compiler/passes"
	"github.com/csbo/csbo/internal/compiler/prim"
	"github.com/csbo/csbo/internal/parallel"
)

// twoSteps applies y ← next twice, from random inputs. It also counts the calls of a step.
func twoSteps(t *testing.T, y, next *ir.Node, config Config) (result []float64, calls int) {
	t.Helper()
	entry := entryOf(y.Slot, next)
	entry.Update = true
	program, err := passes.Skip{}.Optimise(ir.Program{entry})
	if err != nil {
		t.Fatal(err)
	}
	rng := rand.New(rand.NewPCG(1, 2))
	config.Slots = map[string]Buffer{}
	for _, n := range ir.Sort(y, next) {
		if n.Form == ir.Input && n.PerContext {
			config.Slots[n.Slot] = Buffer{Data: normals(rng, config.Lanes*n.Size()), Stride: n.Size()}
		} else if n.Form == ir.Input {
			config.Slots[n.Slot] = Buffer{Data: normals(rng, n.Size())}
		}
	}
	m := New(program, config)
	run(t, m, 0)
	run(t, m, 0)
	return config.Slots[y.Slot].Data, len(m.entries[0].calls)
}

func TestChainsAndGangsChangeNoBit(t *testing.T) {
	for _, size := range []int{1, large + 3, 3*elementsPerPart + 1} {
		shape := prim.Shape{size}
		y, a, c := ir.NewInput("y", shape, ir.Inner, true), ir.NewInput("a", shape, ir.Inner, false), ir.NewInput("c", nil, ir.Inner, true)
		first, second := build.Do(prim.Tanh, build.Do(prim.Mul, a, y)), build.Do(prim.Tanh, build.Do(prim.Div, y, build.Do(prim.Abs, c)))
		long := build.Do(prim.Mul, build.Do(prim.Sigmoid, build.Do(prim.StopGradient, first)), build.Do(prim.Softplus, second))
		total := build.Along(prim.Max, 0, long) // It ends a chain, and leaves a short one.
		next := build.Do(prim.Add, build.Do(prim.Mul, total, first), build.Do(prim.Mul, y, long))
		for _, isa := range kernel.Available() {
			for lanes := 1; lanes <= 2; lanes++ {
				want, apart := twoSteps(t, y, next, Config{ISA: isa, Lanes: lanes, NoJoining: true})
				got, joined := twoSteps(t, y, next, Config{ISA: isa, Lanes: lanes, Crew: parallel.NewCrew(4 - lanes)})
				if !slices.Equal(got, want) || joined >= apart {
					t.Errorf("size %d on %d lanes of %s: %d calls for %d, and equal is %t", size, lanes, isa.Name, joined, apart, slices.Equal(got, want))
				}
			}
		}
	}
}

func TestAViewIsItsSlice(t *testing.T) {
	for _, rows := range []int{3, large / 8} {
		y, a := ir.NewInput("y", prim.Shape{rows, 2, 9}, ir.Inner, true), ir.NewInput("a", prim.Shape{rows, 3, 9}, ir.Inner, false)
		step := func(read func(*ir.Node) *ir.Node) []float64 {
			product := build.Do(prim.Mul, build.Do(prim.Tanh, read(build.Slice(a, 1, 1, 2))), read(build.Slice(y, 1, 0, 1)))
			result, _ := twoSteps(t, y, build.Do(prim.Add, y, product), Config{ISA: kernel.Best(), Lanes: 2})
			return result
		}
		copied := step(func(n *ir.Node) *ir.Node { return build.Do(prim.StopGradient, n) })
		if !slices.Equal(step(func(n *ir.Node) *ir.Node { return n }), copied) {
			t.Errorf("views of %d rows differ from copies", rows)
		}
	}
}

func TestACrewChangesNoBitOfAProduct(t *testing.T) {
	for _, size := range [][3]int{{50, 130, 141}, {197, 67, 70}} {
		rows, in, out := size[0], size[1], size[2]
		y, a := ir.NewInput("y", prim.Shape{in, out}, ir.Inner, true), ir.NewInput("a", prim.Shape{rows, in}, ir.Inner, true)
		next := build.Do(prim.Sub, y, build.Product(a, true, build.Do(prim.Tanh, build.Product(a, false, y, false)), false))
		want, _ := twoSteps(t, y, next, Config{ISA: kernel.Best(), Lanes: 1})
		if got, _ := twoSteps(t, y, next, Config{ISA: kernel.Best(), Lanes: 1, Crew: parallel.NewCrew(3)}); !slices.Equal(got, want) {
			t.Errorf("three cores differ from one at the size %v", size)
		}
	}
}

func TestPairsChangeNoBit(t *testing.T) {
	for _, kind := range []prim.Kind{prim.LogSumExp, prim.LogSoftmax} {
		for axis := range 2 {
			y := ir.NewInput("y", prim.Shape{3, 7}, ir.Inner, true)
			next := build.Do(prim.Mul, build.Do(prim.Tanh, build.Along(prim.Softmax, axis, y)), build.Along(kind, axis, y))
			for _, isa := range kernel.Available() {
				for lanes := 1; lanes <= 2; lanes++ {
					want, apart := twoSteps(t, y, next, Config{ISA: isa, Lanes: lanes, NoJoining: true})
					got, joined := twoSteps(t, y, next, Config{ISA: isa, Lanes: lanes})
					if !slices.Equal(got, want) || joined >= apart {
						t.Errorf("%v along %d on %d lanes of %s: %d calls for %d, and equal is %t", kind, axis, lanes, isa.Name, joined, apart, slices.Equal(got, want))
					}
				}
			}
		}
	}
}

func TestAGramMatrixIsItsProduct(t *testing.T) {
	for _, size := range []int{2 * gramStrip, 2*gramStrip + 1, 7 * gramStrip} {
		y, a := ir.NewInput("y", prim.Shape{size, size}, ir.Inner, true), ir.NewInput("a", prim.Shape{140, size}, ir.Inner, true)
		step := func(other *ir.Node) []float64 {
			next := build.Do(prim.Maximum, build.Product(a, true, other, false), y)
			result, _ := twoSteps(t, y, next, Config{ISA: kernel.Best(), Lanes: 2})
			return result
		}
		if !slices.Equal(step(a), step(build.Do(prim.Kink, a))) {
			t.Errorf("aᵀa of %d columns differs from a's product with a copy", size)
		}
	}
}
