package prim

import (
	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/lapack/gonum"
)

// Factoriser works in place on row-major square matrices, as LAPACK does.
type Factoriser interface {
	// LU pivots by rows, and goes on past a pivot of 0.
	LU(a []float64, n int, pivots []int)
	// Solve replaces b by a⁻¹b or a⁻ᵀb, given the LU of a.
	Solve(lu []float64, pivots []int, transposed bool, b []float64, cols int)
	// Cholesky replaces a lower triangle by its factor, and reports whether it is positive definite. It may clear the upper.
	Cholesky(a []float64, n int) bool
}

// Unblocked has gonum's unblocked routines. Its others start goroutines and allocate.
type Unblocked struct{ lapack gonum.Implementation }

// LU is Dgetf2.
func (u Unblocked) LU(a []float64, n int, pivots []int) { u.lapack.Dgetf2(n, n, a, n, pivots) }

// Solve is Dgetrs.
func (u Unblocked) Solve(lu []float64, pivots []int, transposed bool, b []float64, cols int) {
	transpose := blas.NoTrans
	if transposed {
		transpose = blas.Trans
	}
	u.lapack.Dgetrs(transpose, len(pivots), cols, lu, len(pivots), pivots, b, cols)
}

// Cholesky is Dpotf2.
func (u Unblocked) Cholesky(a []float64, n int) bool { return u.lapack.Dpotf2(blas.Lower, n, a, n) }

// Factor is [Op.Eval] by other routines, for a kind whose kernel is [FactorKernel].
func (op *Op) Factor(by Factoriser, out Tensor, args []Tensor) error {
	switch op.Kind {
	case LU:
		factorLU(by, out, args[0])
		return nil
	case Solve:
		return solve(by, op.TransA, out, args[1], args[2])
	case Definite:
		return checkDefinite(by, out, args[0], args[1])
	}
	return factorCholesky(by, out, args[0])
}

func factorValue(op *Op, out Tensor, args []Tensor) error { return op.Factor(Unblocked{}, out, args) }
