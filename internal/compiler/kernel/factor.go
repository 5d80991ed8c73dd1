package kernel

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/csbo/csbo/internal/compiler/prim"
)

const (
	// factorBlock is how many rows or columns are eliminated together.
	factorBlock = 8
	// leastBlocked is the order from which blocks are faster than LAPACK's unblocked routines.
	leastBlocked = 24
)

// Factoriser returns the routines for matrices of order n. They allocate nothing, and serve one goroutine.
func (isa *ISA) Factoriser(n int) prim.Factoriser {
	if isa.width == 0 || n < leastBlocked {
		return prim.Unblocked{}
	}
	f := &blocked{isa: isa, panel: Alloc(factorBlock * n)}
	f.args.products, f.args.addends = make([]gemmProduct, 1), []gemmAddend{{scale: &f.scale}}
	for rows := 1; rows <= gemmRows; rows++ {
		f.widest[rows] = isa.widestTile(rows)
	}
	return f
}

// blocked does most of its arithmetic in the tiles of [ISA.Gemm]. Those can only add a product, so
// it finds product − row, the negative of each row that it wants, and mends the sign as it divides.
type blocked struct {
	isa    *ISA
	panel  []float64
	args   gemmArgs
	scale  float64
	widest [gemmRows + 1]int
}

// LU is Crout's method with partial pivoting.
func (f *blocked) LU(data []float64, n int, pivots []int) {
	a := Dense(data, n)
	for first := 0; first < n; first += factorBlock {
		end := min(first+factorBlock, n)
		columns, panel := a.From(first, first), Dense(f.panel, n-first)
		f.accumulate(columns, n-first, end-first, Product{a.From(first, 0), a.From(0, first), first}, -1)
		f.isa.transposeRows(panel, columns, n-first, end-first)
		floats.Scale(-1, f.panel[:(end-first)*(n-first)])
		factorPanel(panel, pivots[first:end])
		for k := first; k < end; k++ {
			pivots[k] += first
			swap(data[k*n:][:n], data[pivots[k]*n:])
		}
		f.isa.transposeRows(columns, panel, end-first, n-first)
		if end < n {
			f.eliminate(a, a.From(0, end), first, end, n-end, true)
		}
	}
}

// factorPanel factors a tall matrix whose columns are the panel's rows.
func factorPanel(panel Matrix, pivots []int) {
	height := panel.RowStride
	for k := range pivots {
		column, largest := panel.Data[k*height:][:height], -1.0
		pivots[k] = k
		for i := k; i < height; i++ {
			if size := math.Abs(column[i]); size > largest {
				pivots[k], largest = i, size
			}
		}
		for j := range pivots {
			other := panel.Data[j*height:]
			other[k], other[pivots[k]] = other[pivots[k]], other[k]
		}
		if pivot := column[k]; pivot != 0 {
			for i := k + 1; i < height; i++ {
				column[i] /= pivot
			}
		}
		for j := k + 1; j < len(pivots); j++ {
			other := panel.Data[j*height:][:height]
			floats.AddScaled(other[k+1:], -other[k], column[k+1:])
		}
	}
}

func swap(a, b []float64) {
	if b = b[:len(a)]; &a[0] != &b[0] {
		for i := range a {
			a[i], b[i] = b[i], a[i]
		}
	}
}

// Cholesky finds Lᵀ, whose rows are contiguous, in the upper triangle.
func (f *blocked) Cholesky(data []float64, n int) bool {
	u := Dense(data, n)
	l := u.transposed()
	for i := range n {
		moveStrided(data[i*n+i:][:n-i], 1, data[i*n+i:], n)
	}
	for first := 0; first < n; first += factorBlock {
		end := min(first+factorBlock, n)
		f.accumulate(u.From(first, first), end-first, n-first, Product{l.From(first, 0), u.From(0, first), first}, -1)
		for i := first; i < end; i++ {
			row := u.From(i, i)
			f.accumulate(row, 1, n-i, Product{l.From(i, first), u.From(first, i), i - first}, 1)
			pivot := -row.Data[0]
			if !(pivot > 0) {
				return false
			}
			floats.Scale(-1/math.Sqrt(pivot), row.Data[:n-i])
			row.Data[0] = math.Sqrt(pivot)
		}
	}
	for i := n - 1; i >= 0; i-- {
		moveStrided(data[i*n:][:i], 1, data[i:], n)
		clear(data[i*n+i+1 : i*n+n])
	}
	return true
}

// Solve substitutes down through L and up through U, or down through Uᵀ and up through Lᵀ.
func (f *blocked) Solve(lu []float64, pivots []int, transposed bool, b []float64, cols int) {
	n := len(pivots)
	t, x := Dense(lu, n), Dense(b, cols)
	if transposed {
		t = t.transposed()
	}
	for k := 0; k < n && !transposed; k++ {
		swap(b[k*cols:][:cols], b[pivots[k]*cols:])
	}
	for first := 0; first < n; first += factorBlock {
		f.eliminate(t, x, first, min(first+factorBlock, n), cols, !transposed)
	}
	for end := n; end > 0; end -= factorBlock {
		first := max(end-factorBlock, 0)
		f.subtractKnown(t, x, first, end, end, n, cols, -1)
		for i := end - 1; i >= first; i-- {
			f.finishRow(t, x, i, i+1, end, cols, transposed)
		}
	}
	for k := n - 1; k >= 0 && transposed; k-- {
		swap(b[k*cols:][:cols], b[pivots[k]*cols:])
	}
}

// eliminate solves rows first to end − 1 of a lower triangular system t·x = b in place, given the rows above.
func (f *blocked) eliminate(t, x Matrix, first, end, cols int, unitDiagonal bool) {
	f.subtractKnown(t, x, first, end, 0, first, cols, -1)
	for i := first; i < end; i++ {
		f.finishRow(t, x, i, first, i, cols, unitDiagonal)
	}
}

// finishRow takes the last known rows, from to to − 1, out of row i, and divides it.
func (f *blocked) finishRow(t, x Matrix, i, from, to, cols int, unitDiagonal bool) {
	f.subtractKnown(t, x, i, i+1, from, to, cols, 1)
	factor := -1.0
	if !unitDiagonal {
		factor /= t.at(i, i)
	}
	floats.Scale(factor, x.From(i, 0).Data[:cols])
}

// subtractKnown sets x[first:end] = t[first:end, from:to]·x[from:to] + sign·x[first:end].
func (f *blocked) subtractKnown(t, x Matrix, first, end, from, to, cols int, sign float64) {
	var known Product
	if from < to {
		known = Product{t.From(first, from), x.From(from, 0), to - from}
	}
	f.accumulate(x.From(first, 0), end-first, cols, known, sign)
}

// accumulate sets out = product + sign·out. Unlike [ISA.Gemm], it prepares nothing.
func (f *blocked) accumulate(out Matrix, m, n int, product Product, sign float64) {
	if product.Depth == 0 {
		for i := 0; i < m && sign < 0; i++ {
			floats.Scale(-1, out.From(i, 0).Data[:n])
		}
		return
	}
	args, width := &f.args, f.isa.width
	f.scale, args.out, args.outStride = sign, out.pointer(m, n), out.RowStride*word
	args.products[0], args.addends[0].data, args.addends[0].stride = product.args(m, n), args.out, args.outStride
	for row, strips := 0, (m+gemmRows-1)/gemmRows; strips > 0; strips-- {
		rows := (m - row) / strips
		for col := 0; col < n; {
			cols := min(n-col, f.widest[rows]*width)
			tiles := (n - col) / cols
			args.row, args.col, args.colStep, args.tiles = row, col*word, cols*word, tiles
			args.mask = firstLanes((cols-1)%width + 1)
			f.isa.gemmTile(rows, cols)(args)
			col += tiles * cols
		}
		row += rows
	}
}
