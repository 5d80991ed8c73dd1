// Package kernel holds the hot loops, in AVX-512, in AVX2 with FMA, in NEON, and in plain Go.
//
// Most are prepared once for fixed buffers, and the [Call] that results
// allocates nothing. Within one instruction set, the arithmetic that makes an
// element depends only on that element's operands, never on the number of rows
// or columns beside it. That keeps a context's bits independent of its batch.
package kernel

import (
	"fmt"
	"unsafe"

	"github.com/csbo/csbo/internal/compiler/prim"
)

//go:generate go run -C asm . -dir ..

// Call runs a prepared kernel.
type Call = func()

// ISA is the set of kernels for one instruction set.
type ISA struct {
	Name string
	// row is nil, or the only one that Map and Combine compute.
	row *int

	width             int // doubles in a vector; 0 for plain Go
	gemm              map[tileShape]func(*gemmArgs)
	dots              map[tileShape]func(*dotsArgs)
	rowDots           func(*dotsArgs)
	maps              map[prim.Kind]func(*mapArgs)
	lines             map[prim.Kind]func(*linesArgs)
	move              func(*mapArgs)
	combine           func(*combineArgs)
	mix               []func(*mixArgs) // for one term, two, and so on
	transpose         func(out *float64, outStride int, in *float64, inStride, blocks int)
	sumSquares        func(a *float64, n int) float64
	copy              func(out, a, next *float64, n int)
	dot               func(a, b *float64, n int) float64
	addScaled         func(out, a, b *float64, scale float64, n int)
	pool, unpool      func(pooled, whole, keys *float64, rows, pooledStride, stride int)
	winners           func(*winnersArgs)
	pickRows, addRows rowKernel
	short             func(*shortArgs)

	reduceDiagonal, reduceBelow func(block, panel, pivot *float64, before int)
	forward, backward           func(factor, v *float64, panels int)

	sumVectors, sumNumbers, spreadVectors, spreadNumbers []entryKernel // for one part, two, and so on
	sumColumn, spreadColumn                              func(row, table *float64, before *int32, scales *float64, count int)
}

var plainGo = &ISA{Name: "go"}

var available = append(accelerated(), plainGo)

// Available lists the instruction sets that this processor runs, fastest first.
func Available() []*ISA { return available }

// Best is the fastest available instruction set.
func Best() *ISA { return available[0] }

// Matrix is a strided view. A stride of 0 repeats a row or a column.
type Matrix struct {
	Data                 []float64
	RowStride, ColStride int
}

// Dense views data as consecutive rows of the given length.
func Dense(data []float64, cols int) Matrix { return Matrix{data, cols, 1} }

// From returns the view that starts at row i and column j.
func (m Matrix) From(i, j int) Matrix {
	m.Data = m.Data[i*m.RowStride+j*m.ColStride:]
	return m
}

func (m Matrix) at(i, j int) float64 { return m.Data[i*m.RowStride+j*m.ColStride] }

// pointer checks the view's bounds, which assembly cannot do.
func (m Matrix) pointer(rows, cols int) *float64 {
	if last := (rows-1)*m.RowStride + (cols-1)*m.ColStride; last >= len(m.Data) {
		panic(fmt.Sprintf("kernel: a %d×%d view needs element %d of %d", rows, cols, last, len(m.Data)))
	}
	return &m.Data[0]
}

// Sequence joins calls into one.
func Sequence(calls []Call) Call {
	if len(calls) == 1 {
		return calls[0]
	}
	return func() {
		for _, call := range calls {
			call()
		}
	}
}

// Alloc returns n zeros that start on a cache line and share none with other
// memory, so that vector loads are never split and workers never contend.
func Alloc(n int) []float64 {
	const line = 64 / word
	data := make([]float64, n+2*line)
	skip := int(-uintptr(unsafe.Pointer(&data[0])) % 64 / word)
	return data[skip : skip+n : skip+n]
}
