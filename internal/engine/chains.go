package engine

import (
	"errors"
	"math"
	"sync/atomic"

	"github.com/csbo/csbo/internal/compiler/exec"
	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/kernel"
	"github.com/csbo/csbo/model"
)

// ErrHalted says that a worker's Halt flag was raised.
var ErrHalted = errors.New("the run was halted")

// Worker is what a [Chains] runs with.
type Worker struct {
	Source model.Source
	// X is read where it is, and may change between contexts.
	X     []float64
	Lanes int
	// Halt interrupts the worker at its next sample.
	Halt *atomic.Bool
	// SpareCore lets a long run of steps use a second goroutine. It changes no bit.
	SpareCore bool
}

// Chains is one worker's inner loop, over several contexts side by side. Each
// context has a chain y and one chain z for each penalty.
type Chains struct {
	// Drawers draw each lane's data. Their ξ must be drawn before Start.
	Drawers []*Drawer

	loop      *Loop
	halt      *atomic.Bool
	memory    memory
	backend   backend
	beta      *float64
	pairs     []pair
	gradients exec.Buffer
	// relays has one for each number of running chains z, or is nil.
	relays    []*relay
	projected bool

	lanes, running int
}

// pair is a chain z with its penalty and the y that it is compared with.
type pair struct {
	y, z                    chain
	lambda, inverse, weight *float64
}

// chain is a copy of y for each lane.
type chain struct {
	buffers []exec.Buffer
	lanes   []model.Values
}

// backend runs an entry of the loop for a number of lanes and of pairs.
type backend interface {
	run(kind entryKind, lanes, count int) error
	changed(ir.Stage)
}

// NewChains allocates a worker's memory.
func (l *Loop) NewChains(w Worker) (*Chains, error) {
	c := &Chains{loop: l, halt: w.Halt, memory: memory{}, projected: l.ConstraintY().Binds()}
	c.memory.bind(l.X, "x", w.X, 0)
	c.gradients.Stride = (l.X.Size + 7) &^ 7
	c.gradients.Data = kernel.Alloc(w.Lanes * c.gradients.Stride)
	c.memory.bind(l.X, "gradient", c.gradients.Data, c.gradients.Stride)
	c.beta = c.memory.scalar("beta")
	xi, eta := c.memory.allocate(l.Xi, "xi", w.Lanes), c.memory.allocate(l.Eta, "eta", w.Lanes)
	for lane := range w.Lanes {
		c.Drawers = append(c.Drawers, NewDrawer(w.Source, l.Signature, l.Xi.lane(xi, lane), l.Eta.lane(eta, lane)))
	}
	for j := range l.pairs {
		c.pairs = append(c.pairs, pair{
			y: c.newChain(slotOf("y", j)), z: c.newChain(slotOf("z", j)),
			lambda:  c.memory.scalar(slotOf("lambda", j)),
			inverse: c.memory.scalar(slotOf("inverse", j)),
			weight:  c.memory.scalar(slotOf("weight", j)),
		})
	}
	if l.options.Tape {
		var err error
		c.backend, err = newTapeChains(c)
		return c, err
	}
	c.backend = &compiledChains{c, make([]*exec.Machine, w.Lanes+1)}
	if w.SpareCore && w.Lanes == 1 && !c.projected && l.halved() {
		c.relays = newRelays(c)
	}
	return c, nil
}

func (c *Chains) newChain(owner string) chain {
	ch := chain{buffers: c.memory.allocate(c.loop.Y, owner, len(c.Drawers))}
	for lane := range c.Drawers {
		ch.lanes = append(ch.lanes, c.loop.Y.lane(ch.buffers, lane))
	}
	return ch
}

func (ch chain) copyFrom(other chain, lanes int) {
	for i, from := range other.buffers {
		copy(ch.buffers[i].Data, from.Data[:lanes*from.Stride])
	}
}

func (ch chain) sumSquares(lane int) (sum float64) {
	for _, t := range ch.lanes[lane] {
		sum += kernel.Best().SumSquares(t.Data)
	}
	return sum
}

// XChanged must follow each change of x.
func (c *Chains) XChanged() { c.changed(ir.Outer) }

func (c *Chains) changed(stage ir.Stage) {
	c.backend.changed(stage)
	for _, r := range c.relays {
		r.changed(stage)
	}
}

// Start puts y, and one z for each penalty, at y's start in the first lanes.
func (c *Chains) Start(lanes int, penalties ...float64) error {
	c.lanes, c.running = lanes, len(penalties)
	for j, lambda := range penalties {
		*c.pairs[j].lambda, *c.pairs[j].inverse = lambda, 1/lambda
	}
	c.changed(ir.Context)
	return c.move(startEntry)
}

// Running counts the chains z that Steps moves.
func (c *Chains) Running() int { return c.running }

// Form is the loop's.
func (c *Chains) Form() Form { return c.loop.form }

// Draw gives each lane its next η.
func (c *Chains) Draw() error {
	if c.halt.Load() {
		return ErrHalted
	}
	for _, drawer := range c.Drawers[:c.lanes] {
		if err := drawer.DrawSample(); err != nil {
			return err
		}
	}
	return nil
}

// Steps moves every running chain by a step of each size, each on a fresh η.
func (c *Chains) Steps(sizes []float64) error {
	if c.relays != nil && c.running > 0 {
		return c.relays[c.running-1].steps(sizes)
	}
	return c.stepsAlone(sizes)
}

func (c *Chains) stepsAlone(sizes []float64) error {
	for _, *c.beta = range sizes {
		if err := c.Draw(); err != nil {
			return err
		}
		if err := c.move(stepEntry); err != nil {
			return err
		}
	}
	return nil
}

// move runs an entry that sets the running chains, and projects them.
func (c *Chains) move(kind entryKind) error {
	err := c.backend.run(kind, c.lanes, c.running)
	if !c.projected {
		return err
	}
	constraint := c.loop.ConstraintY()
	for j, pair := range c.pairs[:c.running] {
		for lane := 0; lane < c.lanes && err == nil; lane++ {
			if err = constraint.Project(pair.z.lanes[lane]); err == nil && j < c.loop.runningY(c.running) {
				err = constraint.Project(pair.y.lanes[lane])
			}
		}
	}
	return err
}

// StopLast ends the last running z, which must not be the first, and keeps y as it is now for it.
func (c *Chains) StopLast() {
	if c.running--; c.loop.form != Symmetric {
		c.pairs[c.running].y.copyFrom(c.pairs[0].y, c.lanes)
	}
}

// Gradient computes Σ_j weights[j]·∇_x L(x, z_j, y_j, λ_j) on the η last drawn,
// once all but the first z have stopped.
func (c *Chains) Gradient(weights ...float64) error {
	for j, weight := range weights {
		*c.pairs[j].weight = weight
	}
	return c.backend.run(gradientEntry, c.lanes, len(weights))
}

// Result is a lane's gradient, in x's layout.
func (c *Chains) Result(lane int) []float64 { return c.gradients.Lane(lane, c.loop.X.Size) }

// Norm is the length of a lane's y and running chains z together.
func (c *Chains) Norm(lane int) float64 {
	sum := c.pairs[0].y.sumSquares(lane)
	for _, pair := range c.pairs[:c.running] {
		sum += pair.z.sumSquares(lane)
	}
	return math.Sqrt(sum)
}

// compiledChains has a machine for each number of lanes that has been used.
type compiledChains struct {
	*Chains
	machines []*exec.Machine
}

func (c *compiledChains) run(kind entryKind, lanes, count int) error {
	if c.machines[lanes] == nil {
		c.machines[lanes] = c.loop.newMachine(c.loop.program, c.memory, lanes)
	}
	return c.machines[lanes].Run(c.loop.index[kind][count])
}

func (c *compiledChains) changed(stage ir.Stage) {
	for _, machine := range c.machines {
		if machine != nil {
			machine.Changed(stage)
		}
	}
}

func (m *Model) newMachine(program ir.Program, slots memory, lanes int) *exec.Machine {
	return exec.New(program, exec.Config{ISA: m.options.ISA, Lanes: lanes, Slots: slots, NoHoisting: m.options.NoHoisting})
}
