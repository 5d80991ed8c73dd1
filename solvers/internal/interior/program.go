// Package interior solves convex programmes on slices, by a sparse primal-dual interior-point method:
//
//	minimise g(z)  subject to  c(z) + s = 0,  s ∈ K
//
// K is a product of zeros, half-lines and second-order cones. Mehrotra's steps come near the
// solution, and Newton's steps on its active set then polish it.
package interior

import (
	"errors"
	"math"
	"sync/atomic"

	"github.com/csbo/csbo/internal/sparse"
)

// Shape is what all the contexts of a programme have in common. It is safe for concurrent use.
type Shape struct {
	Variables int
	// The rows of c come in this order: equalities, affine inequalities, curved ones, and the cones.
	// The first row of a cone is at most minus the length of its others.
	Equalities, Affine, Curved int
	Cones                      []int
	// Quadratic says that g is so, and that every row is affine.
	Quadratic bool

	// analysis is that of the last pattern. It follows from the pattern alone, so sharing it changes no bit.
	analysis atomic.Pointer[sparse.Symbolic]
}

// Rows counts those of c.
func (s *Shape) Rows() int {
	rows := s.firstCone()
	for _, size := range s.Cones {
		rows += size
	}
	return rows
}

func (s *Shape) firstCone() int { return s.Equalities + s.Affine + s.Curved }

// Program is one context's g and c. What it returns lasts until its next call, and keeps its pattern throughout a solve.
type Program interface {
	// Evaluate returns g, ∇g, c and ∇c at z.
	Evaluate(z []float64) (value float64, gradient, constraints []float64, jacobian *sparse.Matrix, err error)
	// Hessian returns both triangles of ∇²(weight·g + multipliers·c), at the z last evaluated.
	Hessian(weight float64, multipliers []float64) (*sparse.Matrix, error)
	// Complete sets the elements of z that stand for functions of the others, so that a start lies in their domain too.
	Complete(z []float64) error
	// Name describes a row of c for an error, or g if the row is negative.
	Name(row int) string
	// Halted returns an error once the solve must stop.
	Halted() error
}

// Point is a primal and a dual vector, in the programme's own units.
type Point struct{ Z, Multipliers []float64 }

// Residuals are those of the optimality conditions, each as a share of the terms that it is a sum of.
type Residuals struct {
	// Primal is the worst violation of a row, and Dual the largest element of ∇g + λ·∇c. Gap is Σ|λᵢcᵢ|.
	Primal, Dual, Gap float64
}

// Worst is the largest of them, or +Inf if one is not a number.
func (r Residuals) Worst() float64 {
	if worst := max(r.Primal, r.Dual, r.Gap); !math.IsNaN(worst) {
		return worst
	}
	return math.Inf(1)
}

// Result describes the point that a solve returns.
type Result struct {
	Residuals
	// DualityGap is Σ|λᵢcᵢ| in the units of g.
	DualityGap float64
	// Rounded says that the solve ended because no step lowered the residuals any more.
	Rounded bool
	// Factorisations counts those of the solve.
	Factorisations int
	// Conflict lists rows that no z can meet together, the weightiest first. The point then has the
	// least squared violation, and its multipliers are Farkas' certificate: λ·∇c = 0 and λ·c > 0.
	Conflict []int
	// Unbounded says that some z is feasible, and that g falls without end along a ray.
	Unbounded bool
}

// ErrOutside is in the error of an evaluation outside the programme's domain. A shorter step is then tried.
var ErrOutside = errors.New("the point is outside the domain")

// DomainError says that the start lies where a function or its gradient is not finite.
type DomainError struct {
	// Name is that of g or of a row of c.
	Name string
}

func (e *DomainError) Error() string {
	return e.Name + " or its gradient is not finite at the start"
}

// largest is the ∞-norm, and NaN if an element is.
func largest(v []float64) (norm float64) {
	for _, element := range v {
		if size := math.Abs(element); size > norm {
			norm = size
		} else if math.IsNaN(size) {
			return size
		}
	}
	return norm
}
