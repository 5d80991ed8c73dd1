package exec

import (
	"math/rand/v2"
	"testing"

	"gorgonia.org/gorgonia"

	"github.com/csbo/csbo/internal/compiler/importer"
	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/kernel"
	"github.com/csbo/csbo/internal/compiler/passes"
	"github.com/csbo/csbo/internal/compiler/prim"
	"github.com/csbo/csbo/internal/parallel"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/ops"
)

// BenchmarkConvolutionalNetwork runs the usual few-shot network forwards and backwards on 60 images.
func BenchmarkConvolutionalNetwork(b *testing.B) {
	program, slots := fewShotGradient(b)
	for i, cores := range []string{"one core", "two cores"} {
		m := New(program, Config{ISA: kernel.Best(), Lanes: 1, Slots: slots, Crew: parallel.NewCrew(i + 1)})
		run(b, m, 0)
		b.Run(cores, func(b *testing.B) {
			for b.Loop() {
				m.Changed(ir.Outer)
				run(b, m, 0)
			}
		})
	}
}

func fewShotGradient(b *testing.B) (ir.Program, map[string]Buffer) {
	var network model.Sequential
	for i, in := range []int{1, 32, 32, 32} {
		network.Layers = append(network.Layers,
			model.Conv2D{In: in, Out: 32, Size: 3, Padding: 1}, model.GroupNorm{Channels: 32}, model.Activation(ops.ReLU))
		if i < 3 {
			network.Layers = append(network.Layers, model.MaxPool2D{})
		}
	}
	inputs := []*ir.Node{ir.NewInput("images", prim.Shape{60, 1, 28, 28}, ir.Context, true)}
	for _, v := range network.Vars() {
		inputs = append(inputs, ir.NewInput(v.Name, prim.Shape(v.Shape), ir.Outer, false))
	}
	f, err := importer.Import(func(g *importer.Graph) *gorgonia.Node {
		nodes := map[string]*gorgonia.Node{}
		for _, input := range inputs {
			nodes[input.Slot] = g.Input(input)
		}
		return ops.Mean(ops.Square(network.Apply(model.NewInputs("x", nodes), nodes["images"])))
	})
	if err != nil {
		b.Fatal(err)
	}
	gradients, _ := ir.Gradients(passes.Skip{}.Tidy(f.Root), inputs[1:])

	var entry ir.Entry
	slots, rng := map[string]Buffer{}, rand.New(rand.NewPCG(1, 2))
	for i, input := range inputs {
		slots[input.Slot] = Buffer{Data: normals(rng, input.Size())}
		if slot := "gradient " + input.Slot; i > 0 {
			slots[slot], entry.Outputs = Buffer{Data: kernel.Alloc(input.Size())}, append(entry.Outputs, ir.Output{Slot: slot, Node: gradients[i-1]})
		}
	}
	program, err := passes.Skip{}.Optimise(ir.Program{entry})
	if err != nil {
		b.Fatal(err)
	}
	return program, slots
}
