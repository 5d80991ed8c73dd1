package program

import (
	"errors"
	"math"
	"sync/atomic"

	"github.com/csbo/csbo/internal/compiler/exec"
	"github.com/csbo/csbo/internal/compiler/ir"
	"github.com/csbo/csbo/internal/compiler/kernel"
	"github.com/csbo/csbo/internal/draw"
	"github.com/csbo/csbo/internal/memory"
	"github.com/csbo/csbo/internal/parallel"
	"github.com/csbo/csbo/model"
)

// ErrHalted says that a worker's Halt flag was raised.
var ErrHalted = errors.New("the run was halted")

// Worker is what [Lanes] run with.
type Worker struct {
	Source model.Source
	// X is read where it is, and may change between contexts.
	X     []float64
	Lanes int
	// Eta, if it is not nil, is the only lane's η, and is read where it is. There are then no drawers.
	Eta model.Values
	// Halt interrupts the worker at its next sample.
	Halt *atomic.Bool
	// SpareCores may share a long run of steps, large ops and batches of images. That changes no bit.
	SpareCores int
}

// Lanes is one worker's memory for a program, with a context in each lane.
type Lanes struct {
	// Drawers draw each lane's data.
	Drawers []*draw.Drawer
	// Work adds up the samples drawn and the rules run.
	Work Work

	program *Program
	worker  Worker
	memory  slotMemory
	stores  []store
	// used is the number of lanes that rules run on.
	used      int
	projected bool
	// drawn says that the lanes hold the only samples that their contexts have.
	drawn bool

	// lastEntry is that of the last rule run. keys and rows are for sorting a sparse result.
	lastEntry int
	keys      []uint64
	rows      [][]float64

	machines []machine
	crew     *parallel.Crew
	prepared map[blockwiseKey]*blockwise
	// eta is the frame that rules read, and blocks hold those of the steps to come.
	frame  draw.Frame
	eta    []float64
	blocks [2]*draw.Block
}

// store is a variable's memory: one buffer, or for a chain one for each tensor and a view of each lane.
type store struct {
	buffers []exec.Buffer
	views   []model.Values
}

// machine runs a compiled program on a number of lanes. A stepper's own has neither, so that no other rule finds it.
type machine struct {
	*exec.Machine
	program *ir.Program
	lanes   int
}

// NewLanes allocates a worker's memory, all zeros, unless it would not fit with the rules compiled so far.
func (p *Program) NewLanes(w Worker) (*Lanes, error) {
	if err := p.Check(1, w.Lanes, 0); err != nil {
		return nil, err
	}
	l := p.allocate(w)
	l.memory.allocate(p.Xi, "xi", w.Lanes)
	if l.crew = parallel.NewCrew(1 + w.SpareCores); w.Eta != nil {
		for i, t := range w.Eta {
			l.memory[slot(p.Eta, "eta", i)] = exec.Buffer{Data: t.Data, Stride: len(t.Data)}
		}
		return l, nil
	}
	l.frame = draw.NewFrame(p.Eta, w.Lanes, nil)
	l.eta, l.blocks = l.memory.allocateFrame(p.Eta, l.frame), [2]*draw.Block{draw.NewBlock(l.frame), draw.NewBlock(l.frame)}
	for lane := range w.Lanes {
		l.Drawers = append(l.Drawers, draw.NewDrawer(w.Source, p.Signature, l.memory.view(p.Xi, "xi", lane), l.memory.view(p.Eta, "eta", lane)))
	}
	return l, nil
}

// allocate leaves out ξ and η.
func (p *Program) allocate(w Worker) *Lanes {
	l := &Lanes{program: p, worker: w, memory: slotMemory{}, used: w.Lanes, projected: p.SetY().Binds(), prepared: map[blockwiseKey]*blockwise{}}
	l.memory.bind(p.X, "x", w.X, 0)
	for _, v := range p.variables {
		l.stores = append(l.stores, l.newStore(v))
	}
	l.allocateScatters()
	return l
}

func (l *Lanes) newStore(v *variable) (s store) {
	if v.chain {
		s.buffers = l.memory.allocate(*v.layout, v.name, l.worker.Lanes)
		for lane := range l.worker.Lanes {
			s.views = append(s.views, l.memory.view(*v.layout, v.name, lane))
		}
		return s
	}
	size := 1
	if v.layout != nil {
		size = laneStride(v.layout.Size)
	}
	if v == l.program.result {
		size = laneStride(v.layout.Size + 1)
	}
	buffer := exec.Buffer{Data: kernel.Alloc(size)}
	if !v.shared {
		buffer = exec.Buffer{Data: kernel.Alloc(l.worker.Lanes * size), Stride: size}
	}
	if l.memory[v.name] = buffer; v.layout != nil {
		l.memory.bind(*v.layout, v.name, buffer.Data, buffer.Stride)
	}
	return store{buffers: []exec.Buffer{buffer}}
}

// laneStride starts each lane of a long vector on a cache line.
func laneStride(size int) int {
	const line, long = 8, 32
	if size < long {
		return size
	}
	return (size + line - 1) &^ (line - 1)
}

// Data names one lane's ξ and η, for a caller that fills them without the drawers.
func (l *Lanes) Data(lane int) (xi, eta model.Values) {
	return l.memory.view(l.program.Xi, "xi", lane), l.memory.view(l.program.Eta, "eta", lane)
}

// Numbers is a scalar's memory: one number for a parameter, or else one for each lane.
func (l *Lanes) Numbers(a *Scalar) []float64 { return l.stores[a.variable.index].buffers[0].Data }

// Set gives a parameter a value.
func (l *Lanes) Set(a *Scalar, value float64) { l.Numbers(a)[0] = value }

// Flat is one lane's memory of a vector that is not a chain.
func (l *Lanes) Flat(v *Vector, lane int) []float64 {
	return l.stores[v.variable.index].buffers[0].Lane(lane, v.variable.layout.Size)
}

// Tensors is a chain's memory, with the lanes of each tensor in a row. They may be [Rule.Transposed].
func (l *Lanes) Tensors(chain *Vector) []exec.Buffer { return l.stores[chain.variable.index].buffers }

// Copy sets one chain to another.
func (l *Lanes) Copy(to, from *Vector) {
	for i, buffer := range l.Tensors(from) {
		copy(l.Tensors(to)[i].Data, buffer.Data[:l.used*buffer.Stride])
	}
}

// Mean sets out to the mean over the lanes of a vector that is not a chain.
func (l *Lanes) Mean(out []float64, v *Vector) {
	clear(out)
	for lane := range l.used {
		kernel.Best().AddScaled(out, out, 1/float64(l.used), l.Flat(v, lane))
	}
}

// SumSquares is the squared length of one lane of a chain.
func (l *Lanes) SumSquares(chain *Vector, lane int) float64 {
	return l.sumSquares(chain.variable, lane)
}

func (l *Lanes) sumSquares(chain *variable, lane int) (sum float64) {
	for _, t := range l.stores[chain.index].views[lane] {
		sum += kernel.Best().SumSquares(t.Data)
	}
	return sum
}

// Norm is the length, in one lane, of all the chains that a step sets.
func (l *Lanes) Norm(step *Rule, lane int) float64 {
	sum := 0.0
	for _, set := range step.sets {
		sum += l.sumSquares(set.to, lane)
	}
	return math.Sqrt(sum)
}

// XChanged must follow each change of x.
func (l *Lanes) XChanged() { l.changed(ir.Outer) }

// SteadyChanged must follow each change of a [Program.SteadyLikeY].
func (l *Lanes) SteadyChanged() { l.changed(ir.Context) }

// Begin must follow each change of ξ. From then on, rules run on that many lanes.
func (l *Lanes) Begin(lanes int) {
	l.used, l.drawn = lanes, false
	l.changed(ir.Context)
}

// Used is the number of lanes that rules run on.
func (l *Lanes) Used() int { return l.used }

func (l *Lanes) changed(stage ir.Stage) {
	for _, m := range l.machines {
		m.Changed(stage)
	}
}

// Halted returns [ErrHalted] once the worker must stop.
func (l *Lanes) Halted() error {
	if l.worker.Halt.Load() {
		return ErrHalted
	}
	return nil
}

// Draw gives each lane its next η.
func (l *Lanes) Draw() error {
	l.Work.Samples += int64(l.used)
	return l.draw()
}

func (l *Lanes) draw() error {
	if err := l.Halted(); err != nil {
		return err
	}
	if l.drawn {
		return nil
	}
	l.drawn = l.program.options.FixedSamples
	for _, drawer := range l.Drawers[:l.used] {
		if err := drawer.DrawSample(); err != nil {
			return err
		}
	}
	return nil
}

// Run applies a rule on the η last drawn.
func (l *Lanes) Run(r *Rule) error { return l.RunCounting(r, l.used) }

// RunCounting is Run where only some lanes do work that counts, as when the others stand still.
func (l *Lanes) RunCounting(r *Rule, lanes int) (err error) {
	c := r.compiled.Load()
	if c == nil {
		if c, err = r.compileOnce(); err != nil {
			return err
		}
	}
	l.Work.AddTimes(int64(lanes), &c.work)
	l.lastEntry = c.entry
	m, err := l.machine(c)
	if err != nil {
		return err
	}
	return l.apply(r, m, c.entry)
}

// apply runs a rule's entry, and projects the chains that it set.
func (l *Lanes) apply(r *Rule, m *exec.Machine, entry int) error {
	if err := m.Run(entry); err != nil || !l.projected {
		return err
	}
	for _, set := range r.sets {
		for lane := 0; lane < l.used && set.to.chain; lane++ {
			if err := l.program.SetY().Project(l.stores[set.to.index].views[lane]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (l *Lanes) machine(c *compiledRule) (*exec.Machine, error) {
	for _, m := range l.machines {
		if m.program == c.program && m.lanes == l.used {
			return m.Machine, nil
		}
	}
	m := machine{l.program.newMachine(*c.program, l.memory, l.used, l.crew), c.program, l.used}
	return m.Machine, memory.Allocate(c.plan.bytes(1, l.used), l.program.cause, func() {
		m.Prepare(c.entry)
		l.machines = append(l.machines, m)
	})
}

func (m *Model) newMachine(program ir.Program, slots slotMemory, lanes int, crew *parallel.Crew) *exec.Machine {
	return exec.New(program, exec.Config{ISA: m.options.ISA, Lanes: lanes, Slots: slots, NoHoisting: m.options.NoHoisting, NoJoining: m.options.NoJoining, Crew: crew})
}
