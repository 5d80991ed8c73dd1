package engine

import (
	"math"

	"github.com/csbo/csbo/internal/exec"
	"github.com/csbo/csbo/internal/ir"
	"github.com/csbo/csbo/internal/kernel"
	"github.com/csbo/csbo/model"
)

// Chains is one worker's inner loop, over several contexts side by side. Each
// context has a chain y and one chain z for each penalty.
type Chains struct {
	// Drawers fill each lane's ξ before Start, and its η before Step and Gradient.
	Drawers []*Drawer

	loop      *Loop
	memory    memory
	backend   backend
	beta      *float64
	pairs     []pair
	gradients exec.Buffer

	lanes, started, running int
}

// pair is a chain z with its penalty and the y that it is compared with.
type pair struct {
	y, z                    []exec.Buffer
	lambda, inverse, weight *float64
}

// backend runs an entry of the loop for a number of lanes and of chains z.
type backend interface {
	run(entry, lanes, count int) error
	changed(ir.Stage)
}

// NewChains reads x, which the caller may change between contexts, from the given vector.
func (l *Loop) NewChains(source model.Source, x []float64, lanes int) (*Chains, error) {
	c := &Chains{loop: l, memory: memory{}}
	c.memory.bind(l.X, "x", x, 0)
	c.gradients.Stride = (l.X.Size + 7) &^ 7
	c.gradients.Data = kernel.Alloc(lanes * c.gradients.Stride)
	c.memory.bind(l.X, "gradient", c.gradients.Data, c.gradients.Stride)
	c.beta = c.memory.scalar("beta")
	xi, eta := c.memory.allocate(l.Xi, "xi", lanes), c.memory.allocate(l.Eta, "eta", lanes)
	for lane := range lanes {
		c.Drawers = append(c.Drawers, NewDrawer(source, l.Signature, l.Xi.lane(xi, lane), l.Eta.lane(eta, lane)))
	}
	for j := range l.penalties {
		c.pairs = append(c.pairs, pair{
			y: c.memory.allocate(l.Y, slotOf("y", j), lanes), z: c.memory.allocate(l.Y, slotOf("z", j), lanes),
			lambda:  c.memory.scalar(slotOf("lambda", j)),
			inverse: c.memory.scalar(slotOf("inverse", j)),
			weight:  c.memory.scalar(slotOf("weight", j)),
		})
	}
	if !l.options.Tape {
		c.backend = &compiledChains{c, make([]*exec.Machine, lanes+1)}
		return c, nil
	}
	var err error
	c.backend, err = newTapeChains(c)
	return c, err
}

// XChanged must follow each change of x.
func (c *Chains) XChanged() { c.backend.changed(ir.Outer) }

// Start puts y, and one z for each penalty, at y's start in the first lanes.
func (c *Chains) Start(lanes int, penalties ...float64) error {
	c.lanes, c.started, c.running = lanes, len(penalties), len(penalties)
	for j, lambda := range penalties {
		*c.pairs[j].lambda, *c.pairs[j].inverse = lambda, 1/lambda
	}
	c.backend.changed(ir.Context)
	return c.backend.run(startEntry, lanes, c.started)
}

// Running counts the chains z that Step moves.
func (c *Chains) Running() int { return c.running }

// Step moves y and each running z by one step of size beta.
func (c *Chains) Step(beta float64) error {
	*c.beta = beta
	return c.backend.run(stepEntry, c.lanes, c.running)
}

// StopLast ends the last running z, which must not be the first, and keeps y as it is now for it.
func (c *Chains) StopLast() {
	c.running--
	for i, y := range c.pairs[0].y {
		copy(c.pairs[c.running].y[i].Data, y.Data[:c.lanes*y.Stride])
	}
}

// Gradient computes Σ_j weights[j]·∇_x L(x, z_j, y_j, λ_j), once all but the first z have stopped.
func (c *Chains) Gradient(weights ...float64) error {
	for j, weight := range weights {
		*c.pairs[j].weight = weight
	}
	return c.backend.run(gradientEntry, c.lanes, c.started)
}

// Result is a lane's gradient, in x's layout.
func (c *Chains) Result(lane int) []float64 { return c.gradients.Lane(lane, c.loop.X.Size) }

// Norm is the length of a lane's y and running chains z together.
func (c *Chains) Norm(lane int) float64 {
	sum := 0.0
	add := func(chain []exec.Buffer) {
		for _, t := range chain {
			sum += kernel.Best().SumSquares(t.Lane(lane, t.Stride))
		}
	}
	add(c.pairs[0].y)
	for _, pair := range c.pairs[:c.running] {
		add(pair.z)
	}
	return math.Sqrt(sum)
}

// compiledChains has a machine for each number of lanes that has been used.
type compiledChains struct {
	*Chains
	machines []*exec.Machine
}

func (c *compiledChains) run(entry, lanes, count int) error {
	if c.machines[lanes] == nil {
		c.machines[lanes] = c.loop.newMachine(c.loop.program, c.memory, lanes)
	}
	return c.machines[lanes].Run((count-1)*entriesPerCount + entry)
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
