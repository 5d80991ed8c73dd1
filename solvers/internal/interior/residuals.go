package interior

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// A sum's own terms may all vanish at the solution. So its residual is measured against them plus
// these shares of the largest sum's terms, up to the size that the scaling expects, and of that size.
const shareOfLargest, shareOfExpected = 1e-3, 1e-6

// Multipliers or a z that drift far off have vast terms that cancel, and would hide any residual. So the
// multipliers' terms count only up to mostCancelling times ∇g's, and z's up to its square times the size expected.
const mostCancelling = 100

// measure sets the dual residual, and measures z and λ against the optimality conditions. λ must be in its cone.
func (s *Solver) measure() (r Residuals, gap float64) {
	copy(s.dual, s.gradient)
	copy(s.dualSize, s.gradientSize)
	held := 0.0
	for i, lambda := range s.lambda {
		index, value := s.jacobian.Row(i)
		for e, j := range index {
			term := lambda * value[e]
			s.dual[j] += term
			s.dualSize[j] += math.Abs(term)
		}
		// A limit that is far away says nothing of z's size.
		if size := s.constraintSize[i] - math.Abs(s.constraints[i]); size > held {
			held = size
		}
	}
	ceiling := mostCancelling * (largest(s.gradientSize) + shareOfExpected + s.elastic*largest(s.lambda))
	floor := shareOfLargest*min(largest(s.dualSize), 1) + shareOfExpected
	slope, terms := 0.0, 0.0
	for j, residual := range s.dual {
		r.Dual = max(r.Dual, math.Abs(residual)/(min(s.dualSize[j], ceiling)+floor))
		slope, terms = slope+s.z[j]*s.gradient[j], terms+math.Abs(s.z[j])*s.gradientSize[j]
	}

	floor = shareOfLargest*min(held, 1) + shareOfExpected
	for i, c := range s.constraints[:s.firstCone()] {
		c -= s.elastic * s.lambda[i]
		gap += math.Abs(c * s.lambda[i])
		if c > 0 || i < s.Equalities {
			r.Primal = max(r.Primal, math.Abs(c)/(min(s.constraintSize[i], mostCancelling*mostCancelling)+floor))
		}
	}
	for i := range s.cones {
		c := &s.cones[i]
		floats.ScaleTo(c.point, s.elastic, c.of(s.lambda))
		floats.Sub(c.point, c.of(s.constraints))
		gap += math.Abs(floats.Dot(c.point, c.of(s.lambda)))
		r.Primal = max(r.Primal, -depth(c.point)/(largest(c.of(s.constraintSize))+floor))
	}
	// g's own value may hold any constant, so z·∇g stands for it.
	size := math.Abs(slope) + shareOfLargest*terms + s.elastic*floats.Dot(s.lambda, s.lambda)
	r.Gap = gap / (size + shareOfExpected*shareOfExpected)
	return r, gap
}

// infeasible reports whether λ proves that no point within 1/share times z's size meets the constraints. For
// any z′ that does, convexity gives 0 ≥ λ·c(z′) ≥ λ·c(z) + λ·∇c·(z′ − z). It must follow measure.
func (s *Solver) infeasible(share float64) bool {
	excess := floats.Dot(s.lambda, s.constraints)
	if !(excess > 0) {
		return false
	}
	terms := 0.0
	for i, lambda := range s.lambda {
		terms += math.Abs(lambda) * s.constraintSize[i]
	}
	return excess > roundingShare*terms && floats.Distance(s.dual, s.gradient, 1)*max(1, largest(s.z)) <= share*excess
}

// roundingShare is the share of its terms that rounding may leave of a long sum.
const roundingShare = 1e-13

// conflict lists the rows that the certificate holds, the weightiest first.
func (s *Solver) conflict() (rows []int) {
	const held = 1e-6
	floor := held * largest(s.lambda)
	for i, lambda := range s.lambda {
		if math.Abs(lambda) > floor {
			rows = append(rows, i)
		}
	}
	slices.SortStableFunc(rows, func(a, b int) int {
		return cmp.Compare(float32(math.Abs(s.lambda[b])), float32(math.Abs(s.lambda[a])))
	})
	return rows
}

// isRay reports whether g falls along d, which it does not curve and which no constraint ends. The programme must be quadratic.
func (s *Solver) isRay(d []float64) bool {
	ray, image, _ := s.parts(s.trial)
	bent, size, _ := s.parts(s.residual)
	floor := certificateShare * largest(d)
	for j, v := range d {
		if ray[j] = v; math.Abs(v) < floor {
			ray[j] = 0
		}
	}
	clear(s.residual)
	clear(s.dualSize)
	clear(image)
	s.hessian.AddProductAndSize(bent, s.dualSize, ray)
	s.jacobian.AddProductAndSize(image, size, ray)
	fall, terms := 0.0, 0.0
	for j, v := range ray {
		fall, terms = fall-s.linear[j]*v, terms+math.Abs(s.linear[j]*v)
		if math.Abs(bent[j]) > certificateShare*s.dualSize[j] {
			return false
		}
	}
	for i, v := range image[:s.firstCone()] {
		if (v > 0 || i < s.Equalities) && math.Abs(v) > certificateShare*size[i] {
			return false
		}
	}
	for i := range s.cones {
		if v := s.cones[i].of(image); v[0]+radius(v) > certificateShare*largest(s.cones[i].of(size)) {
			return false
		}
	}
	return fall > math.Sqrt(certificateShare)*terms
}
