package program

import (
	"fmt"
	"maps"

	"github.com/csbo/csbo/internal/compiler/exec"
	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/passes"
	"github.com/csbo/csbo/internal/draw"
	"github.com/csbo/csbo/internal/parallel"
)

// pipeline runs the two halves of a forked step on two cores. They need only each
// other's samples, so one core draws into a ring and runs its half, and the other follows.
type pipeline struct {
	*Lanes
	rule          *Rule
	ring          []draw.Target
	first, second half
	sizes         []float64
	cycles        int

	stages *parallel.Pipeline
	race   parallel.Race
}

// half is one core's part of a step, with an entry for each place in the ring.
type half struct {
	*exec.Machine
	size *float64
}

func (l *Lanes) pipeline(r *Rule) *pipeline {
	if l.pipelines[r] == nil {
		c := r.compiled.Load()
		l.pipelines[r] = &pipeline{Lanes: l, rule: r, cycles: passes.Cycles((*c.program)[c.entry])}
		l.pipelines[r].prepare((*c.program)[c.halves:])
	}
	return l.pipelines[r]
}

func (p *pipeline) prepare(halves ir.Program) {
	const ringDoubles, longestRing = 8192, 16
	eta, slots := p.program.Eta, maps.Clone(p.memory)
	p.ring = make([]draw.Target, min(max(ringDoubles/(eta.Size+1), 2), longestRing))
	renames := make([]map[string]*ir.Node, len(p.ring))
	for i := range p.ring {
		place := fmt.Sprint("eta", i)
		slots.allocate(eta, place, 1)
		p.ring[i], renames[i] = draw.NewTarget(eta, slots.view(eta, place, 0)), map[string]*ir.Node{}
		for k, input := range inputs(eta, place, ir.Inner, true) {
			renames[i][slot(eta, "eta", k)] = input
		}
	}
	newHalf := func(entry ir.Entry) half {
		var program ir.Program
		for _, rename := range renames {
			program = append(program, ir.Program{entry}.Map(ir.Substitute(rename))...)
		}
		own, size := maps.Clone(slots), make([]float64, 8) // a cache line of its own
		own[p.program.StepSize.variable.name] = exec.Buffer{Data: size}
		return half{p.program.newMachine(program, own, 1, false), &size[0]}
	}
	p.first, p.second = newHalf(halves[0]), newHalf(halves[1])
	p.stages = parallel.NewPipeline(len(p.ring), p.drawIntoRing,
		func(step int) error { return p.run(p.first, step) }, func(step int) error { return p.run(p.second, step) })
	p.race.Ways = [2]func([]float64) error{p.stepsOnTwoCores, func(sizes []float64) error { return p.stepsAlone(p.rule, sizes) }}
}

func (p *pipeline) changed(stage ir.Stage) {
	p.first.Changed(stage)
	p.second.Changed(stage)
}

// steps lets the clock choose, since whether two cores pay depends on the model,
// the caches and what else is running, and the bits are the same either way.
func (p *pipeline) steps(sizes []float64) error {
	const worthWaking, fairTrial = 200_000, 1_000_000 // cycles
	if len(sizes)*p.cycles < worthWaking || len(sizes) < 2*len(p.ring) {
		return p.stepsAlone(p.rule, sizes)
	}
	return p.race.Run(sizes, max(fairTrial/p.cycles, 4*len(p.ring)))
}

func (p *pipeline) stepsOnTwoCores(sizes []float64) error {
	p.sizes = sizes
	return p.stages.Run(len(sizes))
}

func (p *pipeline) drawIntoRing(step int) error {
	if err := p.Halted(); err != nil {
		return err
	}
	return p.Drawers[0].DrawInto(&p.ring[step%len(p.ring)])
}

func (p *pipeline) run(h half, step int) error {
	*h.size = p.sizes[step]
	return h.Run(step % len(p.ring))
}
