// Package contexts loads contexts, solves their lower levels and sums the results. Auto, the
// yardstick and the adapter all go through it, and so mean one problem by f and g: their
// expectations over samples of the shape that the source declares.
package contexts

import (
	"math/bits"
	"slices"
	"sync"

	"github.com/csbo/csbo/internal/draw"
	"github.com/csbo/csbo/internal/layout"
	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/solvers/internal/lower"
)

// Access is how a context's expectation over η is taken.
type Access int

// The kinds of access.
const (
	// OneSample is for no η, or for an episode: a sample is the whole context.
	OneSample Access = iota
	// AllRows reads a table's rows where they are.
	AllRows
	// ManySamples draws a number of samples, which then stand for the context.
	ManySamples
)

// Sizes of a context, in numbers: of its η, and of what f and g compute from that.
const (
	// MostResident numbers of η are copied into a lane once for each solve: 8 MB.
	MostResident, mostResidentValues = 1 << 20, 1 << 22
	// The interior-point method needs them all at once, and takes about 200 bytes for each of up to mostLifted.
	mostLifted = 1 << 23
	// A larger context is read in blocks that fit in a second-level cache.
	blockSize, blockValues = 1 << 15, 1 << 17
	// A table's only context is held in up to mostHeld blocks, which cores can share. Each costs memory, and time to prepare.
	heldBlock, mostHeld = 1 << 16, 64
	// mostParts is the most sets of rows that a table may have.
	mostParts = 16
)

// Data is a source as the lower solver reads it. It is safe for concurrent use.
type Data struct {
	Access Access
	// Weights has one for each context, and is nil if they can only be drawn.
	Weights []float64
	// Longest is the most rows in any part of a context.
	Longest int
	// Stacks says that f and g can take many rows or samples at once.
	Stacks bool

	// sample is the model as it was declared, and unit that of one row, or else the same.
	sample, unit *program.Model
	purpose      lower.Purpose
	source       model.Source
	// list sets the ξ, columns and rows of a context.
	list func(c *view, id int) error
	// parts and widths describe each tensor of η, and byF and byG the parts that those read.
	parts, widths []int
	byF, byG      [mostParts]bool
	partCount     int
	// values is about how many numbers f and g compute from one unit.
	values int
	// byInterior says that the solver needs all of a context's rows at once.
	byInterior bool
	// entries is the mean number that a unit has in sparse tensors.
	entries float64
	// uneven says that contexts differ in their numbers of rows.
	uneven bool
	// ownTable says that the source is a table of the library's, whose columns never change.
	ownTable bool

	condenser  condenser
	holdable   func() bool
	cumulative func() []float64
	elastic    func() (*lower.Problem, error)
	mutex      sync.Mutex
	problems   map[shape]*lower.Problem
}

// shape is what a compiled problem holds: so many rows or samples of each part, in each
// of a number of blocks. With no rows it holds one unit, and is not stacked.
type shape struct {
	rows    [mostParts]int
	blocks  int
	storage lower.Storage
}

// Open finds the best access to a source.
func Open(m *program.Model, source model.Source, purpose lower.Purpose) (*Data, error) {
	d := newData(m, purpose)
	d.source = source
	if m.Eta.Size == 0 || draw.FixedSamples(source) {
		d.Access = OneSample
	}
	if !draw.FixedSamples(source) {
		if err := d.findListing(); err != nil {
			return nil, err
		}
	}
	if d.describe(); d.Access == AllRows {
		d.planCondensing()
	}
	return d, nil
}

func newData(m *program.Model, purpose lower.Purpose) *Data {
	d := &Data{Access: ManySamples, sample: m, unit: m, purpose: purpose, parts: make([]int, len(m.Eta.Fields)), partCount: 1, problems: map[shape]*lower.Problem{}}
	d.cumulative, d.elastic = sync.OnceValue(d.accumulate), elasticProblem(m)
	d.holdable = sync.OnceValue(func() bool { return d.Access == AllRows && len(d.Weights) == 1 && lower.Divisible(d.unit) })
	return d
}

// useRows reads rows instead of samples, if their mean is proved to be the expectation over samples.
func (d *Data) useRows(parts []int) bool {
	count := slices.Max(parts) + 1
	if count > mostParts {
		return false
	}
	perRow := d.sample.PerRow(parts)
	if perRow == nil {
		return false
	}
	stacks := perRow.Stacked(parts, slices.Repeat([]int{2}, count)) != nil
	if !stacks && count > 1 { // One row at a time would pair the rows of different parts.
		return false
	}
	d.Access, d.Stacks, d.unit, d.parts, d.partCount = AllRows, stacks, perRow, parts, count
	return true
}

func (d *Data) describe() {
	if d.Access != AllRows {
		d.Stacks = d.Access == OneSample || d.unit.Stacked(d.parts, []int{2}) != nil
	}
	byF, byG := d.unit.Reads()
	for i, p := range d.parts {
		d.widths = append(d.widths, d.unit.Eta.Shape(i).Size())
		if matrix := d.unit.Eta.Fields[i].Sparse; matrix != nil {
			d.entries += layout.Matrix(matrix).EntriesPerRow() * float64(d.widths[i])
		}
		d.byF[p], d.byG[p] = d.byF[p] || byF[i], d.byG[p] || byG[i]
	}
	if d.Access != OneSample {
		d.values, d.byInterior = d.unit.SampleNumbers(), lower.ByInterior(d.unit)
	}
}

// KeepSparse has ∇F kept as the rows that gathers read. It must come before the first solve.
func (d *Data) KeepSparse() { d.purpose = lower.TrainingSparsely }

// SolvesKinks reports whether even the longest context goes to the interior-point method.
func (d *Data) SolvesKinks() bool {
	var c view
	for p := range d.partCount {
		c.used[p] = max(d.Longest, 1)
	}
	return d.shapeOf(&c).blocks == 1 && lower.ByInterior(d.unit)
}

// SamplesG reports whether y* is found from samples, which biases it.
func (d *Data) SamplesG() bool { return d.Access == ManySamples && d.byG[0] }

// shapeOf is the shape for a context's rows or samples in use. It keeps memory from growing with them.
func (d *Data) shapeOf(c *view) shape {
	used := &c.used
	s, longest := shape{blocks: 1}, slices.Max(used[:d.partCount])
	switch {
	case d.Access == OneSample:
		return s
	case !d.Stacks:
		if s.blocks = longest; longest > 1 {
			s.storage = lower.Streamed
		}
		return s
	}
	numbers, copied, values := 0, 0, longest*d.values
	for i, p := range d.parts {
		if numbers += used[p] * d.widths[i]; len(d.Weights) == 1 && !d.inPlace(c, p) {
			copied += used[p] * d.widths[i]
		}
	}
	// A block must outweigh the passes over x and y that each one costs.
	least := 16 * (d.unit.X.Size + d.unit.Y.Size)
	// Sparse rows are read where they are, and what is smaller than they are may stay beside them.
	entries := int(d.entries * float64(longest))
	large := numbers > max(MostResident, entries) || values > max(mostResidentValues, entries)
	if large && (!d.byInterior || numbers > mostLifted) {
		s.blocks = min(max(ceilDiv(numbers, max(blockSize, least)), ceilDiv(values, max(blockValues, least))), longest)
	}
	if s.blocks > 1 {
		s.storage = lower.Streamed
	}
	if blocks := min(numbers/max(heldBlock, least), longest, mostHeld); blocks > 1 && copied <= MostResident && values <= mostResidentValues && d.holdable() {
		s.blocks, s.storage = blocks&^1, lower.Held // Two cores can halve an even number.
	}
	for p := range d.partCount {
		// Uneven contexts are padded to a power of two, so that few problems need compiling.
		if s.rows[p] = ceilDiv(used[p], s.blocks); d.uneven {
			s.rows[p] = 1 << bits.Len(uint(s.rows[p]-1))
		}
	}
	return s
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

// problem compiles each shape once.
func (d *Data) problem(s shape) (_ *lower.Problem, err error) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if s.blocks = 0; d.problems[s] == nil {
		m := d.unit
		if s.rows[0] > 0 {
			m = m.Stacked(d.parts, s.rows[:d.partCount])
		}
		d.problems[s], err = lower.NewProblem(m, d.purpose, s.storage)
	}
	return d.problems[s], err
}
