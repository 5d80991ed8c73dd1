package prim

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/floats"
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
func (op *Op) Eval(out Tensor, args []Tensor) error { return table[op.Kind].value(op, out, args) }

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

func productValue(op *Op, out Tensor, args []Tensor) error {
	a, b := args[0], args[1]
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
	return nil
}

// alongAxis makes an op's value of a function of one line of elements along the
// axis. The line, and the result's if it has more than one, are every step-th element.
func alongAxis(f func(out, line []float64, step int)) valueFunc {
	return func(op *Op, out Tensor, args []Tensor) error {
		outer, n, inner := args[0].Shape.Split(op.Axis)
		for o := range outer {
			for i := range inner {
				f(out.Data[o*out.Shape[op.Axis]*inner+i:], args[0].Data[o*n*inner+i:][:(n-1)*inner+1], inner)
			}
		}
		return nil
	}
}

// sumValue adds whole rows, where the axis is not the last.
func sumValue(op *Op, out Tensor, args []Tensor) error {
	clear(out.Data)
	outer, n, inner := args[0].Shape.Split(op.Axis)
	for o := range outer {
		for j := range n {
			if row := args[0].Data[(o*n+j)*inner:][:inner]; inner == 1 {
				out.Data[o] += row[0]
			} else {
				floats.Add(out.Data[o*inner:][:inner], row)
			}
		}
	}
	return nil
}

func lineMax(out, line []float64, step int) { out[0] = line[argMax(line, step)] }

func lineLogSumExp(out, line []float64, step int) {
	top, rest := logSumExp(line, step)
	if math.IsInf(top, 0) { // rest is NaN if there is a second such element
		rest = 0
	}
	out[0] = top + rest
}

func lineLogSoftmax(out, line []float64, step int) {
	top, rest := logSumExp(line, step)
	for j := 0; j < len(line); j += step {
		out[j] = line[j] - top - rest
	}
}

func lineSoftmax(out, line []float64, step int) {
	lineLogSoftmax(out, line, step)
	for j := 0; j < len(line); j += step {
		out[j] = math.Exp(out[j])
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

func cumsumValue(op *Op, out Tensor, args []Tensor) error {
	_, n, inner := out.Shape.Split(op.Axis)
	start, step := 0, inner
	if op.Reverse {
		start, step = (n-1)*inner, -inner
	}
	for first := 0; first < len(out.Data); first += n * inner {
		sums, a := out.Data[first:][:n*inner], args[0].Data[first:][:n*inner]
		copy(sums[start:][:inner], a[start:])
		sum := a[start] // A single line's sum stays in a register.
		for at := start + step; uint(at) < uint(len(a)); at += step {
			if inner == 1 {
				sum += a[at]
				sums[at] = sum
			} else {
				floats.AddTo(sums[at:][:inner], sums[at-step:][:inner], a[at:][:inner])
			}
		}
	}
	return nil
}

func lineCummax(out, line []float64, step int) {
	top := line[0]
	for j := 0; j < len(line); j += step {
		top = max(top, line[j])
		out[j] = top
	}
}

// LargestExponent caps an exponent whose factor is 0, so that the product and its square stay finite.
const LargestExponent = 300

// scaledCumsumValue rescales the running sum at each step, as the online softmax does.
func scaledCumsumValue(op *Op, out Tensor, args []Tensor) error {
	copy(out.Data, args[0].Data)
	_, n, inner := out.Shape.Split(op.Axis)
	for first := 0; first < len(out.Data); first += n * inner {
		block, level := out.Data[first:][:n*inner], args[1].Data[first:]
		for i := inner; i < len(block); i++ {
			to, from := i, i-inner
			if op.Reverse {
				to, from = len(block)-1-to, len(block)-1-from
			}
			if fall := level[from] - level[to]; fall == 0 {
				block[to] += block[from]
			} else {
				block[to] += block[from] * math.Exp(min(fall, LargestExponent))
			}
		}
	}
	return nil
}

func probabilityValue(_ *Op, out Tensor, args []Tensor) error {
	for i, p := range args[0].Data {
		if p < 0 || p > 1 {
			return fmt.Errorf("label %v is not between 0 and 1: code the two classes as 0 and 1", p)
		}
		out.Data[i] = p
	}
	return nil
}
