package prim

import "math"

// A matrix is singular if a pivot is no larger than its own rounding error.
//
// The computed factors are those of a + E, where |E| is about ε|L||U|. That moves pivot k by vᵀEu,
// for the vectors with vₖ = uₖ = 1 that make vᵀL and Uu zero before element k. So its error is
// about ε|v|ᵀ|L||U||u|. Unlike a condition number, this test ignores the units of rows and columns,
// except as they decide the order of the pivots.

// singularLU overwrites 2n numbers of scratch.
func singularLU(lu []float64, n int, scratch []float64) bool {
	v, u := scratch[:n], scratch[n:]
	above := u // the largest size above each pivot
	clear(above)
	for i := range n {
		if lu[i*n+i] == 0 {
			return true
		}
		for j := i + 1; j < n; j++ {
			if size := math.Abs(lu[i*n+j]); size > above[j] {
				above[j] = size
			}
		}
	}
	// The test of pivot k leaves above[k+1:] as it is.
	return anyLost(n, func(k int) float64 { return math.Abs(lu[k*n+k]) / above[k] }, func(k int) bool {
		pivot := math.Abs(lu[k*n+k])
		bound := pivot
		for j := k - 1; j >= 0; j-- {
			bound += substitute(v[j:k], lu[j*n+j:], n, 1) * substitute(u[j:k], lu[j*n+j:], 1, lu[j*n+j])
		}
		return lost(pivot, bound, n)
	})
}

// singularCholesky takes the factor l of a. Its scratch is the zeros in l's first row.
func singularCholesky(l, a []float64, n int) bool {
	v := l[1:n]
	defer clear(v)
	pivot := func(k int) float64 { return l[k*n+k] * l[k*n+k] }
	return anyLost(n, func(k int) float64 { return pivot(k) / a[k*n+k] }, func(k int) bool {
		bound := pivot(k)
		for j := k - 1; j >= 0; j-- {
			bound += square(substitute(v[j:k], l[j*n+j:], n, l[j*n+j]))
		}
		return lost(pivot(k), bound, n)
	})
}

// anyLost tests each pivot that is under √ε of the numbers it came from, and then the smallest
// of the others. A test takes n² steps, so testing all would cost more than the factoring.
func anyLost(n int, share func(k int) float64, isLost func(k int) bool) bool {
	const rootEpsilon = 0x1p-26
	smallest, least := 0, math.Inf(1)
	for k := 1; k < n; k++ {
		switch s := share(k); {
		case s < rootEpsilon:
			if isLost(k) {
				return true
			}
		case s < least:
			smallest, least = k, s
		}
	}
	return smallest > 0 && isLost(smallest)
}

// substitute sets x₀ so that Σ xᵢtᵢ = 0, and returns Σ |xᵢtᵢ|. After its last element, x has a 1.
// t₀ is the diagonal, and tᵢ is every step-th number of the line.
func substitute(x, line []float64, step int, diagonal float64) float64 {
	sum := line[len(x)*step]
	size := math.Abs(sum)
	for i := 1; i < len(x); i++ {
		term := x[i] * line[i*step]
		sum, size = sum+term, size+math.Abs(term)
	}
	x[0] = -sum / diagonal
	return size + math.Abs(sum)
}

// lost takes n roundings to add up to √n of them. What is not finite is passed on, and is no error.
func lost(pivot, bound float64, n int) bool {
	return pivot <= math.Sqrt(float64(n))*0x1p-52*bound && !math.IsInf(bound, 0)
}
