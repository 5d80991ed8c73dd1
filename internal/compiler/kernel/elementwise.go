package kernel

import (
	"math"

	"github.com/csbo/csbo/internal/compiler/prim"
)

// AtRow returns kernels whose [ISA.Map] and [ISA.Combine] compute only one row of their
// matrices: that to which the pointer leads when they are called.
func (isa *ISA) AtRow(row *int) *ISA {
	moving := *isa
	moving.row = row
	return &moving
}

// span is the rows that a call is to compute, out of that many.
func (isa *ISA) span(rows int) (first, end int) {
	if isa.row == nil {
		return 0, rows
	}
	return *isa.row, *isa.row + 1
}

// onGrid returns the call of a kernel whose arguments hold the grid of out.
func onGrid[Args any](isa *ISA, run func(*Args), args *Args, g *grid, out Matrix) Call {
	if isa.row == nil {
		return func() { run(args) }
	}
	row, rows := isa.row, g.rows
	g.rows = 1
	return func() {
		if g.first = *row; uint(g.first) >= uint(rows) {
			panic("kernel: the row is outside the matrices")
		}
		g.out = &out.Data[g.first*out.RowStride]
		run(args)
	}
}

// Map prepares out = kind(a, b) for an elementwise kind; a unary one ignores b.
// The operands' column strides are 0 or 1, and either may be out itself.
//
// The vector functions are within 4 units in the last place, and aᵇ within 4 + |b|/64.
func (isa *ISA) Map(kind prim.Kind, out Matrix, rows, cols int, a, b Matrix) Call {
	if run := isa.maps[kind]; run != nil {
		args := mapArgs{isa.grid(out, rows, cols), a.operand(rows, cols), b.operand(rows, cols)}
		call := onGrid(isa, run, &args, &args.grid, out)
		if kind == prim.Sin || kind == prim.Cos {
			return func() {
				call()
				isa.finishLargeAngles(kind, out, rows, cols)
			}
		}
		return call
	}
	f := kind.Func()
	return func() {
		for i, end := isa.span(rows); i < end; i++ {
			row, a, b := out.Data[i*out.RowStride:][:cols], a.From(i, 0), b.From(i, 0)
			for j := range row {
				row[j] = f(a.Data[j*a.ColStride], b.Data[j*b.ColStride])
			}
		}
	}
}

// finishLargeAngles finds the angles that the assembly cannot reduce. It has left them as they were, and so far above 1.
func (isa *ISA) finishLargeAngles(kind prim.Kind, out Matrix, rows, cols int) {
	for i, end := isa.span(rows); i < end; i++ {
		row := out.Data[i*out.RowStride:][:cols]
		if isa.SumSquares(row) <= 2*float64(cols) {
			continue
		}
		for j, v := range row {
			if math.Abs(v) > 2 {
				row[j] = kind.Func()(v, 0)
			}
		}
	}
}

// MaxFactors is the most factors that a term of [ISA.Combine] may have.
const MaxFactors = 3

// Combine prepares out = Σ over terms of Π over the term's factors. The
// factors' column strides are 0 or 1, and any of them may be out itself.
func (isa *ISA) Combine(out Matrix, rows, cols int, terms [][]Matrix) Call {
	if isa.width == 0 {
		return isa.combineGo(out, rows, cols, terms)
	}
	if rows*cols == 1 {
		return combineOne(&out.Data[0], terms)
	}
	if call := isa.mixed(out, rows, cols, terms); call != nil {
		return call
	}
	args := combineArgs{grid: isa.grid(out, rows, cols)}
	for _, factors := range terms {
		term := combineTerm{a: operand{data: &one}, c: factors[len(factors)-1].operand(rows, cols)}
		if len(factors) > 1 {
			term.a = factors[0].operand(rows, cols)
		}
		if len(factors) > 2 {
			term.b = factors[1].operand(rows, cols)
		}
		args.terms = append(args.terms, term)
	}
	return onGrid(isa, isa.combine, &args, &args.grid, out)
}

// combineOne rounds as the assembly does, and spares a single number the call into it.
func combineOne(out *float64, terms [][]Matrix) Call {
	padded := make([][MaxFactors]*float64, len(terms))
	for t, factors := range terms {
		padded[t] = [MaxFactors]*float64{&one, &one, &one}
		for i, factor := range factors {
			padded[t][MaxFactors-len(factors)+i] = &factor.Data[0]
		}
	}
	if len(padded) == 1 { // With nothing to add, a product rounds as an FMA does.
		a, b, c := padded[0][0], padded[0][1], padded[0][2]
		return func() { *out = 0 + float64(*a**b**c) }
	}
	return func() {
		sum := 0.0
		for t := range padded {
			f := &padded[t]
			sum = math.FMA(*f[0]**f[1], *f[2], sum)
		}
		*out = sum
	}
}

func (isa *ISA) grid(out Matrix, rows, cols int) grid {
	g := isa.emptyGrid(out.RowStride, rows, cols)
	g.out = out.pointer(rows, cols)
	return g
}

// emptyGrid has no memory yet.
func (isa *ISA) emptyGrid(stride, rows, cols int) grid {
	rest := cols % isa.width
	return grid{stride: stride * word, rows: rows, whole: (cols - rest) * word, mask: firstLanes(rest)}
}

func (m Matrix) operand(rows, cols int) operand {
	return operand{m.pointer(rows, cols), m.RowStride * word, m.ColStride}
}

func (isa *ISA) combineGo(out Matrix, rows, cols int, terms [][]Matrix) Call {
	unit := Matrix{Data: ones}
	padded := make([][MaxFactors]Matrix, len(terms))
	for t, factors := range terms {
		padded[t] = [MaxFactors]Matrix{unit, unit, unit}
		copy(padded[t][MaxFactors-len(factors):], factors)
	}
	sum := make([]float64, cols)
	return func() {
		for i, end := isa.span(rows); i < end; i++ {
			clear(sum)
			for t := range padded {
				a, b, c := padded[t][0].From(i, 0), padded[t][1].From(i, 0), padded[t][2].From(i, 0)
				for j := range sum {
					sum[j] += a.Data[j*a.ColStride] * b.Data[j*b.ColStride] * c.Data[j*c.ColStride]
				}
			}
			copy(out.Data[i*out.RowStride:], sum)
		}
	}
}
