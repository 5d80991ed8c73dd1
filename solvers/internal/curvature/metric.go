package curvature

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/layout"
	"github.com/csbo/csbo/internal/program"
	"github.com/csbo/csbo/solvers/internal/checkpoint"
	"github.com/csbo/csbo/solvers/internal/outer"
)

// Rank is the number of stiff directions that a [Metric] flattens.
const Rank = 4

// Metric is a change of variables y = R·w in which g is better conditioned, with R = diag(s)·(I − Σ cⱼuⱼuⱼᵀ)
// for orthonormal uⱼ. A gradient step in w is a step of P·∇_y g in y, for P = RRᵀ. A nil one is the identity.
type Metric struct {
	// scales is s, directions are the uⱼ, and cuts the cⱼ.
	scales     []float64
	directions [Rank][]float64
	cuts       [Rank]float64
	// witness is one product with the Hessian, on fixed draws, at the x of the last measurement.
	witness []float64
}

// NewMetric returns the identity for vectors of a size.
func NewMetric(size int) *Metric {
	m := &Metric{scales: slices.Repeat([]float64{1}, size), witness: make([]float64, size)}
	for j := range m.directions {
		m.directions[j] = make([]float64, size)
	}
	return m
}

func (m *Metric) flatten(v []float64) {
	for j, u := range m.directions {
		floats.AddScaled(v, -m.cuts[j]*floats.Dot(u, v), u)
	}
}

// toY returns R·w.
func (m *Metric) toY(w []float64) []float64 {
	if m != nil {
		w = slices.Clone(w)
		m.flatten(w)
		floats.Mul(w, m.scales)
	}
	return w
}

// toW multiplies a gradient in y by Rᵀ.
func (m *Metric) toW(gradient []float64) {
	if m != nil {
		floats.Mul(gradient, m.scales)
		m.flatten(gradient)
	}
}

// length is about that of R⁻¹·y.
func (m *Metric) length(y []float64) float64 {
	if m != nil {
		y = floats.DivTo(make([]float64, len(y)), y, m.scales)
	}
	return outer.Length(y)
}

// Terms writes P as diag(diagonal) − Σ vⱼvⱼᵀ.
func (m *Metric) Terms(diagonal []float64, v [Rank][]float64) {
	floats.MulTo(diagonal, m.scales, m.scales)
	for j, c := range m.cuts {
		floats.Scale(math.Sqrt(c*(2-c)), floats.MulTo(v[j], m.scales, m.directions[j]))
	}
}

// Persist implements [checkpoint.Persister].
func (m *Metric) Persist(s *checkpoint.State) {
	s.Array("metric/scales", []int{len(m.scales)}, m.scales)
	s.Array("metric/witness", []int{len(m.witness)}, m.witness)
	s.Array("metric/cuts", []int{Rank}, m.cuts[:])
	for j, u := range m.directions {
		s.Array(fmt.Sprint("metric/direction_", j), []int{len(u)}, u)
	}
}

// CanRescale reports whether a projection onto y's set has the same fixed points after each element's step is scaled.
func CanRescale(set layout.Set) bool {
	return !set.Has(layout.Ball) && !set.Has(layout.Simplex) && !set.Has(layout.Unknown)
}

// FitMetric sets the probe's metric to one that suits g near y*, which steps of 1/greatest in the present metric approach.
func (p *Probe) FitMetric(k int, greatest float64) error {
	const firstIndex, steps = 1 << 10, 64 // The contexts are others than those of a measurement.
	if err := p.enter(k, firstIndex); err != nil {
		return err
	}
	if err := p.descend(steps, func(t int) float64 { return 16 / greatest / float64(t+16) }); err != nil {
		return err
	}
	fitted := NewMetric(len(p.y))
	if p.Metric != nil {
		copy(fitted.scales, p.Metric.scales)
	}
	p.Metric = fitted
	if err := p.equilibrate(); err != nil || p.Model.SetY().Binds() { // A box bears only a diagonal.
		return err
	}
	return p.deflate()
}

// Witness notes g's curvature at the present x, for [Probe.Stale].
func (p *Probe) Witness() error {
	product, err := p.fixedProduct()
	copy(p.Metric.witness, product)
	return err
}

// Stale reports whether x has since changed some element's curvature by about half.
func (p *Probe) Stale() (bool, error) {
	product, err := p.fixedProduct()
	if err != nil {
		return false, err
	}
	typical := outer.Length(p.Metric.witness) / math.Sqrt(float64(len(product)))
	return floats.Distance(product, p.Metric.witness, math.Inf(1)) > typical/2, nil
}

func (p *Probe) fixedProduct() ([]float64, error) {
	if err := p.enter(0, 0); err != nil {
		return nil, err
	}
	return p.randomProduct()
}

// randomProduct is the Hessian of a few fresh samples times random signs.
func (p *Probe) randomProduct() ([]float64, error) {
	const samples = 4
	signs := p.Model.Y.New()
	for _, t := range p.Model.Y.View(signs) {
		for i := range t.Data {
			t.Data[i] = math.Copysign(1/math.Sqrt(float64(len(signs))), p.drawer.Float64()-0.5)
		}
	}
	drawn, err := p.draw(samples)
	if err != nil {
		return nil, err
	}
	return p.hessianVector(program.Lower, drawn, signs)
}

// equilibrate scales the elements until the rows of g's Hessian have about equal lengths (Ruiz, 2001).
// The mean square of an element of H·v, over random signs v, is the squared length of that row.
func (p *Probe) equilibrate() error {
	const passes, probes, enough = 8, 12, 4
	squares := p.Model.Y.New()
	for pass, spread := 0, math.Inf(1); pass < passes && spread > enough; pass++ {
		clear(squares)
		for range probes {
			product, err := p.randomProduct()
			if err != nil {
				return err
			}
			floats.Add(squares, floats.MulTo(product, product, product))
		}
		spread = p.Metric.even(squares)
	}
	return nil
}

// even divides each scale by the root of its row's length over the median one, and returns the greatest such ratio or its inverse.
func (m *Metric) even(squares []float64) (spread float64) {
	known := slices.DeleteFunc(slices.Clone(squares), func(v float64) bool { return !outer.Positive(v) })
	slices.Sort(known)
	for i, square := range squares {
		if outer.Positive(square) {
			ratio := math.Sqrt(square / known[len(known)/2])
			m.scales[i], spread = m.scales[i]/math.Sqrt(ratio), max(spread, ratio, 1/ratio)
		}
	}
	return spread
}

// deflate brings the greatest curvatures that Lanczos' iteration finds down to the next.
func (p *Probe) deflate() error {
	const samples, iterations = 32, 3 * Rank
	drawn, err := p.draw(samples)
	if err != nil {
		return err
	}
	s, err := p.spectrum(program.Lower, drawn, min(iterations, p.Model.Y.Size))
	last := len(s.values) - 1
	if err != nil || last < 1 {
		return err
	}
	next := s.values[max(last-Rank, 0)]
	for j := 0; j < min(Rank, last) && next > Flat*s.greatest; j++ {
		s.direction(p.Metric.directions[j], last-j)
		p.Metric.cuts[j] = 1 - math.Sqrt(next/s.values[last-j])
	}
	return nil
}
