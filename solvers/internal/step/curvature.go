package step

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/csbo/csbo/internal/numeric"
)

const (
	// mostDense is the largest x whose whole Hessian is measured. Beyond it, conjugate gradients cost fewer evaluations.
	mostDense = 64
	// span is the length of a difference of ∇F as a share of x's size, near the cube root of the rounding.
	span = 1e-5
	// agreement is the share by which the differences on two sides of a smooth F may differ.
	agreement = 0.05
)

// curvature is what F's Hessian along the face shows at X.
type curvature struct {
	// decrement is twice the fall that Newton's step promises. It is only a lower bound unless complete.
	decrement float64
	complete  bool
	// smooth says that the differences agreed, as they do not at a kink or in rounding.
	smooth bool
	// downhill is a direction along which the curvature is bend, which is negative, or else is nil.
	downhill []float64
	bend     float64

	// inverse is 1 over the curvature in each element. dense is the whole inverse, with its eigenvalues made positive.
	inverse []float64
	dense   *mat.SymDense
	// step is Newton's, and change is what it should do to the gradient.
	step, change []float64
}

// teach makes Newton's step the model's next.
func (k *curvature) teach(m *secant) {
	copy(m.diagonal, k.inverse)
	if m.dense = k.dense; k.dense == nil {
		m.Add(k.step, k.change)
	} else {
		m.Reset()
	}
}

func (c *checker) measureCurvature() (*curvature, error) {
	gradient := slices.Clone(c.here.gradient)
	if err := c.here.tangent(gradient); err != nil {
		return nil, err
	}
	measure := c.measureDense
	if len(c.X) > mostDense {
		measure = c.measureKrylov
	}
	k, err := measure(gradient)
	if err != nil {
		return nil, err
	}
	k.change = floats.ScaleTo(gradient, -1, gradient)
	onto := make([]float64, len(c.X))
	err = errors.Join(c.here.tangent(k.step), c.here.settle(onto))
	floats.Add(k.step, onto)
	k.decrement += 2 * math.Abs(floats.Dot(onto, c.here.gradient))
	return k, err
}

// difference sets out to the change of the gradient along the face over length·v, per unit of length.
func (c *checker) difference(out, v []float64, length float64) (whole bool, err error) {
	p, whole, err := c.probe(v, length)
	if err != nil || !numeric.Finite(p.Value) {
		clear(out)
		return false, err
	}
	numeric.Difference(out, p.Gradient, c.here.gradient, length)
	return whole, c.here.tangent(out)
}

// product sets out to the Hessian times v, from two differences. It returns the share by which they disagree on the curvature along v.
// Their lengths differ, or a kink at X could make them agree.
func (c *checker) product(out, v []float64, length float64) (disagreement float64, err error) {
	products := [2][]float64{out, make([]float64, len(out))}
	var lengths []float64
	for _, share := range []float64{1, -0.5, -1, 0.25} { // The last two are for an X at the edge.
		whole, err := c.difference(products[len(lengths)], v, share*length)
		if err != nil {
			return 0, err
		}
		if whole {
			lengths = append(lengths, share*length)
		}
		if len(lengths) == 2 {
			a, b := floats.Dot(v, products[0]), floats.Dot(v, products[1])
			// The error of each is in proportion to its length.
			floats.Scale(lengths[1]/(lengths[1]-lengths[0]), out)
			floats.AddScaled(out, lengths[0]/(lengths[0]-lengths[1]), products[1])
			if a == b {
				return 0, nil
			}
			return math.Abs(a-b) / (math.Abs(a) + math.Abs(b)), nil
		}
	}
	clear(out)
	return math.Inf(1), nil
}

// column measures the Hessian's product with v, which is element i along the face. It looks for a length at which the differences agree.
func (c *checker) column(i int, v []float64) (best []float64, smooth bool, err error) {
	const factor, unseen = 1e3, 1e-9
	// An element that has yet to come near its own scale has no size but the way over which its slope would use F up.
	slope := math.Abs(c.here.gradient[i])
	sizes, own := []float64{c.size[i], factor * c.size[i], c.size[i] / factor, factor * factor * c.size[i]}, math.Abs(c.Value)/slope
	if own > factor*c.size[i] && numeric.Finite(own) {
		sizes = slices.Insert(sizes, 1, own, factor*own)
	}
	if c.extent[i] > factor*factor*c.size[i] { // Both x and F may have ended at 0.
		sizes = append(sizes, c.extent[i])
	}
	best, least := make([]float64, len(v)), math.Inf(1)
	for _, size := range sizes {
		out := make([]float64, len(v))
		disagreement, err := c.product(out, v, span*size)
		if err != nil {
			return nil, false, err
		}
		change := math.Abs(out[i]) * span * size
		if size == own && numeric.Finite(disagreement) && change < agreement*slope {
			c.size[i] = own
		}
		if change < unseen*slope { // Two differences that see nothing agree on nothing.
			disagreement = max(disagreement, 1)
		}
		if disagreement < least {
			best, least = out, disagreement
		}
		if least <= agreement {
			break
		}
	}
	return best, least <= agreement, nil
}

// measureDense takes the whole Hessian, column by column.
func (c *checker) measureDense(gradient []float64) (*curvature, error) {
	n := len(c.X)
	// normals projects onto what lies across the face.
	h, normals := mat.NewSymDense(n, nil), mat.NewDense(n, n, nil)
	var kinked []int
	for i := range n {
		v := make([]float64, n)
		v[i] = 1
		if err := c.here.tangent(v); err != nil {
			return nil, err
		}
		floats.ScaleTo(normals.RawRowView(i), -1, v)
		if normals.RawRowView(i)[i]++; floats.Norm(v, 2) < span {
			continue
		}
		column, smooth, err := c.column(i, v)
		if err != nil {
			return nil, err
		}
		if !smooth {
			kinked = append(kinked, i)
		}
		for j, value := range column {
			h.SetSym(i, j, h.At(i, j)+value/2)
		}
		h.SetSym(i, i, column[i])
	}
	k := c.invert(h, normals, gradient)
	if kinked == nil {
		return k, nil
	}
	// A jump of the gradient is no curvature. Such an element gets one with which the steepest slope would end within a size.
	steepest := floats.Norm(floats.MulTo(make([]float64, n), gradient, c.size), math.Inf(1))
	for _, i := range kinked {
		for j := range n {
			h.SetSym(i, j, 0)
		}
		h.SetSym(i, i, steepest/(c.size[i]*c.size[i]))
	}
	rest := c.invert(h, normals, gradient)
	rest.smooth, rest.downhill, rest.bend = false, k.downhill, k.bend
	return rest, nil
}

// invert scales a Hessian to a unit diagonal, and makes its eigenvalues positive.
func (c *checker) invert(h *mat.SymDense, normals *mat.Dense, gradient []float64) *curvature {
	const flattest = 1e-14
	n := len(gradient)
	k := &curvature{decrement: math.Inf(1), inverse: c.inverseScales(h, gradient), step: make([]float64, n)}
	// Across the face there is no curvature to measure, and any will do.
	var across mat.Dense
	var scaled mat.SymDense
	across.Apply(func(_, j int, v float64) float64 { return v / math.Sqrt(k.inverse[j]) }, normals)
	scaled.SymOuterK(1, &across)
	for i := range n {
		for j := i; j < n; j++ {
			scaled.SetSym(i, j, (h.At(i, j)+scaled.At(i, j))*math.Sqrt(k.inverse[i])*math.Sqrt(k.inverse[j]))
		}
	}
	var eigen mat.EigenSym
	var vectors mat.Dense
	if !numeric.Finite(mat.Sum(&scaled)) || !eigen.Factorize(&scaled, true) {
		return k
	}
	eigen.VectorsTo(&vectors)
	k.decrement, k.complete, k.smooth, k.dense = 0, true, true, mat.NewSymDense(n, nil)
	for j, value := range eigen.Values(nil) {
		v := mat.Col(nil, j, &vectors)
		for i := range v {
			v[i] *= math.Sqrt(k.inverse[i])
		}
		if value < k.bend {
			k.downhill, k.bend = v, value
		}
		slope, positive := floats.Dot(v, gradient), max(math.Abs(value), flattest)
		k.dense.SymRankOne(k.dense, 1/positive, mat.NewVecDense(n, v))
		k.decrement += slope * slope / positive
		floats.AddScaled(k.step, -slope/positive, v)
	}
	return k
}

// inverseScales is 1 over the Hessian's diagonal, wherever that is positive definite.
// An element with no curvature of its own takes a scale from those that it is coupled with, or from its slope.
func (c *checker) inverseScales(h *mat.SymDense, gradient []float64) []float64 {
	const far = 1e6 // sizes, is where the step along a straight slope may end
	inverse := make([]float64, len(gradient))
	for i, g := range gradient {
		scale := max(math.Abs(h.At(i, i)), math.Abs(g)/(far*c.size[i]))
		for j := range gradient {
			if coupling := math.Abs(h.At(i, j)); coupling > 0 {
				scale = max(scale, coupling*coupling/max(math.Abs(h.At(j, j)), coupling*c.size[i]/c.size[j]))
			}
		}
		if inverse[i] = 1 / scale; !(inverse[i] > 0 && numeric.Finite(inverse[i])) {
			inverse[i] = c.idleInverse(i)
		}
	}
	return inverse
}

// idleInverse is for an element that has shown neither slope nor curvature. It adds nothing to any scale of F.
func (c *checker) idleInverse(i int) float64 {
	return c.size[i] * c.size[i] / max(c.noise, math.Sqrt(math.SmallestNonzeroFloat64))
}
