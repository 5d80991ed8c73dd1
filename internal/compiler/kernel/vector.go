package kernel

import "math"

// vectorBlock is the multiple of elements that the vector kernels take.
const vectorBlock = 32

// whole is how many of n elements go to assembly.
func (isa *ISA) whole(n int) int {
	if isa.width == 0 {
		return 0
	}
	return n - n%vectorBlock
}

// SumSquares returns Σ aᵢ².
func (isa *ISA) SumSquares(a []float64) float64 {
	n, sum := isa.whole(len(a)), 0.0
	if n > 0 {
		sum = isa.sumSquares(&a[0], n)
	}
	return sum + dotGo(a[n:], a[n:])
}

// Dot returns Σ aᵢbᵢ over the elements of a.
func (isa *ISA) Dot(a, b []float64) float64 {
	n, sum, b := isa.whole(len(a)), 0.0, b[:len(a)]
	if n > 0 {
		sum = isa.dot(&a[0], &b[0], n)
	}
	return sum + dotGo(a[n:], b[n:])
}

// FirstNonFinite returns the index of the first NaN or infinity in a, or −1.
func (isa *ISA) FirstNonFinite(a []float64) int {
	if len(a) >= vectorBlock && isa.SumSquares(a) <= math.MaxFloat64 {
		return -1
	}
	for i, v := range a {
		if v-v != 0 { //nolint:staticcheck // it is NaN unless v is finite
			return i
		}
	}
	return -1
}

// AddScaled sets out = a + scale·b. Either operand may be out itself.
func (isa *ISA) AddScaled(out, a []float64, scale float64, b []float64) {
	a, b = a[:len(out)], b[:len(out)]
	n := isa.whole(len(out))
	if n > 0 {
		isa.addScaled(&out[0], &a[0], &b[0], scale, n)
	}
	for i := n; i < len(out); i++ {
		out[i] = a[i] + scale*b[i]
	}
}

// Copy sets out = a, and meanwhile starts to fetch next, which is as long, from memory.
func (isa *ISA) Copy(out, a, next []float64) {
	out, next = out[:len(a)], next[:len(a)]
	n := isa.whole(len(a))
	if n > 0 {
		isa.copy(&out[0], &a[0], &next[0], n)
	}
	copy(out[n:], a[n:])
}

// Transpose writes the transpose of the rows × cols matrix a to out.
func (isa *ISA) Transpose(out, a []float64, rows, cols int) {
	isa.transposeRows(Dense(out, rows), Dense(a, cols), rows, cols)
}

// transposeRows takes matrices whose rows are contiguous, but may lie apart.
func (isa *ISA) transposeRows(to, from Matrix, rows, cols int) {
	const block = 4
	outStride, stride := to.RowStride, from.RowStride
	out, a := to.Data[:(cols-1)*outStride+rows], from.Data[:(rows-1)*stride+cols]
	wholeRows, wholeCols := rows-rows%block, cols-cols%block
	if isa.width == 0 || wholeCols == 0 {
		wholeRows = 0
	}
	for i := 0; i < wholeRows; i += block {
		isa.transpose(&out[i], outStride*word, &a[i*stride], stride*word, cols/block)
	}
	for j := wholeCols; j < cols; j++ {
		for i := range wholeRows {
			out[j*outStride+i] = a[i*stride+j]
		}
	}
	for i := wholeRows; i < rows; i++ {
		for j, v := range a[i*stride:][:cols] {
			out[j*outStride+i] = v
		}
	}
}
