package prim

import (
	"fmt"
	"math"
)

// Tensor is a row-major array.
type Tensor struct {
	Shape Shape
	Data  []float64
}

// NewTensor returns zeros.
func NewTensor(shape Shape) Tensor { return Tensor{shape, make([]float64, shape.Size())} }

// Eval computes op in plain Go. It allocates nothing, and out must not overlap
// an operand. It fails only for values outside an op's domain, such as a bad index.
func (op *Op) Eval(out Tensor, args []Tensor) error {
	a := args[0]
	switch {
	case op.Kind.Unary():
		f := unaryFuncs[op.Kind]
		for i, v := range a.Data {
			out.Data[i] = f(v)
		}
		return nil
	case op.Kind.Binary():
		broadcast(out, a, args[1], binaryFuncs[op.Kind])
		return nil
	}
	switch op.Kind {
	case MatMul:
		op.multiply(out, a, args[1])
	case Sum, Max, Softmax, LogSoftmax, LogSumExp:
		op.reduce(out, a)
	case Reshape:
		copy(out.Data, a.Data)
	case Broadcast:
		broadcast(out, a, a, func(a, _ float64) float64 { return a })
	case Transpose:
		transpose(out.Data, a.Data, a.Shape, op.Dims)
	case Slice, Unslice:
		op.slice(out, a)
	case Concat:
		op.concat(out, args)
	case Gather, Scatter:
		return op.index(out, a, args[1].Data)
	case OneHot:
		return op.oneHot(out, a.Data)
	case Probability:
		for i, p := range a.Data {
			if p < 0 || p > 1 {
				return fmt.Errorf("label %v is not between 0 and 1: code the two classes as 0 and 1", p)
			}
			out.Data[i] = p
		}
	}
	return nil
}

func broadcast(out, a, b Tensor, f func(a, b float64) float64) {
	size := len(out.Data)
	if (len(a.Data) == size || len(a.Data) == 1) && (len(b.Data) == size || len(b.Data) == 1) {
		stepA, stepB := min(len(a.Data)-1, 1), min(len(b.Data)-1, 1)
		for i := range out.Data {
			out.Data[i] = f(a.Data[i*stepA], b.Data[i*stepB])
		}
		return
	}
	rank := len(out.Shape)
	for i := range out.Shape[0] {
		broadcast(out.row(i, rank), a.row(i, rank), b.row(i, rank), f)
	}
}

// row indexes the first axis of t as broadcast to the rank.
func (t Tensor) row(i, rank int) Tensor {
	if len(t.Shape) < rank {
		return t
	}
	size := len(t.Data) / t.Shape[0]
	i %= t.Shape[0]
	return Tensor{t.Shape[1:], t.Data[i*size : (i+1)*size]}
}

func (op *Op) multiply(out, a, b Tensor) {
	m, k := MatrixSize(a.Shape, op.TransA)
	_, n := MatrixSize(b.Shape, op.TransB)
	rowA, colA, rowB, colB := k, 1, n, 1
	if op.TransA {
		rowA, colA = 1, m
	}
	if op.TransB {
		rowB, colB = 1, k
	}
	clear(out.Data)
	for batch := range len(out.Data) / (m * n) {
		a, b := a.Data[batch*m*k:], b.Data[batch*k*n:]
		for i := range m {
			row := out.Data[(batch*m+i)*n:][:n]
			for p := range k {
				factor := a[i*rowA+p*colA]
				for j := range row {
					row[j] += factor * b[p*rowB+j*colB]
				}
			}
		}
	}
}

// reduce handles the ops that work on each line of elements along an axis.
func (op *Op) reduce(out, a Tensor) {
	outer, n, inner := a.Shape.Split(op.Axis)
	for o := range outer {
		for i := range inner {
			first := o*n*inner + i
			line := a.Data[first : first+(n-1)*inner+1]
			switch op.Kind {
			case Sum:
				total := 0.0
				for j := 0; j < len(line); j += inner {
					total += line[j]
				}
				out.Data[o*inner+i] = total
			case Max:
				out.Data[o*inner+i] = line[argMax(line, inner)]
			case LogSumExp:
				top, rest := logSumExp(line, inner)
				out.Data[o*inner+i] = top + rest
			default:
				top, rest := logSumExp(line, inner)
				for j := 0; j < len(line); j += inner {
					v := line[j] - top - rest
					if op.Kind == Softmax {
						v = math.Exp(v)
					}
					out.Data[first+j] = v
				}
			}
		}
	}
}

// argMax finds the largest of every step-th element, or else a NaN.
func argMax(line []float64, step int) int {
	best := 0
	for j := step; j < len(line); j += step {
		if line[j] > line[best] || math.IsNaN(line[j]) {
			best = j
		}
	}
	return best
}

// logSumExp splits log Σ exp into the largest element and the rest, which
// stays accurate even where it is far smaller than the rounding of the sum.
func logSumExp(line []float64, step int) (top, rest float64) {
	best := argMax(line, step)
	for j := 0; j < len(line); j += step {
		if j != best {
			rest += math.Exp(line[j] - line[best])
		}
	}
	return line[best], math.Log1p(rest)
}
