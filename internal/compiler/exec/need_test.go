package exec

import (
	"runtime"
	"testing"

	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/kernel"
	"github.com/csbo/csbo/internal/compiler/prim"
)

func TestNeedIsWhatAMachineAllocates(t *testing.T) {
	const size, lanes = 1 << 15, 3
	b, shape := ir.Build, prim.Shape{size}
	x, y := ir.NewInput("x", shape, ir.Outer, false), ir.NewInput("y", shape, ir.Inner, true)
	hoisted, long := b.Do(prim.Exp, b.Do(prim.Neg, x)), y
	for range 10 {
		long = b.Do(prim.Mul, b.Do(prim.Tanh, long), b.Do(prim.Add, long, hoisted))
	}
	program := ir.Program{
		{Outputs: []ir.Output{{Slot: "sum", Node: b.Along(prim.Sum, 0, long)}}},
		{Outputs: []ir.Output{{Slot: "sum", Node: b.Along(prim.Sum, 0, b.Along(prim.LogSoftmax, 0, b.Do(prim.Mul, y, hoisted)))}}},
	}
	m := New(program, Config{ISA: kernel.Best(), Lanes: lanes, Slots: map[string]Buffer{
		"x": {Data: kernel.Alloc(size)}, "y": {Data: kernel.Alloc(lanes * size), Stride: size}, "sum": {Data: kernel.Alloc(lanes), Stride: 1}}})
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	m.Prepare(0)
	m.Prepare(1)
	runtime.ReadMemStats(&after)
	taken, need := float64(after.TotalAlloc-before.TotalAlloc)/8, Need(program, lanes)
	if need < 0.9*taken || need > 1.1*taken || need > lanes*MostNeed(program) {
		t.Errorf("the need is %v numbers and its bound %v, but the machine took %v", need, lanes*MostNeed(program), taken)
	}
}
