package kernel

import (
	"math"
	"slices"

	"github.com/csbo/csbo/internal/compiler/prim"
)

// Along prepares a Sum, Max, LogSumExp, Softmax or LogSoftmax along the middle axis of a, whose
// shape is (any, length, inner). It returns nil if the op's own Go code is as good. out must not overlap a.
//
// Every way adds a line's elements in order, so its bits do not depend on the number of lines.
func (isa *ISA) Along(kind prim.Kind, out, a []float64, length, inner int) Call {
	outer := len(a) / (length * inner)
	switch {
	case inner > 1 && isa.width > 0:
		return isa.columns(kind, out, nil, a, outer, length, inner)
	case inner > 1, kind == prim.Sum:
		return nil
	case kind == prim.Max && length >= longLine && isa.width > 0:
		return isa.longMaxima(out, a, length)
	case isa.transposes(outer, length):
		return isa.transposedRows(kind, out, nil, a, length)
	case kind == prim.Max:
		return nil
	}
	return isa.rowByRow(kind, out, a, length)
}

// AlongWithSoftmax is [ISA.Along] of a LogSumExp or a LogSoftmax and of the Softmax, with
// the same bits and each exponential taken once. It returns nil where it cannot share them.
func (isa *ISA) AlongWithSoftmax(kind prim.Kind, out, softmax, a []float64, length, inner int) Call {
	switch outer := len(a) / (length * inner); {
	case inner > 1 && isa.width > 0:
		return isa.columns(kind, out, softmax, a, outer, length, inner)
	case isa.transposes(outer, length):
		return isa.transposedRows(kind, out, softmax, a, length)
	}
	return nil
}

// AlongScratch is about how many numbers [ISA.Along] keeps for rows of that length, and of that size in all.
func (isa *ISA) AlongScratch(kind prim.Kind, size float64, length int) float64 {
	rows := size / float64(length)
	switch {
	case isa.transposes(int(min(rows, fewLines)), length):
		return 2 * min(size, float64(max(blockSize, isa.width*length)))
	case kind == prim.LogSumExp:
		return 2*rows + size
	}
	return 2 * rows
}

func (isa *ISA) transposes(rows, length int) bool {
	return rows >= fewLines && length <= longestTransposed && isa.width > 0
}

const (
	// blockSize numbers stay in the first-level cache.
	blockSize = 1024
	// fewLines is the least that fill a vector.
	fewLines = 4
	// longLine is the length from which a maximum's vectors run along the line.
	longLine = 64
	// longestTransposed keeps a vector of lines in the second-level cache.
	longestTransposed = 1 << 12
)

// columns gives each lane a line, in matrices of length rows.
func (isa *ISA) columns(kind prim.Kind, out, softmax, a []float64, matrices, length, cols int) Call {
	args := linesArgs{
		grid: isa.grid(Dense(out, len(out)/matrices), matrices, cols),
		a:    Dense(a, cols).pointer(matrices*length, cols), aStride: length * cols * word, step: cols * word, length: length,
	}
	if softmax != nil {
		args.softmax = Dense(softmax, cols).pointer(matrices*length, cols)
	}
	run := isa.lines[kind]
	return func() { run(&args) }
}

// transposedRows turns a block of rows into columns, and the result back.
func (isa *ISA) transposedRows(kind prim.Kind, out, softmax, a []float64, length int) Call {
	rows := len(a) / length
	size, block := len(out)/rows, min(rows, max(1, blockSize/length/isa.width)*isa.width)
	in, results := Alloc(block*length), Alloc(block*size)
	var probabilities []float64
	if softmax != nil {
		probabilities = Alloc(len(in))
	}
	run := isa.columns(kind, results, probabilities, in, 1, length, block)
	return func() {
		for first := 0; first < rows; first += block {
			first := min(first, rows-block) // The last block overlaps the one before.
			isa.Transpose(in, a[first*length:], block, length)
			if run(); size == 1 {
				copy(out[first:], results)
			} else {
				isa.Transpose(out[first*length:], results, length, block)
			}
			if softmax != nil {
				isa.Transpose(softmax[first*length:], probabilities, length, block)
			}
		}
	}
}

// longMaxima folds each of a block of lines into a few numbers, puts its last few beside them, and takes their maximum.
func (isa *ISA) longMaxima(out, a []float64, length int) Call {
	const width = 16
	block := min(len(out), blockSize/(2*width))
	folded, tops := Dense(Alloc(block*2*width), 2*width), Alloc(block)
	args := linesArgs{grid: isa.grid(folded, block, width), aStride: length * word, step: width * word, length: length / width}
	fold, moveEnds := isa.lines[prim.Max], isa.mover(2*width, length, block, width)
	finish := rowMaxima(tops, folded.Data)
	if isa.transposes(block, 2*width) {
		finish = isa.transposedRows(prim.Max, tops, nil, folded.Data, 2*width)
	}
	return func() {
		for first := 0; first < len(out); first += block {
			first := min(first, len(out)-block) // The last block overlaps the one before.
			lines := a[first*length:][:block*length]
			args.a = &lines[0]
			fold(&args)
			moveEnds(folded.Data[width:], lines[length-width:])
			finish()
			copy(out[first:], tops)
		}
	}
}

func rowMaxima(out, a []float64) Call {
	length := len(a) / len(out)
	return func() {
		for i := range out {
			out[i] = largest(a[i*length:][:length])
		}
	}
}

// largest is the maximum of the numbers, or else a NaN among them. It makes −0 into 0, as the assembly does.
func largest(numbers []float64) float64 {
	top := math.Inf(-1)
	for _, v := range numbers {
		if v > top || math.IsNaN(v) {
			top = v
		}
	}
	return top + 0
}

// rowByRow does the assembly's arithmetic with vectors along the rows.
func (isa *ISA) rowByRow(kind prim.Kind, out, a []float64, length int) Call {
	rows := len(a) / length
	tops, totals, powers := Alloc(rows), Alloc(rows), out
	if kind == prim.LogSumExp {
		powers = Alloc(len(a))
	}
	maxima := rowMaxima(tops, a)
	if length >= longLine && isa.width > 0 {
		maxima = isa.longMaxima(tops, a, length)
	}
	all, minus := Dense(powers, length), Matrix{Data: []float64{-1}}
	top, total := Matrix{Data: tops, RowStride: 1}, Matrix{Data: totals, RowStride: 1}
	shifted := [][]Matrix{{Dense(a, length)}, {minus, top}}
	calls := []Call{maxima, isa.Combine(all, rows, length, shifted), isa.mapAll(prim.Exp, powers)}
	if kind == prim.Softmax {
		return Sequence(append(calls, func() { inverseSums(totals, powers, length) }, isa.Combine(all, rows, length, [][]Matrix{{total, all}})))
	}
	calls = append(calls, func() { sumsBesideTops(totals, powers, a, tops) }, isa.mapAll(prim.Log1p, totals))
	if kind == prim.LogSoftmax {
		return Sequence(append(calls, isa.Combine(all, rows, length, slices.Concat(shifted, [][]Matrix{{minus, total}}))))
	}
	return Sequence(append(calls, func() {
		for i, top := range tops {
			if out[i] = top; !math.IsInf(top, 0) {
				out[i] += totals[i]
			}
		}
	}))
}

// mapAll applies a unary kind in place.
func (isa *ISA) mapAll(kind prim.Kind, a []float64) Call {
	return isa.Map(kind, Dense(a, 0), 1, len(a), Dense(a, 0), Dense(a, 0))
}

func inverseSums(out, a []float64, length int) {
	for i := range out {
		sum := 0.0
		for _, v := range a[i*length:][:length] {
			sum += v
		}
		out[i] = 1 / sum
	}
}

// sumsBesideTops leaves the top's own 1 out of each row's sum of powers, so that a tiny loss keeps its digits.
func sumsBesideTops(out, powers, a, tops []float64) {
	length := len(a) / len(tops)
	for i, top := range tops {
		row, rest, ties := a[i*length:][:length], 0.0, -1.0
		for j, power := range powers[i*length:][:length] {
			if row[j]-top == 0 {
				ties++
			} else {
				rest += power
			}
		}
		out[i] = rest + ties
	}
}
