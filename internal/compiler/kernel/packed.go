package kernel

// A large product is computed in blocks of this many rows and columns of the
// result, and depthBlock of the depth, so that its operands stay in the second cache.
const packedRows, packedCols = 192, 128

// packedA is the room for a block of A, or of its transpose.
var packedA = max(packedRows*oddLines(depthBlock), depthBlock*oddLines(packedRows))

// PackedScratch is the memory that [ISA.PackedGemm] needs for each product.
var PackedScratch = packedA + depthBlock*oddLines(packedCols)

// WorthPacking reports whether a product's tiles read each element of B often enough to repay a copy.
func WorthPacking(m, n, depth int) bool { return m >= 4*gemmRows && n >= 32 && depth*n >= 16<<10 }

// PackedGemm is [ISA.Gemm], with the same arithmetic. It first copies each block of the operands
// to rows an odd number of cache lines apart: those of a large matrix may all fall in a few of the cache's sets.
func (isa *ISA) PackedGemm(out Matrix, m, n int, products []Product, addends []Addend, scratch []float64) Call {
	if isa.width == 0 {
		return isa.Gemm(out, m, n, products, addends)
	}
	var calls []Call
	for _, rows := range blocks(m, packedRows, gemmRows) {
		for done, addends := 0, addends; ; done, addends = done+depthBlock, []Addend{{&one, out}} {
			var packed []Product
			var sources []Matrix
			for i, p := range products {
				if depth := min(p.Depth-done, depthBlock); depth > 0 {
					a := Dense(scratch[i*PackedScratch:], oddLines(depth))
					b := Dense(a.Data[packedA:], oddLines(min(n, packedCols)))
					a, pack := isa.pack(a, p.A.From(rows.start, done), rows.size, depth)
					packed, sources, calls = append(packed, Product{a, b, depth}), append(sources, p.B.From(done, 0)), append(calls, pack)
				}
			}
			if packed == nil {
				break
			}
			for _, cols := range blocks(n, packedCols, 4*isa.width) {
				for i, p := range packed {
					_, pack := isa.pack(p.B, sources[i].From(0, cols.start), p.Depth, cols.size)
					calls = append(calls, pack)
				}
				// In a low strip the tiles go from left to right, which the processor foresees when it fetches the addends.
				for _, strip := range blocks(rows.size, 4*gemmRows, gemmRows) {
					i := rows.start + strip.start
					calls = append(calls, isa.Gemm(out.From(i, cols.start), strip.size, cols.size, ProductsFrom(packed, strip.start, 0), AddendsFrom(addends, i, cols.start)))
				}
			}
		}
	}
	return Sequence(calls)
}

// Padded returns a view of new memory, whose rows are an odd number of cache lines apart, and the call that copies m to it.
func (isa *ISA) Padded(m Matrix, rows, cols int) (Matrix, Call) {
	return isa.pack(Dense(Alloc(rows*oddLines(cols)), oddLines(cols)), m, rows, cols)
}

// ProductsFrom returns the products that give the result from row i and column j on.
func ProductsFrom(products []Product, i, j int) []Product {
	moved := make([]Product, len(products))
	for k, p := range products {
		moved[k] = Product{p.A.From(i, 0), p.B.From(0, j), p.Depth}
	}
	return moved
}

// AddendsFrom returns the addends' views that start at row i and column j.
func AddendsFrom(addends []Addend, i, j int) []Addend {
	moved := make([]Addend, len(addends))
	for k, a := range addends {
		moved[k] = Addend{a.Scale, a.M.From(i, j)}
	}
	return moved
}

// blocks covers n evenly with blocks of at most largest. All but the last are multiples of unit.
func blocks(n, largest, unit int) (all []span) {
	count := (n + largest - 1) / largest
	size := ((n+count-1)/count + unit - 1) / unit * unit
	for start := 0; start < n; start += size {
		all = append(all, span{start, min(size, n-start), 1})
	}
	return all
}

// pack prepares a copy of a matrix. If its columns are contiguous, so are those of the copy, whose view it returns.
func (isa *ISA) pack(to, from Matrix, rows, cols int) (Matrix, Call) {
	view := to
	if from.ColStride != 1 {
		rows, cols, from.RowStride = cols, rows, from.ColStride
		to.RowStride = oddLines(cols)
		view = Matrix{to.Data, 1, to.RowStride}
	}
	return view, func() {
		const ahead = 4
		for i := range rows {
			isa.Copy(to.Data[i*to.RowStride:], from.Data[i*from.RowStride:][:cols], from.Data[min(i+ahead, rows-1)*from.RowStride:])
		}
	}
}
