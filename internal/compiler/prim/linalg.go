package prim

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"unsafe"

	"gonum.org/v1/gonum/floats"
)

// ErrDomain matches the errors of a matrix outside the domain of Cholesky, LogDet or Solve. A solver takes back a trial step that meets it.
var ErrDomain = errors.New("a matrix is outside the domain of its op")

// domainError is an [ErrDomain] in words of its own.
type domainError string

func (e domainError) Error() string      { return string(e) }
func (domainError) Is(target error) bool { return target == ErrDomain }

// Solve returns a⁻¹b, or a⁻ᵀb. The factors are a node of their own, which all solves with a share.
func (g Algebra[T]) Solve(a T, transposed bool, b T) T {
	return g.Apply(Op{Kind: Solve, TransA: transposed}, a, b, g.Do(LU, a))
}

// matrix returns matrix i of a stack.
func (t Tensor) matrix(i int) []float64 {
	rows, cols := MatrixSize(t.Shape, false)
	return t.Data[i*rows*cols:][:rows*cols]
}

// stack gives the number of matrices, and of their columns.
func (t Tensor) stack() (count, cols int) {
	return t.Shape[:len(t.Shape)-2].Size(), t.Shape[len(t.Shape)-1]
}

// factored is one matrix of an LU. Its last three rows hold the pivots, as the
// bits of integers, and the scratch of [singularLU], whose first number ends as the verdict.
type factored struct {
	lu, scratch []float64
	pivots      []int
}

func (t Tensor) factors(i int) factored {
	_, n := t.stack()
	m := t.matrix(i)
	return factored{m[:n*n], m[n*n+n:], unsafe.Slice((*int)(unsafe.Pointer(&m[n*n])), n)}
}

func (f factored) singular() bool { return f.scratch[0] != 0 }

func luShape(_ Op, args []Shape) (Shape, error) {
	rows := len(args[0]) - 2
	return args[0].With(rows, args[0][rows]+3), nil
}

func factorLU(by Factoriser, out, a Tensor) {
	count, n := out.stack()
	for i := range count {
		f := out.factors(i)
		copy(f.lu, a.matrix(i))
		by.LU(f.lu, n, f.pivots)
		f.scratch[0] = where(singularLU(f.lu, n, f.scratch), 1)
	}
}

func singularError(kind Kind, n int) error {
	return domainError(fmt.Sprintf("%v: a %d×%d matrix is singular: add a multiple of the identity to it", kind, n, n))
}

func solve(by Factoriser, transposed bool, out, b, lu Tensor) error {
	copy(out.Data, b.Data)
	count, cols := out.stack()
	for i := range count {
		f := lu.factors(i)
		if f.singular() {
			return singularError(Solve, len(f.pivots))
		}
		by.Solve(f.lu, f.pivots, transposed, out.matrix(i), cols)
	}
	return nil
}

func solveRule(g pullback) node {
	g.op.TransA = !g.op.TransA
	return g.Apply(g.op, g.a, g.d, g.args[2])
}

// solveMatrixRule is −(a⁻ᵀd)·outᵀ.
func solveMatrixRule(g pullback) node {
	left, right := solveRule(g), g.out
	if g.op.TransA {
		left, right = right, left
	}
	return g.Do(Neg, g.Product(left, false, right, true))
}

func logDetShape(_ Op, args []Shape) (Shape, error) {
	return slices.Concat(args[0][:len(args[0])-2], Shape{1, 1}), nil
}

func logDetValue(_ *Op, out Tensor, args []Tensor) (err error) {
	for i := range out.Data {
		if out.Data[i], err = logDet(args[1].factors(i)); err != nil {
			return err
		}
	}
	return nil
}

func logDet(f factored) (float64, error) {
	lu, n, sum, negative := f.lu, len(f.pivots), 0.0, false
	if f.singular() {
		return 0, singularError(LogDet, n)
	}
	for k, pivot := range f.pivots { // a negative pivot and a swap of rows each change the sign
		sum += log(math.Abs(lu[k*n+k]))
		negative = negative != (lu[k*n+k] < 0) != (pivot != k)
	}
	if negative && !math.IsNaN(sum) {
		return 0, domainError(fmt.Sprintf("logdet: a %d×%d matrix has the determinant %.3g, which must be positive", n, n, -math.Exp(sum)))
	}
	return sum, nil
}

// ErrNotDefinite is the [ErrDomain] of a Definite op whose matrix has a logarithm of its determinant all the same.
const ErrNotDefinite = domainError("logdet: a symmetric matrix that depends on x or y is not positive definite, and must stay so in f and g")

func checkDefinite(by Factoriser, out, stack, lu Tensor) error {
	count, n := out.stack()
	for i := range count {
		if _, err := logDet(lu.factors(i)); err != nil {
			return err
		}
		a, scratch := stack.matrix(i), out.matrix(i)
		copy(scratch, a)
		if symmetric(a, n) && !by.Cholesky(scratch, n) {
			return ErrNotDefinite
		}
	}
	copy(out.Data, stack.Data)
	return nil
}

// symmetric allows for rounding, in half of the digits. It is false of a matrix that is not finite.
func symmetric(a []float64, n int) bool {
	for row := range n {
		for col := range row + 1 {
			size := math.Abs(a[row*n+col]) + math.Sqrt(math.Abs(a[row*n+row]*a[col*n+col]))
			if !(math.Abs(a[row*n+col]-a[col*n+row]) <= 0x1p-26*size) {
				return false
			}
		}
	}
	return true
}

// logDetRule is d·a⁻ᵀ.
func logDetRule(g pullback) node {
	row, col := g.positions()
	identity := g.Broadcast(g.Do(Equal, row, col), g.Shape(g.a))
	return g.times(g.Apply(Op{Kind: Solve, TransA: true}, g.a, identity, g.b))
}

const errIndefinite = domainError("cholesky: a matrix is singular or not positive definite: add a multiple of the identity to it")

// factorCholesky factors (a + aᵀ)/2, so that the gradient is symmetric.
func factorCholesky(by Factoriser, out, stack Tensor) error {
	clear(out.Data)
	count, n := out.stack()
	for i := range count {
		a, l := stack.matrix(i), out.matrix(i)
		for row := range n {
			for col := range row + 1 {
				l[row*n+col] = (a[row*n+col] + a[col*n+row]) / 2
			}
		}
		if sum := floats.Sum(l); math.IsNaN(sum) || math.IsInf(sum, 0) { // passed on, as every op passes it on
			floats.AddConst(math.NaN(), l)
			continue
		}
		if !by.Cholesky(l, n) || singularCholesky(l, a, n) {
			return errIndefinite
		}
	}
	return nil
}

// choleskyRule is the symmetric part of L⁻ᵀ Φ(Lᵀd) L⁻¹, where Φ keeps the
// lower triangle and halves the diagonal.
func choleskyRule(g pullback) node {
	row, col := g.positions()
	phi := g.Scale(0.5, g.Do(Add, g.Do(Less, col, row), g.Do(LessEq, col, row)))
	s := g.Solve(g.out, true, g.Do(Mul, phi, g.Product(g.out, true, g.d, false)))
	s = g.Solve(g.out, true, g.swapped(s))
	return g.Scale(0.5, g.Do(Add, s, g.swapped(s)))
}

// positions numbers the rows of a, as a column, and its columns, as a row.
func (g pullback) positions() (row, col node) {
	n, _ := MatrixSize(g.Shape(g.a), false)
	col = g.Along(Cumsum, 0, g.Broadcast(g.Scalar(1), Shape{n}))
	return g.Reshape(col, Shape{n, 1}), col
}

// swapped transposes each matrix of a stack.
func (g pullback) swapped(a node) node {
	return g.Transpose(a, LastAxesSwapped(len(g.Shape(a)))...)
}
