package auto

import (
	"fmt"
	"math"
	"math/bits"
	"slices"
	"sort"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/compiler/kernel"
	"github.com/csbo/csbo/internal/draw"
	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/internal/protect"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/solvers/internal/batch"
	"github.com/csbo/csbo/solvers/internal/lower"
)

// access is how the exact way gets at a context's data.
type access int

const (
	// oneSample is for no η, or for an episode: a sample is the whole context.
	oneSample access = iota
	// allRows reads a table's rows where they are.
	allRows
	// manySamples draws a number of samples, which then stand for the context.
	manySamples
)

// Sizes of a context's η, in numbers.
const (
	// mostResident are copied into a lane once for each solve: 8 MB.
	mostResident = 1 << 20
	// blockSize are copied at a time from a larger context, which fits in a second-level cache.
	blockSize = 1 << 15
	// mostListed bounds what is kept of a finite source that is not a table: 256 MB.
	mostListed = 1 << 25
	// mostParts is the most sets of rows that a table may have.
	mostParts = 4
)

// reader loads contexts into the lanes of the lower solver.
type reader struct {
	setup   *batch.Setup
	access  access
	purpose lower.Purpose
	// model is for one sample, or with allRows for one row.
	model *program.Model
	// listing has no Context if the contexts can only be drawn.
	listing    draw.Listing
	cumulative []float64
	// parts and widths describe each tensor of η, and byF and byG the parts that those read.
	parts, widths []int
	byF, byG      [mostParts]bool
	partCount     int
	// longest is the most rows in any part, and uneven says that contexts differ in them.
	longest int
	uneven  bool

	mutex    sync.Mutex
	problems map[shape]*lower.Problem
}

// shape is what a compiled problem holds: so many rows or samples of each part, in each of a number of blocks.
type shape struct {
	rows   [mostParts]int
	blocks int
}

// context is one that has been looked up in the listing.
type context struct {
	id      int
	xi      [][]float64
	columns [][]float64
	rows    [][]int
	// Of each part's total rows, only some may be used.
	total, used [mostParts]int
	shape       shape
}

func newReader(s *batch.Setup) (*reader, error) {
	m := s.Model
	r := &reader{setup: s, model: m, access: manySamples, purpose: lower.Training, parts: make([]int, len(m.Eta.Fields)), partCount: 1, problems: map[shape]*lower.Problem{}}
	if m.Eta.Size == 0 || draw.FixedSamples(s.Source) {
		r.access = oneSample
	}
	if err := r.list(); err != nil {
		return nil, err
	}
	if r.listing.Context != nil && r.access == manySamples {
		r.useRows()
	}
	if r.listing.Context != nil && r.access == manySamples || draw.FixedSamples(s.Source) {
		r.listing = draw.Listing{}
	}
	byF, byG := r.model.Reads()
	for i, p := range r.parts {
		r.widths = append(r.widths, r.model.Eta.Shape(i).Size())
		r.byF[p], r.byG[p] = r.byF[p] || byF[i], r.byG[p] || byG[i]
	}
	return r, nil
}

// useRows reads the listing's rows if their mean is proved to be the expectation over samples.
func (r *reader) useRows() {
	parts := r.listing.Parts
	count := slices.Max(parts) + 1
	if count > mostParts {
		return
	}
	perRow := r.model.PerRow(parts)
	if perRow == nil || perRow.Stacked(parts, slices.Repeat([]int{2}, count)) == nil {
		return
	}
	r.access, r.model, r.parts, r.partCount = allRows, perRow, parts, count
	xi := make([][]float64, len(r.model.Xi.Fields))
	_, first := r.listing.Context(0, xi)
	for i := range r.listing.Weights {
		_, rows := r.listing.Context(i, xi)
		for p, own := range rows {
			r.longest, r.uneven = max(r.longest, len(own)), r.uneven || len(own) != len(first[p])
		}
	}
}

// list finds the source's contexts, if it has a list of them.
func (r *reader) list() error {
	m, source := r.model, r.setup.Source
	if m.Xi.Size+m.Eta.Size == 0 {
		r.listing = draw.Listing{Weights: []float64{1}, Context: func(int, [][]float64) ([][]float64, [][]int) { return nil, nil }}
		return nil
	}
	finite, ok := source.(model.Finite)
	if !ok {
		return nil
	}
	drawer := draw.NewDrawer(source, m.Signature, m.Xi.View(m.Xi.New()), nil)
	drawer.Seek(0, draw.ForChecks, 0, 0)
	if err := drawer.DrawContext(); err != nil {
		return err
	}
	if lister, ok := drawer.Sampler().(draw.Lister); ok {
		if r.listing = lister.List(source); r.listing.Context != nil {
			return nil
		}
	}
	if err := protect.Call(func() error { return r.readAll(finite) }); err != nil {
		return fmt.Errorf("the source failed: %w", err)
	}
	return nil
}

// readAll lists a user's own source, unless it is too large or its rows are not along axis 0.
// Tensors that always have equally many rows count as one part.
func (r *reader) readAll(source model.Finite) error {
	m, weights := r.model, slices.Clone(source.Weights())
	if len(weights) > mostSummed || !(floats.Sum(weights) > 0) || slices.Min(weights) < 0 {
		return nil
	}
	type listed struct {
		xi, columns [][]float64
		counts      []int
	}
	all, numbers, signatures := make([]listed, len(weights)), 0, make([]string, len(m.Eta.Fields))
	for i := range all {
		xi, eta, err := source.Context(i)
		if err != nil {
			return err
		}
		if err := m.Xi.Check(xi); err != nil {
			return fmt.Errorf("context %d: %w", i, err)
		}
		for _, field := range m.Xi.Fields {
			all[i].xi = append(all[i].xi, slices.Clone(xi.Get(field.Name)))
		}
		for t, field := range m.Eta.Fields {
			data := eta.Get(field.Name)
			if numbers += len(data); len(field.Shape) == 0 || len(data) == 0 || numbers > mostListed {
				return nil
			}
			width := m.Eta.Shape(t)[1:].Size()
			if bad := kernel.Best().FirstNonFinite(data); bad >= 0 || len(data)%width != 0 {
				return fmt.Errorf("eta %q of context %d must be whole rows of %d finite numbers", field.Name, i, width)
			}
			all[i].columns, all[i].counts = append(all[i].columns, slices.Clone(data)), append(all[i].counts, len(data)/width)
			signatures[t] += fmt.Sprint(field.Shape[0], len(data)/width, " ")
		}
	}
	if r.listing.Parts == nil {
		var seen []string
		for _, signature := range signatures {
			if !slices.Contains(seen, signature) {
				seen = append(seen, signature)
			}
			r.listing.Parts = append(r.listing.Parts, slices.Index(seen, signature))
		}
	}
	var counting []int
	rows := make([][][]int, len(all))
	for i, c := range all {
		for t, p := range r.listing.Parts {
			for len(counting) < c.counts[t] {
				counting = append(counting, len(counting))
			}
			if p == len(rows[i]) {
				rows[i] = append(rows[i], counting[:c.counts[t]])
			}
		}
	}
	r.listing.Weights, r.listing.Context = weights, func(i int, xi [][]float64) ([][]float64, [][]int) {
		copy(xi, all[i].xi)
		return all[i].columns, rows[i]
	}
	return nil
}

// pick turns a uniform number into a context, by the weights.
func (r *reader) pick(u float64) int {
	total := r.cumulative[len(r.cumulative)-1]
	return min(sort.Search(len(r.cumulative), func(i int) bool { return r.cumulative[i] > u*total }), len(r.cumulative)-1)
}

// lookUp finds context id, of which g is to use at most mostRows of each part.
func (r *reader) lookUp(c *context, id, mostRows int) {
	if c.xi == nil {
		c.xi = make([][]float64, len(r.model.Xi.Fields))
	}
	c.id, c.shape = id, shape{blocks: 1}
	if c.columns, c.rows = r.listing.Context(id, c.xi); r.access != allRows {
		return
	}
	for p, rows := range c.rows {
		if c.total[p], c.used[p] = len(rows), min(len(rows), mostRows); !r.byG[p] { // f is evaluated far less often than g.
			c.used[p] = min(len(rows), growth*c.used[p])
		}
	}
	numbers := 0
	for i, p := range r.parts {
		numbers += c.used[p] * r.widths[i]
	}
	if numbers > mostResident { // A block must outweigh the passes over x and y that each one costs.
		c.shape.blocks = ceilDiv(numbers, max(blockSize, 16*(r.model.X.Size+r.model.Y.Size)))
	}
	for p := range c.rows {
		// Uneven contexts are padded to a power of two, so that few problems need compiling.
		if c.shape.rows[p] = ceilDiv(c.used[p], c.shape.blocks); r.uneven {
			c.shape.rows[p] = 1 << bits.Len(uint(c.shape.rows[p]-1))
		}
	}
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

// problem compiles each shape once. It returns nil if the samples cannot be stacked.
func (r *reader) problem(s shape) (_ *lower.Problem, err error) {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	resident := s.blocks == 1
	if s.blocks = min(s.blocks, 2); r.problems[s] == nil {
		m := r.model
		if r.access != oneSample {
			if m = m.Stacked(r.parts, s.rows[:r.partCount]); m == nil {
				return nil, nil
			}
		}
		r.problems[s], err = lower.NewProblem(m, r.purpose, resident)
	}
	return r.problems[s], err
}

// load copies one block of a context into a lane: the parts that f reads, those that g reads, or both.
func (r *reader) load(l *lower.Lane, c *context, block int, forF, forG bool) {
	for i, xi := range c.xi {
		copy(l.Xi[i].Data, xi)
	}
	for p, rows := range c.rows {
		if read := forF && r.byF[p] || forG && r.byG[p]; r.access != allRows || !read {
			continue
		}
		first, end := block*c.used[p]/c.shape.blocks, (block+1)*c.used[p]/c.shape.blocks
		weights := l.Eta[len(r.parts)+p].Data
		for j := range weights[:end-first] {
			weights[j] = float64(c.shape.blocks) / float64(c.used[p])
		}
		clear(weights[end-first:])
		for i, width := range r.widths {
			if r.parts[i] != p {
				continue
			}
			to, column, done := l.Eta[i].Data, c.columns[i], 0
			if end > first && c.used[p] == c.total[p] && rows[end-1]-rows[first] == end-1-first {
				done = copy(to, column[rows[first]*width:(rows[end-1]+1)*width]) / width
			}
			for j := done; j < len(weights); j++ { // Padding repeats a real row, so that it is finite.
				if row := rows[c.spread(p, min(first+j, c.used[p]-1))]; width == 1 {
					to[j] = column[row]
				} else {
					copy(to[j*width:], column[row*width:][:width])
				}
			}
		}
	}
}

// spread is the j-th of the rows in use: one from each of as many equal stretches, so that a sorted table is covered evenly.
func (c *context) spread(p, j int) int {
	if c.used[p] == c.total[p] {
		return j
	}
	_, within := math.Modf(float64(j+c.id) * math.Phi)
	return min(int((float64(j)+within)*float64(c.total[p])/float64(c.used[p])), c.total[p]-1)
}
