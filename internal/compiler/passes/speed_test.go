package passes

import (
	"fmt"
	"testing"

	"github.com/csbo/csbo/internal/compiler/exec"
	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/kernel"
	"github.com/csbo/csbo/internal/compiler/prim"
)

// BenchmarkDepth differentiates, optimises and plans a gradient step on a
// network. The time for each layer should not grow with their number.
func BenchmarkDepth(b *testing.B) {
	for _, depth := range []int{1, 10, 100, 1000} {
		b.Run(fmt.Sprint(depth), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				program := gradientStep(depth)
				slots := map[string]exec.Buffer{"rows": {Data: make([]float64, 4*8)}}
				for _, output := range program[0].Outputs {
					slots[output.Slot] = exec.Buffer{Data: make([]float64, output.Node.Size())}
				}
				program, err := Skip{}.Optimise(program)
				if err != nil {
					b.Fatal(err)
				}
				if err := exec.New(program, exec.Config{ISA: kernel.Best(), Lanes: 1, Slots: slots}).Run(0); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*depth), "µs/layer")
		})
	}
}

func gradientStep(depth int) ir.Program {
	var weights []*ir.Node
	h, cost := ir.NewInput("rows", prim.Shape{4, 8}, ir.Inner, false), build.Scalar(0)
	for layer := range depth {
		w := ir.NewInput(fmt.Sprint("w", layer), prim.Shape{8, 8}, ir.Inner, false)
		w.Group, weights = w.Slot, append(weights, w)
		h = build.Do(prim.Add, h, build.Do(prim.Tanh, build.Product(h, false, w, false)))
		cost = build.Do(prim.Add, cost, build.Reduce(prim.Sum, build.Do(prim.Square, w), 0, 1))
	}
	gradients, _ := ir.Gradients(Skip{}.Tidy(build.Do(prim.Add, cost, build.Reduce(prim.Sum, h, 0, 1))), weights)
	step := ir.Entry{Update: true}
	for i, w := range weights {
		step.Outputs = append(step.Outputs, ir.Output{Slot: w.Slot, Group: w.Group, Node: build.Do(prim.Sub, w, build.Scale(0.01, gradients[i]))})
	}
	return ir.Program{step}
}
