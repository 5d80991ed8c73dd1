package sparse

import (
	"errors"
	"math"
)

// ErrPivot says that a pivot was 0 or not finite.
var ErrPivot = errors.New("a pivot of the factorisation is 0 or not finite")

// haltEvery is how many columns pass between two looks at whether to stop.
const haltEvery = 32

// LDL factors a symmetric matrix as L·D·Lᵀ, in the order of its analysis and with no other pivoting.
// That always exists for a quasi-definite matrix (Vanderbei, 1995).
type LDL struct {
	*Symbolic
	values, pivots []float64
	// column is all zeros between two columns of a factorisation.
	column, work []float64
}

// NewLDL allocates a factor.
func (s *Symbolic) NewLDL() *LDL {
	s.laidOut.Do(s.layOut)
	n := len(s.order)
	return &LDL{s, make([]float64, s.Entries()), make([]float64, n), make([]float64, n), make([]float64, n)}
}

// Factor takes the diagonal, and the values of the analysed pattern's entries. It returns the
// number of negative pivots, which is that of the matrix's negative eigenvalues.
func (f *LDL) Factor(diagonal, entries []float64, halted func() error) (negative int, err error) {
	column := f.column
	clear(column)
	for k, row := range f.order {
		if k%haltEvery == 0 {
			if err := halted(); err != nil {
				return 0, err
			}
		}
		column[k] = diagonal[row]
		index, source := f.upper.Row(k)
		for e, i := range index {
			column[i] = entries[int(source[e])]
		}
		for _, u := range f.updates[f.updatesAt[k]:f.updatesAt[k+1]] {
			rows := f.rows[u.at:][:u.length]
			if u.end-u.first > 1 {
				f.subtractSupernode(u, rows)
				continue
			}
			tail := f.values[f.start[u.end]-len(rows):][:len(rows)]
			factor := tail[0] * f.pivots[u.first]
			for e, i := range rows {
				column[i] -= factor * tail[e]
			}
		}
		pivot := column[k]
		if size := math.Abs(pivot); !(size > 0 && size <= math.MaxFloat64) {
			return 0, ErrPivot
		}
		if pivot < 0 {
			negative++
		}
		f.pivots[k], column[k] = pivot, 0
		rows, values := f.below(k)
		inverse := 1 / pivot
		for e, i := range rows {
			values[e], column[i] = column[i]*inverse, 0
		}
	}
	return negative, nil
}

// below returns column k of L under its diagonal.
func (f *LDL) below(k int) ([]int32, []float64) {
	values := f.values[f.start[k]:f.start[k+1]]
	return f.rows[f.rowsAt[k]+1:][:len(values)], values
}

// subtractSupernode sums an update's columns densely, four at a time, and scatters only the sum.
func (f *LDL) subtractSupernode(u update, rows []int32) {
	sum := f.work[:len(rows)]
	clear(sum)
	tail := func(k int32) ([]float64, float64) {
		values := f.values[f.start[k+1]-len(sum):]
		return values, values[0] * f.pivots[k]
	}
	k := u.first
	for ; k+4 <= u.end; k += 4 {
		a, ofA := tail(k)
		b, ofB := tail(k + 1)
		c, ofC := tail(k + 2)
		d, ofD := tail(k + 3)
		a, b, c, d = a[:len(sum)], b[:len(sum)], c[:len(sum)], d[:len(sum)]
		for e := range sum {
			sum[e] += (ofA*a[e] + ofB*b[e]) + (ofC*c[e] + ofD*d[e])
		}
	}
	for ; k < u.end; k++ {
		a, ofA := tail(k)
		for e, v := range a[:len(sum)] {
			sum[e] += ofA * v
		}
	}
	column := f.column
	for e, i := range rows {
		column[i] -= sum[e]
	}
}

// Solve replaces b with the x for which L·D·Lᵀ·x = b.
func (f *LDL) Solve(b []float64) {
	x := f.work
	for k, i := range f.order {
		x[k] = b[i]
	}
	for k, known := range x {
		rows, values := f.below(k)
		for e, i := range rows {
			x[i] -= values[e] * known
		}
	}
	for k := len(x) - 1; k >= 0; k-- {
		rows, values := f.below(k)
		sum := x[k] / f.pivots[k]
		for e, i := range rows {
			sum -= values[e] * x[i]
		}
		x[k], b[f.order[k]] = sum, sum
	}
}
