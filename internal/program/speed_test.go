package program

import (
	"testing"
	"time"

	"github.com/csbo/csbo/internal/draw"
	"github.com/csbo/csbo/internal/testcases"
	"github.com/csbo/csbo/model"
)

type paperModel struct {
	name    string
	problem model.Problem
	source  model.Source
}

func paperModels() []paperModel {
	return []paperModel{
		{"meta", testcases.Meta(512, 10), testcases.Normals(nil, metaSample(1, 512, 10))},
		{"wdro", testcases.WDRO(100, 64, 32, 1), testcases.Normals([]model.Field{{Name: "context", Shape: []int{100}}}, []model.Field{{Name: "demand"}})},
	}
}

// stepper compiles a model, and returns one step of y and z on a fixed sample.
func (p paperModel) stepper(options Options) func() {
	l := newLoop(p.problem, p.source, options, Worker{Lanes: 1}, false)
	l.Drawers[0].Seek(0, draw.ForContext, 1, 0)
	check(l.Drawers[0].Probe())
	check(l.Run(l.start))
	l.Set(l.program.StepSize, 1e-7)
	step := func() { check(l.Run(l.first)) }
	step()
	return step
}

// BenchmarkInnerStep times the compiled engine, and reports how many times as long the tape takes in the same run.
func BenchmarkInnerStep(b *testing.B) {
	for _, p := range paperModels() {
		b.Run(p.name, func(b *testing.B) {
			const tapeSteps = 1000
			onTape, compiled := p.stepper(Options{Tape: true}), p.stepper(Options{})
			began := time.Now()
			for range tapeSteps {
				onTape()
			}
			tape := float64(time.Since(began)) / tapeSteps
			b.ReportAllocs()
			for b.Loop() {
				compiled()
			}
			b.ReportMetric(tape*float64(b.N)/float64(b.Elapsed()), "tape/compiled")
		})
	}
}

// BenchmarkCompile goes from a problem to the first inner step of a loop with two penalties.
func BenchmarkCompile(b *testing.B) {
	tenTimes := []paperModel{
		{"meta×10", testcases.Meta(5120, 10), testcases.Normals(nil, metaSample(1, 5120, 10))},
		{"wdro×10", testcases.WDRO(1000, 64, 32, 1), testcases.Normals([]model.Field{{Name: "context", Shape: []int{1000}}}, []model.Field{{Name: "demand"}})},
	}
	for _, p := range append(paperModels(), tenTimes...) {
		b.Run(p.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				p.stepper(Options{})
			}
		})
	}
}
