package step

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/numeric"
)

// krylov is the Hessian along the face, for conjugate gradients.
type krylov struct {
	*checker
	// diagonal is F's curvature in each element, roughly.
	diagonal []float64
	// along is the part of a vector that lies along the face.
	along []float64
}

// length is the multiple of v that is a share of x's size in F's own measure. That size is the middle one of three, as in measureSizes.
func (k krylov) length(v []float64) float64 {
	travelled := numeric.Weighted(k.extent, k.diagonal)
	// Where both x and F end at 0, the rounding of the way travelled is the least that will do.
	size := max(numeric.Median([]float64{numeric.Weighted(k.X, k.diagonal), travelled, math.Abs(k.Value)}), numeric.Rounding*travelled)
	if size == 0 {
		size = numeric.Weighted(k.size, k.diagonal)
	}
	return span * math.Sqrt(size/numeric.Weighted(v, k.diagonal))
}

func (k krylov) Multiply(out, v []float64) error {
	v = append(k.along[:0], v...)
	if err := k.here.tangent(v); err != nil || floats.Norm(v, 1) == 0 {
		clear(out)
		return err
	}
	whole, err := k.difference(out, v, k.length(v))
	if err == nil && !whole {
		_, err = k.difference(out, v, -k.length(v))
	}
	return err
}

func (k krylov) Precondition(out, v []float64) {
	copy(out, v)
	k.model.Solve(out, func(v []float64) { floats.Div(v, k.diagonal) })
	_ = k.here.tangent(out) // The same projection has just succeeded.
}

// measureKrylov finds Newton's step by conjugate gradients, and then looks for negative curvature from a random start.
func (c *checker) measureKrylov(gradient []float64) (*curvature, error) {
	const (
		// forcing is the share of the gradient that may be left, within mostSteps.
		forcing, mostSteps = 1e-3, 300
		// A decrement that is clearly too large needs only enough steps to be of use.
		clearly, enough = 100, 20
	)
	n := len(gradient)
	system, cg := krylov{c, make([]float64, n), make([]float64, n)}, numeric.NewCG(n)
	k := &curvature{inverse: make([]float64, n), step: make([]float64, n), smooth: true}
	for i := range gradient {
		if system.diagonal[i] = 1 / c.model.diagonal[i]; !c.model.hasScale() {
			system.diagonal[i] = 1 / (c.unit[i] * c.unit[i])
		}
	}
	if _, err := numeric.NewEquilibration(n).Refine(system, system.diagonal); err != nil {
		return nil, err
	}
	for i, d := range system.diagonal {
		k.inverse[i] = 1 / d
	}
	run := func(v []float64, ends func(step int) bool) (complete bool, err error) {
		cg.Restart(system)
		goal := forcing * forcing * cg.Squared
		for step := 0; cg.Squared > goal && !cg.Flat && !ends(step) && err == nil; step++ {
			err = cg.Step(system, v, 0)
		}
		if cg.Flat && cg.Curvature < 0 {
			k.downhill, k.bend = slices.Clone(cg.Direction), cg.Curvature
		}
		return cg.Squared <= goal || cg.Flat, err
	}

	floats.ScaleTo(cg.Residual, -1, gradient)
	allowed := c.allowed(c.Value, k.inverse)
	testSmooth := func(scratch []float64) error {
		disagreement, err := c.product(scratch, k.step, system.length(k.step))
		k.smooth = disagreement <= agreement
		return err
	}
	// Across a kink the differences are no matrix, and more steps would never end. So that is tested at each doubling of their number.
	var err, untested error
	due := enough
	k.complete, err = run(k.step, func(step int) bool {
		if step >= mostSteps || step >= enough && -floats.Dot(k.step, gradient) > clearly*allowed {
			return true
		}
		if step == due {
			due, untested = 2*due, testSmooth(make([]float64, n))
		}
		return untested != nil || !k.smooth
	})
	if err = cmp.Or(err, untested); err != nil {
		return nil, err
	}
	if cg.Flat { // As with a negative eigenvalue, the curvature counts by its size.
		floats.AddScaled(k.step, cg.Squared/max(math.Abs(cg.Curvature), numeric.Epsilon*cg.Squared), cg.Direction)
	}
	k.decrement = -floats.Dot(k.step, gradient)
	if k.decrement > 0 && k.smooth {
		if err := testSmooth(cg.Residual); err != nil {
			return nil, err
		}
	}
	if k.downhill != nil {
		return k, nil
	}

	random := rand.New(rand.NewPCG(0, 0))
	for i, d := range system.diagonal {
		cg.Residual[i] = random.NormFloat64() * math.Sqrt(d)
	}
	if err = c.here.tangent(cg.Residual); err == nil {
		_, err = run(make([]float64, n), func(step int) bool { return step >= enough })
	}
	return k, err
}
