package kernel

import "unsafe"

// A mix is a sum of a few rows, each times a number. It is bound by memory, so
// it runs along whole rows, where a tile would jump between them. Its
// arithmetic is that of [ISA.Gemm] and [ISA.Combine], in the same order.
const mostMixed = 8

// ones makes a term of a number for each row.
var ones = func() []float64 {
	ones := Alloc(4096)
	for i := range ones {
		ones[i] = 1
	}
	return ones
}()

// shallowGemm returns nil unless the product is a mix with long rows.
func (isa *ISA) shallowGemm(out Matrix, m, n int, products []Product, addends []Addend) Call {
	if n < 8*isa.width {
		return nil
	}
	var terms [][]Matrix
	for _, p := range products {
		for k := range min(p.Depth, mostMixed+1) {
			a, b := p.A.From(0, k), p.B.From(k, 0)
			a.ColStride, b.RowStride = 0, 0
			terms = append(terms, []Matrix{a, b})
		}
	}
	for _, a := range addends {
		terms = append(terms, []Matrix{{Data: unsafe.Slice(a.Scale, 1)}, a.M})
	}
	return isa.mixed(out, m, n, terms)
}

// mixed returns nil unless each term is a matrix with at most a number for each row.
func (isa *ISA) mixed(out Matrix, rows, cols int, terms [][]Matrix) Call {
	if len(terms) > mostMixed {
		return nil
	}
	args := mixArgs{grid: isa.grid(out, rows, cols)}
	for k, factors := range terms {
		scale, m := Matrix{Data: unsafe.Slice(&one, 1)}, factors[len(factors)-1]
		if len(factors) > 1 {
			scale = factors[0]
		}
		if len(factors) == 1 && m.ColStride == 0 && 8*isa.width <= cols && cols <= len(ones) {
			scale, m = m, Dense(ones, 0)
		}
		if len(factors) > 2 || scale.ColStride != 0 || m.ColStride != 1 {
			return nil
		}
		args.terms[k] = mixTerm{scale.pointer(rows, 1), scale.RowStride * word, m.pointer(rows, cols), m.RowStride * word}
	}
	return onGrid(isa, isa.mix[len(terms)-1], &args, &args.grid, out)
}
