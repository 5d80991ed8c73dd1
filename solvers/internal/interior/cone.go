package interior

import (
	"math"

	"gonum.org/v1/gonum/floats"
)

// cone is a second-order cone, v₀ ≥ ‖v₁‖, on some rows. Its scaling H, the counterpart of a half-line's
// s/λ, has the eigenvalue along on (1, axis), against on (1, −axis), and across on all else.
type cone struct {
	from, to               int
	axis                   []float64
	along, against, across float64
	// The others are scratch.
	point, left, right []float64
}

func newCone(from, size int) cone {
	c := cone{from: from, to: from + size, axis: make([]float64, size-1)}
	allocate(size, &c.point, &c.left, &c.right)
	return c
}

func (c *cone) of(rows []float64) []float64 { return rows[c.from:c.to] }

func radius(v []float64) float64 { return math.Sqrt(floats.Dot(v[1:], v[1:])) }

// depth is how far v lies inside the cone: the smaller of its two spectral values.
func depth(v []float64) float64 { return v[0] - radius(v) }

func determinant(v []float64) float64 {
	r := radius(v)
	return (v[0] - r) * (v[0] + r)
}

// setAxis normalises the axis, and returns its length.
func (c *cone) setAxis() float64 {
	length := floats.Norm(c.axis, 2)
	if length > 0 {
		floats.Scale(1/length, c.axis)
	}
	return length
}

// scale finds the H with H·λ = s that Nesterov and Todd (1997) chose.
func (c *cone) scale(s, lambda []float64) {
	ofS, ofLambda := math.Sqrt(determinant(s)), math.Sqrt(determinant(lambda))
	twoGamma := math.Sqrt(2 + 2*floats.Dot(s, lambda)/(ofS*ofLambda))
	for k := range c.axis {
		c.axis[k] = (s[k+1]/ofS - lambda[k+1]/ofLambda) / twoGamma
	}
	length := c.setAxis()
	stretch := length + math.Hypot(1, length)
	c.across = ofS / ofLambda
	c.along, c.against = c.across*stretch*stretch, c.across/(stretch*stretch)
}

// split sets λ and s to the points of the cone with λ − s = v and λ∘s = μ·e. At μ = 0, λ is v's projection,
// and H is its limit: 0 where the constraint holds z, and vast where it does not.
func (c *cone) split(s, lambda, v []float64, mu float64) {
	floats.ScaleTo(c.axis, -1, v[1:])
	length, centre := c.setAxis(), v[0]
	sLow, lambdaHigh := splitNumber(centre+length, mu)
	sHigh, lambdaLow := splitNumber(centre-length, mu)
	s[0], lambda[0] = (sHigh+sLow)/2, (lambdaHigh+lambdaLow)/2
	floats.ScaleTo(s[1:], (sHigh-sLow)/2, c.axis)
	floats.ScaleTo(lambda[1:], (lambdaLow-lambdaHigh)/2, c.axis)
	switch {
	case lambdaHigh == 0:
		c.along, c.against, c.across = vast, vast, vast
	case sHigh == 0:
		c.along, c.against, c.across = 0, 0, 0
	default:
		c.along, c.against, c.across = vast, 0, sHigh/lambdaHigh
	}
}

// splitNumber returns the s and λ, neither negative, with λ − s = v and λ·s = μ.
func splitNumber(v, mu float64) (s, lambda float64) {
	if mu == 0 {
		return max(-v, 0), max(v, 0)
	}
	larger := (math.Abs(v) + math.Sqrt(v*v+4*mu)) / 2
	if v < 0 {
		return larger, mu / larger
	}
	return mu / larger, larger
}

// apply sets out = Hᵖ·v. It may be v itself.
func (c *cone) apply(out, v []float64, power float64) {
	head, tail, across := v[0], floats.Dot(c.axis, v[1:]), math.Pow(c.across, power)
	along, against := math.Pow(c.along, power)*(head+tail)/2, math.Pow(c.against, power)*(head-tail)/2
	out[0] = along + against
	for k, a := range c.axis {
		out[k+1] = across*(v[k+1]-tail*a) + (along-against)*a
	}
}

// correction sets out to the ds that, with dλ = 0, adds μ·e − ds∘dλ to the product of s and λ under the scaling.
func (c *cone) correction(out, lambda, ds, dLambda []float64, mu float64) {
	p, u, v := c.point, c.left, c.right
	c.apply(p, lambda, 0.5)
	c.apply(u, ds, -0.5)
	c.apply(v, dLambda, 0.5)
	head := mu - floats.Dot(u, v)
	for k := 1; k < len(out); k++ {
		out[k] = -u[0]*v[k] - v[0]*u[k]
	}
	// Divide by p in the cone's Jordan algebra.
	out[0] = (p[0]*head - floats.Dot(p[1:], out[1:])) / determinant(p)
	for k := 1; k < len(out); k++ {
		out[k] = (out[k] - out[0]*p[k]) / p[0]
	}
	c.apply(out, out, 0.5)
}

// coneRate is 1 over the longest step from v along d that stays in the cone, or at most 0 if all do.
// It is measured after the Lorentz map that takes v to the cone's centre.
func coneRate(v, d []float64) float64 {
	size := math.Sqrt(determinant(v))
	head := (v[0]*d[0] - floats.Dot(v[1:], d[1:])) / size
	share, squared := (head+d[0])/(v[0]+size), 0.0
	for k := 1; k < len(v); k++ {
		tail := d[k] - share*v[k]
		squared += tail * tail
	}
	return (math.Sqrt(squared) - head) / size
}
