package engine

import (
	"fmt"
	"maps"

	"github.com/csbo/csbo/internal/compiler/exec"
	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/passes"
	"github.com/csbo/csbo/internal/parallel"
)

// relay runs one context on two cores. The chains need only each other's
// samples, so a helper draws them into a ring and moves y, while z follows.
type relay struct {
	*Chains
	ring   []target
	y, z   half
	sizes  []float64
	cycles int

	pipeline *parallel.Pipeline
	race     parallel.Race
}

// half is one core's part of a step, with an entry for each place in the ring.
type half struct {
	*exec.Machine
	beta *float64
}

func newRelays(c *Chains) (relays []*relay) {
	const ringDoubles, longestRing = 8192, 16
	l := c.loop
	ring, slots := make([]target, min(max(ringDoubles/(l.Eta.Size+1), 2), longestRing)), maps.Clone(c.memory)
	renames := make([]map[string]*ir.Node, len(ring))
	for i := range ring {
		owner := fmt.Sprint("eta", i)
		ring[i], renames[i] = newTarget(l.Eta, l.Eta.lane(slots.allocate(l.Eta, owner, 1), 0)), map[string]*ir.Node{}
		for k, input := range l.Eta.inputs(owner, ir.Inner, true) {
			renames[i][l.Eta.slot("eta", k)] = input
		}
	}
	newHalf := func(entry ir.Entry) half {
		var program ir.Program
		for _, rename := range renames {
			program = append(program, ir.Program{entry}.Map(ir.Substitute(rename))...)
		}
		own := maps.Clone(slots)
		return half{l.newMachine(program, own, 1), own.scalar("beta")}
	}
	for count := 1; count <= l.pairs; count++ {
		r := &relay{
			Chains: c, ring: ring, cycles: passes.Cycles(l.entry(stepEntry, count)),
			y: newHalf(l.entry(stepYEntry, count)), z: newHalf(l.entry(stepZEntry, count)),
		}
		r.pipeline = parallel.NewPipeline(len(ring), r.draw, r.stepY, r.stepZ)
		r.race.Ways = [2]func([]float64) error{r.stepsRelayed, c.stepsAlone}
		relays = append(relays, r)
	}
	return relays
}

func (r *relay) changed(stage ir.Stage) {
	r.y.Changed(stage)
	r.z.Changed(stage)
}

// steps lets the clock choose, since whether two cores pay depends on the model,
// the caches and what else is running, and the bits are the same either way.
func (r *relay) steps(sizes []float64) error {
	const worthWaking, fairTrial = 200_000, 1_000_000 // cycles
	if len(sizes)*r.cycles < worthWaking || len(sizes) < 2*len(r.ring) {
		return r.stepsAlone(sizes)
	}
	return r.race.Run(sizes, max(fairTrial/r.cycles, 4*len(r.ring)))
}

func (r *relay) stepsRelayed(sizes []float64) error {
	r.sizes = sizes
	return r.pipeline.Run(len(sizes))
}

func (r *relay) draw(step int) error {
	if r.halt.Load() {
		return ErrHalted
	}
	return r.Drawers[0].drawInto(&r.ring[step%len(r.ring)])
}

func (r *relay) stepY(step int) error {
	*r.y.beta = r.sizes[step]
	return r.y.Run(step % len(r.ring))
}

func (r *relay) stepZ(step int) error {
	*r.z.beta = r.sizes[step]
	return r.z.Run(step % len(r.ring))
}
