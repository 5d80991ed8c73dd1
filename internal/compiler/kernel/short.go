package kernel

import "slices"

// Short collects sums and dot products of a few numbers each, and runs them all in one call, since
// a call would cost more than any of them. Its arithmetic is that of [ISA.Combine] and [ISA.Dots].
type Short struct {
	isa  *ISA
	sums []shortSum
}

// NewShort returns nil for plain Go.
func (isa *ISA) NewShort() *Short {
	if isa.short == nil {
		return nil
	}
	return &Short{isa: isa}
}

// mostShortTerms is about how many terms cost what a call of their own does.
const mostShortTerms = 16

func (s *Short) takes(rows, cols, terms int) bool {
	return s != nil && rows*((cols+s.isa.width-1)/s.isa.width)*terms <= mostShortTerms
}

// Combine adds what [ISA.Combine] would prepare, or reports false and adds nothing.
func (s *Short) Combine(out Matrix, rows, cols int, terms [][]Matrix) bool {
	if !s.takes(rows, cols, len(terms)) || cols > 1 && slices.ContainsFunc(terms, irregular) {
		return false
	}
	for i := range rows {
		for j := 0; j < cols; j += s.isa.width {
			lanes, list := min(cols-j, s.isa.width), make([]shortTerm, len(terms))
			for t, factors := range terms {
				list[t] = newShortTerm(factors, i, j, lanes)
			}
			sum := shortSum{out: out.From(i, j).pointer(1, lanes), whole: list}
			if lanes < s.isa.width {
				sum.whole, sum.partial, sum.mask = nil, list, firstLanes(lanes)
			}
			s.sums = append(s.sums, sum)
		}
	}
	return true
}

// irregular reports whether a product of three factors has no form as a [shortTerm] that rounds alike.
func irregular(factors []Matrix) bool {
	return len(factors) == MaxFactors && (factors[2].ColStride == 0 || factors[0].ColStride+factors[1].ColStride == 2) ||
		len(factors) == 2 && factors[0].ColStride+factors[1].ColStride == 0
}

// newShortTerm fills the places that the factors leave with ones.
func newShortTerm(factors []Matrix, row, col, lanes int) shortTerm {
	term := shortTerm{&one, &one, &ones[0], &ones[0]}
	scales, vectors := []**float64{&term.scale, &term.otherScale}, []**float64{&term.b, &term.a}
	for k, factor := range slices.Backward(factors) {
		// One lane can read any factor as a vector.
		if at := factor.From(row, col).pointer(1, lanes); len(vectors) > 0 && (factor.ColStride != 0 && lanes > 1 || lanes == 1 && k == len(factors)-1) {
			*vectors[0], vectors = at, vectors[1:]
		} else {
			*scales[0], scales = at, scales[1:]
		}
	}
	return term
}

// Dots adds what [ISA.Dots] would prepare, or reports false and adds nothing.
func (s *Short) Dots(out Matrix, m, n, depth int, a, b Matrix) bool {
	if !s.takes(m*n, depth, 2) {
		return false
	}
	for i := range m {
		for j := range n {
			sum := shortSum{out: &out.Data[i*out.RowStride+j], total: 1, mask: firstLanes(depth % s.isa.width)}
			for k := 0; k < depth; k += s.isa.width {
				lanes := min(depth-k, s.isa.width)
				term := shortTerm{a: &a.Data[i*a.RowStride+k:][:lanes][0], b: &b.Data[j*b.RowStride+k:][:lanes][0]}
				if lanes == s.isa.width {
					sum.whole = append(sum.whole, term)
				} else {
					sum.partial = append(sum.partial, term)
				}
			}
			s.sums = append(s.sums, sum)
		}
	}
	return true
}

// Len counts the vectors and dot products that were added since the last flush.
func (s *Short) Len() int {
	if s == nil {
		return 0
	}
	return len(s.sums)
}

// Flush returns the call for all that was added since the last, or nil if nothing was.
func (s *Short) Flush() Call {
	if s.Len() == 0 {
		return nil
	}
	run, args := s.isa.short, shortArgs{s.sums}
	s.sums = nil
	return func() { run(&args) }
}
