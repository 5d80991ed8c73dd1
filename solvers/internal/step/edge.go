package step

import (
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/csbo/csbo/internal/layout"
	"github.com/csbo/csbo/internal/numeric"
	"github.com/csbo/csbo/model"
	"github.com/csbo/csbo/solvers/internal/checkpoint"
)

// Edge is what is known of where F's domain ends: half-spaces that hold it, as Benders' (1962) feasibility cuts do.
type Edge struct {
	// Margin is the share of its size by which x stays inside a cut, since F has no gradient on the edge itself.
	Margin float64
	set    *Region
	cuts   []Cut
}

// Cut is the half-space normal·x ≤ offset. The normal has length 1, and size is that of the terms of the sum.
type Cut struct {
	normal       []float64
	offset, size float64
}

// ErrNoRoom says that no x in the set is within all the cuts.
var ErrNoRoom = errors.New("no x is within all the limits that the lower level sets")

const (
	// mostCuts bounds the work of a projection.
	mostCuts = 256
	// staleBy is the share of its size by which a cut may fall short of the edge. It is well above the tolerance of a lower solve.
	staleBy = 1e-6
)

// NewEdge has no cuts yet.
func NewEdge(set *Region, margin float64) *Edge { return &Edge{Margin: margin, set: set} }

// NewCut is excess + normal·(x − at) ≤ 0. It reports false unless that leaves out at, and not everything.
func NewCut(at, normal []float64, excess float64) (Cut, bool) {
	length := floats.Norm(normal, 2)
	excess /= length
	c := Cut{normal: floats.ScaleTo(make([]float64, len(at)), 1/length, normal), size: excess / 10}
	c.offset = floats.Dot(c.normal, at) - excess
	for i, a := range c.normal {
		c.size += math.Abs(a * (at[i] - excess*a))
	}
	return c, excess > 0 && numeric.Finite(c.size)
}

// beyond is how far x is outside a cut and its margin.
func (e *Edge) beyond(c Cut, x []float64) float64 {
	return floats.Dot(c.normal, x) - (c.offset - e.Margin*c.size)
}

// Add enters a cut that was found at outside, and reports whether that is now left out. If inside is not nil, F is finite there.
// A cut that leaves inside out is a tangent from another part of an edge that is not convex, and is refused: a shorter step finds a nearer one.
func (e *Edge) Add(c Cut, outside, inside []float64) bool {
	near := outside
	if inside != nil {
		if floats.Dot(c.normal, inside)-c.offset > staleBy*c.size/10 {
			return false
		}
		c.offset, near = c.offset+max(e.beyond(c, inside), 0), inside
	}
	if !(e.beyond(c, outside) > 0) {
		return false
	}
	if len(e.cuts) == mostCuts {
		farthest := 0
		for k := range e.cuts {
			if e.beyond(e.cuts[k], near) < e.beyond(e.cuts[farthest], near) {
				farthest = k
			}
		}
		e.cuts = slices.Delete(e.cuts, farthest, farthest+1)
	}
	e.cuts = append(e.cuts, c)
	return true
}

// Stale lists the cuts that hold x although F is finite just beyond them.
func (e *Edge) Stale(x []float64, f Objective) (stale []int, err error) {
	for k, c := range e.cuts {
		if e.beyond(c, x) < -push*c.size {
			continue
		}
		probe := floats.AddScaledTo(make([]float64, len(x)), x, (staleBy+e.Margin)*c.size, c.normal)
		if err := e.set.project(probe); err != nil {
			return nil, err
		}
		if floats.Dot(c.normal, probe) < c.offset+staleBy*c.size/10 { // The set ends there too.
			continue
		}
		p, err := f(probe)
		if err != nil {
			return nil, err
		}
		if numeric.Finite(p.Value) {
			stale = append(stale, k)
		}
	}
	return stale, nil
}

// Drop removes the cuts that [Edge.Stale] listed.
func (e *Edge) Drop(stale []int) {
	for _, k := range slices.Backward(stale) {
		e.cuts = slices.Delete(e.cuts, k, k+1)
	}
}

// Region is the set, less what the cuts leave out. They tie all of x together.
func (e *Edge) Region() *Region {
	if len(e.cuts) == 0 {
		return e.set
	}
	size := e.set.layout.Size
	whole, _ := layout.New("x", []model.Field{{Name: "x", Shape: []int{size}}}) // The set's layout has checked the size.
	within := layout.Set{Role: "x", Vars: []model.Var{{Name: "x", Within: func(t model.Tensor) error { return e.Project(t.Data) }}}}
	return &Region{layout: whole.Packed(), within: within, tied: []int{0},
		low: slices.Repeat([]float64{math.Inf(-1)}, size), high: slices.Repeat([]float64{math.Inf(1)}, size)}
}

// projection is the state of the dual problem: x is the set's point nearest to pushed, which is from − Σ weight·normal.
type projection struct {
	*Edge
	face
	from []float64
	// active lists the cuts that have weights.
	active  []int
	weights []float64
}

// Project moves x to the nearest point of the set that is within the cuts. It takes Newton's steps on
// the weights of the cuts that hold that point, and adds the one most broken once those are met.
func (e *Edge) Project(x []float64) error {
	const vast = 1e9
	p := &projection{Edge: e, from: slices.Clone(x),
		face: face{Region: e.set, x: x, landed: x, pushed: make([]float64, len(x)), gradient: make([]float64, len(x))}}
	reach := floats.Norm(x, 2)
	for _, c := range e.cuts {
		reach = max(reach, c.size)
	}
	for range 20 + 10*len(e.cuts) {
		excess, err := p.moveBy(nil, 0)
		if err != nil {
			return err
		}
		rounding := numeric.Rounding * (floats.Norm(x, 2) + floats.Norm(p.weights, 1))
		if floats.Norm(excess, math.Inf(1)) <= rounding {
			worst, most := -1, rounding
			for k, c := range e.cuts {
				if beyond := e.beyond(c, x); beyond > most {
					worst, most = k, beyond
				}
			}
			if worst < 0 {
				return nil
			}
			p.active, p.weights, excess = append(p.active, worst), append(p.weights, 0), append(excess, most)
		}
		if err := p.improve(excess); err != nil {
			return err
		}
		if floats.Norm(p.weights, 1) > vast*reach {
			return ErrNoRoom
		}
	}
	_, err := p.moveBy(nil, 0)
	return err
}

// moveBy sets x for weights + length·direction, and returns how far it is beyond each active cut: the dual's gradient.
func (p *projection) moveBy(direction []float64, length float64) (excess []float64, err error) {
	copy(p.pushed, p.from)
	for i, k := range p.active {
		weight := p.weights[i]
		if direction != nil {
			weight += length * direction[i]
		}
		floats.AddScaled(p.pushed, -weight, p.cuts[k].normal)
	}
	copy(p.x, p.pushed)
	err = p.set.project(p.x)
	floats.SubTo(p.gradient, p.x, p.pushed)
	for _, k := range p.active {
		excess = append(excess, p.beyond(p.cuts[k], p.x))
	}
	return excess, err
}

// improve takes Newton's step, as far as the dual rises and no weight is negative. It drops a cut whose weight ends at 0.
func (p *projection) improve(excess []float64) error {
	const bisections = 100
	direction, err := p.newton(excess)
	if err != nil {
		return err
	}
	length, blocking := 1.0, -1
	for i, d := range direction {
		if p.weights[i]+length*d < 0 {
			length, blocking = -p.weights[i]/d, i
		}
	}
	first := floats.Dot(direction, excess)
	for trial, low, high := 0, 0.0, length; trial < bisections; trial, length, blocking = trial+1, (low+high)/2, -1 {
		if excess, err = p.moveBy(direction, length); err != nil {
			return err
		}
		if slope := floats.Dot(direction, excess); slope < -first/10 {
			high = length
		} else if slope > first/2 && trial > 0 {
			low = length
		} else {
			break
		}
	}
	floats.AddScaled(p.weights, length, direction)
	if blocking >= 0 {
		p.active, p.weights = slices.Delete(p.active, blocking, blocking+1), slices.Delete(p.weights, blocking, blocking+1)
	}
	return nil
}

// newton solves with the products of the active normals along the set's face. A small shift covers normals that depend on each other.
func (p *projection) newton(excess []float64) ([]float64, error) {
	n := len(p.active)
	products, along := mat.NewSymDense(n, nil), make([]float64, len(p.x))
	for i, k := range p.active {
		copy(along, p.cuts[k].normal)
		if err := p.tangent(along); err != nil {
			return nil, err
		}
		for j, other := range p.active[:i+1] {
			products.SetSym(j, i, floats.Dot(along, p.cuts[other].normal))
		}
	}
	var factor mat.Cholesky
	for shift := 1e-12; shift < 1; shift *= 100 {
		for i := range n {
			products.SetSym(i, i, products.At(i, i)+shift)
		}
		if factor.Factorize(products) {
			direction := mat.NewVecDense(n, nil)
			_ = factor.SolveVecTo(direction, mat.NewVecDense(n, excess)) // Its only error is a warning of the condition.
			return direction.RawVector().Data, nil
		}
	}
	return nil, ErrNoRoom
}

// Persist saves or loads the cuts.
func (e *Edge) Persist(s *checkpoint.State) {
	count := len(e.cuts)
	s.Number("edge/margin", &e.Margin)
	checkpoint.Index(s, "edge/cuts", &count, mostCuts+1)
	for len(e.cuts) < count {
		e.cuts = append(e.cuts, Cut{normal: e.set.layout.New()})
	}
	for k := range e.cuts {
		c := &e.cuts[k]
		s.Array(fmt.Sprint("edge/normal/", k), []int{len(c.normal)}, c.normal)
		s.Number(fmt.Sprint("edge/offset/", k), &c.offset)
		s.Number(fmt.Sprint("edge/size/", k), &c.size)
	}
}
