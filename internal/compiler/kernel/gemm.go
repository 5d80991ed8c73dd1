package kernel

// Product is the matrix product of A (m × Depth, any strides) and B (Depth × n,
// contiguous rows).
type Product struct {
	A, B  Matrix
	Depth int
}

// Addend is Scale·M, where M has contiguous rows. Scale is read at each call.
type Addend struct {
	Scale *float64
	M     Matrix
}

const (
	gemmRows = 6
	// depthBlock keeps a panel of B in cache while every row of A passes over it.
	depthBlock = 128
	// The processor does not foresee a tile's walk down rows of longRow numbers.
	longRow = 128
)

var one = 1.0

// Gemm prepares out = Σ products + Σ addends, of m rows and n columns. An
// addend may be out itself.
func (isa *ISA) Gemm(out Matrix, m, n int, products []Product, addends []Addend) Call {
	if isa.width == 0 {
		return gemmGo(out, m, n, products, addends)
	}
	if call := isa.shallowGemm(out, m, n, products, addends); call != nil {
		return call
	}
	var calls []Call
	for len(products) > 0 {
		var block, rest []Product
		for _, p := range products {
			if p.Depth > depthBlock {
				rest = append(rest, Product{p.A.From(0, depthBlock), p.B.From(depthBlock, 0), p.Depth - depthBlock})
				p.Depth = depthBlock
			}
			block = append(block, p)
		}
		calls = append(calls, isa.gemmBlock(out, m, n, block, addends)...)
		products, addends = rest, []Addend{{&one, out}}
	}
	return Sequence(calls)
}

func (isa *ISA) gemmBlock(out Matrix, m, n int, products []Product, addends []Addend) []Call {
	shared := gemmArgs{out: out.pointer(m, n), outStride: out.RowStride * word}
	for _, p := range products {
		shared.products = append(shared.products, p.args(m, n))
	}
	for _, a := range addends {
		addend := gemmAddend{a.Scale, a.M.pointer(m, n), a.M.RowStride * word}
		if shared.addends = append(shared.addends, addend); a.M.RowStride >= longRow && products[0].Depth >= depthBlock/2 {
			shared.distant = append(shared.distant, addend)
		}
	}

	var calls []Call
	for _, rows := range tile(m, gemmRows) {
		for _, cols := range isa.vectorTiles(n, isa.widestTile(rows.size)) {
			run := isa.gemmTile(rows.size, cols.size)
			for _, l := range lines(rows, cols) {
				args := shared
				args.row, args.rowStep, args.col, args.colStep = l.row, l.rowStep, l.col*word, l.colStep*word
				args.tiles, args.mask = l.tiles, firstLanes((cols.size-1)%isa.width+1)
				calls = append(calls, func() { run(&args) })
			}
		}
	}
	return calls
}

func (p Product) args(m, n int) gemmProduct {
	return gemmProduct{
		a: p.A.pointer(m, p.Depth), aRow: p.A.RowStride * word, aCol: p.A.ColStride * word,
		b: p.B.pointer(p.Depth, n), bRow: p.B.RowStride * word, depth: p.Depth, ahead: prefetchDistance(p.B.RowStride * word),
	}
}

// widestTile is the most vectors in a tile of that many rows.
func (isa *ISA) widestTile(rows int) int {
	widest := 1
	for isa.gemm[tileShape{rows, widest + 1, true}] != nil {
		widest++
	}
	return widest
}

// gemmTile returns the kernel for a tile of that many rows and columns.
func (isa *ISA) gemmTile(rows, cols int) func(*gemmArgs) {
	vectors := (cols + isa.width - 1) / isa.width
	if run := isa.gemm[tileShape{rows, vectors, cols%isa.width != 0}]; run != nil {
		return run
	}
	return isa.gemm[tileShape{rows, vectors, true}]
}

// prefetchDistance is a few rows, unless they would evict each other from one cache set.
func prefetchDistance(rowBytes int) int {
	if rowBytes%2048 == 0 {
		return 0
	}
	return 4 * rowBytes
}
